package store

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/testenv"
)

func TestContainsInAnyCase(t *testing.T) {
	letters := rapid.RuneFrom([]rune("aAzZ@`[{名"))
	testenv.Property(t, func(t *rapid.T) {
		text, part := rapid.StringOf(letters).Draw(t, "text"), strings.ToLower(rapid.StringOfN(letters, 0, 3, -1).Draw(t, "part"))
		if got := containsInAnyCase([]byte(text), []byte(part)); got != strings.Contains(strings.ToLower(text), part) {
			t.Fatal(got)
		}
	})
}
