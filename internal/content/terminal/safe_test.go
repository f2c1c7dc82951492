package terminal

import "testing"

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		"工程部 café 🙂": "工程部 café 🙂", "a\x1b[2K\rb\n": `a\x1b[2K\rb\n`, "\u202egpj.exe\u200b": `\u202egpj.exe\u200b`, "\x9b\u009b": `\x9b\u009b`,
	} {
		if got := Safe(text); got != want {
			t.Errorf("%q: got %s", text, got)
		}
	}
}
