package programs

import (
	"strings"
	"testing"
)

func TestEveryEntryOfTheTableParses(t *testing.T) {
	var visit func(name string, e *entry)
	visit = func(name string, e *entry) {
		if strings.ContainsAny(name, "\t\n#") {
			t.Errorf("%q is no name", name)
		}
		seen := map[string]bool{}
		for _, o := range e.parse().options {
			if seen[o.name] {
				t.Errorf("%s has the option %s twice", name, o.name)
			}
			seen[o.name] = true
		}
		for sub, child := range e.subcommands {
			visit(name+" "+sub, child)
		}
	}
	table()
	visit("", root)
}

// BenchmarkIndex is what the first command of a process pays.
func BenchmarkIndex(b *testing.B) {
	for b.Loop() {
		index(tableText)
	}
}
