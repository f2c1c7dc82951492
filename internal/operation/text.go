package operation

import "strings"

// UnmarshalText reads the verb and target that [Operation.MarshalText] writes.
func (o *Operation) UnmarshalText(text []byte) error {
	verb, target, _ := strings.Cut(string(text), " ")
	*o = Operation{Verb: Verb(verb), Target: target}
	return nil
}

// Strings returns each operation as text.
func Strings(ops []Operation) []string {
	texts := make([]string, len(ops))
	for i, op := range ops {
		texts[i] = op.String()
	}
	return texts
}
