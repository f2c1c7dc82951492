package ask

import (
	"strings"
	"testing"
	"unicode"
)

func FuzzQuestion(f *testing.F) {
	f.Add("{\"a\": \"\u2066\x7f\"}")
	f.Fuzz(func(t *testing.T, text string) {
		shown := Question{Agent: text, Tool: text, Dir: text, Arguments: text, Operations: []string{text}, Reason: text, Always: text}.String()
		if strings.ContainsFunc(shown, func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) }) {
			t.Errorf("%q", shown)
		}
		if lines := strings.Split(strings.TrimSuffix(shown, "\n"), "\n"); strings.Count(shown, "\n  ") != len(lines)-1 {
			t.Errorf("the text starts a line of its own: %q", shown)
		}
	})
}
