package standin

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/testenv"
)

func TestStandInsResolveForTheirOwnerAlone(t *testing.T) {
	secret := []byte("the store's")
	ada, bo := NewKey(secret, "shop", "ada"), NewKey(secret, "shop", "bo")
	values := []string{"ann@firm.io", "13812345678", "4532015112830366"}
	pieces := rapid.SampledFrom(append([]string{"PII_", "PII_phone_abc", "P", "call", "电话"}, values...))
	testenv.Property(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "pieces"), rapid.SampledFrom([]string{", ", "。", " or "}).Draw(t, "between"))
		findings := new(redact.Redactor).Find(text, redact.Personal)
		hidden := ada.Replace(text, findings)
		for _, value := range values {
			if strings.Contains(hidden, value) {
				t.Fatalf("%q shows %s", hidden, value)
			}
		}
		if again := NewKey(secret, "shop", "ada").Replace(text, findings); again != hidden || bo.Restore(hidden) != hidden {
			t.Fatalf("%q came as %q the next time, and another user reads %q", hidden, again, bo.Restore(hidden))
		}
		var streamed strings.Builder
		w := ada.Writer(&streamed)
		for rest := hidden; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
			_, _ = w.Write([]byte(rest[:size]))
			rest = rest[size:]
		}
		if _ = w.Close(); streamed.String() != text || ada.Restore(hidden) != text {
			t.Fatalf("%q came back as %q, and streamed as %q", text, ada.Restore(hidden), streamed.String())
		}
	})
}

func FuzzOtherTextIsLeftAlone(f *testing.F) {
	f.Add("PII_phone_abcdefghijklmnopqrstuvwxyz PII__ PII_")
	key := NewKey([]byte("secret"), "shop", "ada")
	f.Fuzz(func(t *testing.T, text string) {
		if got := key.Restore(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	})
}
