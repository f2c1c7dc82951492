package cache

import (
	"strings"
	"testing"
)

func TestTheCacheKeepsToItsSize(t *testing.T) {
	c, computed := New(), ""
	c.room = 3 * (1000 + entryBytes)
	for name := range strings.FieldsSeq("a b c a d a b") {
		if _, err := Get(c, KeyOf(name), func() (int, int, error) { computed += name; return 0, 1000, nil }); err != nil {
			t.Fatal(err)
		}
	}
	if computed != "abcdb" {
		t.Errorf("computed %s", computed)
	}
}
