package wordlist

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/testenv"
)

func TestOnlyWholeWordsAreFound(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		list := rapid.StringMatching(`[ab \t\n]{0,12}`).Draw(t, "list")
		word := rapid.StringMatching(`[ab ]{0,3}`).Draw(t, "word")
		want := slices.Contains(strings.Fields(list), word)
		if Has(list, word) != want || Set(list)(word) != want {
			t.Fatalf("%q in %q: want %v", word, list, want)
		}
	})
}
