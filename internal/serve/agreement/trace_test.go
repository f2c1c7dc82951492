package agreement

import (
	"strings"

	"github.com/trilock-project/trilock/internal/state/audit"
)

// traced finds an injection by an address that it held, and from there the call that returned it.
func (s *site) traced(address, arguments string) {
	s.Helper()
	events := must(s.admin.Records(s.Context(), audit.Filter{Type: audit.TypeInjection, Text: address})).Records
	if len(events) != 1 || events[0].Call == "" || !strings.Contains(events[0].Excerpt, "[REDACTED:email]") {
		s.Fatalf("the events are %+v", events)
	}
	calls := must(s.admin.Records(s.Context(), audit.Filter{Kind: audit.KindCall, Call: events[0].Call})).Records
	if len(calls) != 1 || string(calls[0].Arguments) != arguments {
		s.Errorf("the event leads to %+v", calls)
	}
}
