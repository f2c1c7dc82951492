package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/content/flow"
)

func TestSessionsAreBoundedInBytes(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	policy, err := ParsePolicy("version: 1")
	check(err)
	g, err := New(policy, Options{Store: InMemory})
	check(err)
	defer func() { check(g.Close()) }()
	var text strings.Builder
	for i := range 200 {
		fmt.Fprintf(&text, "Write to person%d@corp.example. ", i)
	}
	recall := func(session int) (size int) {
		check(g.recall(t.Context(), Caller{Session: fmt.Sprint(session)}, func(s *flow.Session) {
			if size = s.Size(); !s.UserTyped("person7@corp.example") {
				t.Errorf("session %d has forgotten its message", session)
			}
		}, fromUser))
		return size
	}
	var size int
	for session := range 10 {
		_, err := g.UserInput(t.Context(), Caller{Session: fmt.Sprint(session)}, text.String())
		check(err)
		size = recall(session)
		g.sessions.limit = 3 * size
	}
	recall(0)
	recall(0)
	if kept := g.sessions.named.Len(); kept != 3 || g.sessions.bytes != 3*size {
		t.Errorf("%d sessions of %d bytes each are kept, and counted as %d bytes", kept, size, g.sessions.bytes)
	}
}
