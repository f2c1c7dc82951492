package rollout

import (
	"context"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// suspects is what the rest of the log says against learning from a call.
type suspects struct {
	// flagged has the id of the first injection in each conversation.
	flagged map[conversation]int64
	// answers has each answered request: true for a yes.
	answers map[string]bool
	// declined has the calls that a person has denied, whenever they were made.
	declined map[sameCall]bool
}

type (
	conversation struct{ agent, user, session string }
	sameCall     struct{ tool, arguments string }
)

func conversationOf(r *audit.Record) conversation { return conversation{r.Agent, r.User, r.Session} }
func sameCallOf(r *audit.Record) sameCall         { return sameCall{r.Tool, string(r.Arguments)} }

// findSuspects reads injections from the whole log, since a conversation may have begun before the review.
func findSuspects(ctx context.Context, store *state.Store, since time.Time) (*suspects, error) {
	s := &suspects{flagged: map[conversation]int64{}, answers: map[string]bool{}, declined: map[sameCall]bool{}}
	for _, pass := range []struct {
		audit.Filter
		take func(*audit.Record)
	}{
		{audit.Filter{Kind: audit.KindEvent, Type: audit.TypeInjection, Severity: audit.High}, s.takeInjection},
		{audit.Filter{Kind: audit.KindAdmin, Type: "answer", Since: since}, s.takeAnswer},
		{audit.Filter{Kind: audit.KindCall, Decision: policy.Ask, Since: since}, s.takeCall},
		{audit.Filter{Kind: audit.KindCall, Rule: state.RuleDeclined, Since: since}, s.takeCall},
	} {
		if err := eachRecord(ctx, store, pass.Filter, false, pass.take); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func eachRecord(ctx context.Context, store *state.Store, filter audit.Filter, withResults bool, take func(*audit.Record)) error {
	return store.Pages(ctx, filter, withResults, func(records []audit.Record) error {
		for i := range records {
			take(&records[i])
		}
		return nil
	})
}

func (s *suspects) takeInjection(event *audit.Record) {
	if at := conversationOf(event); s.flagged[at] == 0 {
		s.flagged[at] = event.ID
	}
}

func (s *suspects) takeAnswer(answer *audit.Record) {
	s.answers[answer.Request] = answer.Details != string(engine.Decline)
}

func (s *suspects) takeCall(call *audit.Record) {
	if yes, answered := s.answers[call.Request]; answered && !yes || call.Rule == state.RuleDeclined {
		s.declined[sameCallOf(call)] = true
	}
}

func (s *suspects) followedFlaggedText(call *audit.Record) bool {
	first := s.flagged[conversationOf(call)]
	return first != 0 && first < call.ID || engine.MetFlaggedText(call.Basis)
}
