package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// answerInterval is how often a caller who waits looks whether any request has been answered.
const answerInterval = 40 * time.Millisecond

// Request returns one request.
func (s *Store) Request(ctx context.Context, id string) (approval.Request, error) {
	return look(ctx, s, func(tx store.Tx) (approval.Request, error) { return approval.Get(tx, s.now(), id) })
}

// Requests lists the waiting requests, oldest first.
func (s *Store) Requests(ctx context.Context) ([]approval.Request, error) {
	return read(ctx, s, func(tx store.Tx) ([]approval.Request, error) { return approval.Waiting(tx, s.now()), nil })
}

// Wait returns once the request is answered or has expired.
func (s *Store) Wait(ctx context.Context, id string) (request approval.Request, err error) {
	for seen := int64(-1); ; sleep(ctx, answerInterval) {
		answers, err := s.answers.get(ctx, s)
		if err == nil && (answers != seen || !s.now().Before(request.Expires)) {
			request, err = s.Request(ctx, id)
		}
		if err != nil || ctx.Err() != nil || request.Status != approval.Pending {
			return request, cmp.Or(ctx.Err(), err)
		}
		seen = answers
	}
}

func checkAnswer(answer approval.Answer, by string) error {
	if answer != approval.Once && answer != approval.Always && answer != approval.Deny {
		return fmt.Errorf("%q is not an answer: say once, always or deny", answer)
	}
	if by == "" {
		return errors.New("an answer needs the name of whoever gave it")
	}
	return nil
}

// Answer answers a request. The first answer wins; a later one gets an [approval.ClosedError].
func (s *Store) Answer(ctx context.Context, id string, answer approval.Answer, by string) (request approval.Request, err error) {
	if err := checkAnswer(answer, by); err != nil {
		return request, err
	}
	err = s.write(ctx, nil, func(b *batch) (err error) {
		request, err = approval.Reply(b, b.now, id, answer, by)
		if err != nil {
			return err
		}
		b.recordAnswer(request)
		if answer == approval.Always {
			b.releaseCovered(request.Call.Agent)
		}
		return nil
	})
	return request, err
}

func (b *batch) recordAnswer(r approval.Request) {
	b.admin(r.AnsweredBy, "answer", audit.Record{
		Call: r.Call.Call, Session: r.Call.Session, Agent: r.Call.Agent, Tool: r.Call.Tool,
		Request: r.ID, Details: string(r.Answer),
	})
}

// releaseCovered answers an agent's waiting requests that its grants now cover.
func (b *batch) releaseCovered(agent string) {
	for _, request := range approval.AnswerCovered(b, b.now, agent) {
		b.recordAnswer(request)
	}
}

func (b *batch) grantOnTheSpot(q approval.Question, by string) {
	approval.Allow(b, b.now, q, by)
	b.recordAnswer(approval.Request{Call: q.Call, Answer: approval.Always, AnsweredBy: by})
	b.releaseCovered(q.Call.Agent)
}

// Grants lists the standing grants.
func (s *Store) Grants(ctx context.Context) ([]approval.Grant, error) {
	return read(ctx, s, func(tx store.Tx) ([]approval.Grant, error) { return approval.Grants(tx, s.now()), nil })
}

// RevokeGrant ends a standing grant.
func (s *Store) RevokeGrant(ctx context.Context, id, by string) error {
	return s.write(ctx, nil, func(b *batch) error {
		grant, err := approval.Revoke(b, id)
		if err == nil {
			b.recordRevocation(grant, by)
		}
		return err
	})
}

func (b *batch) recordRevocation(grant approval.Grant, by string) {
	b.admin(by, "revoke-grant", audit.Record{Agent: grant.Agent, Tool: grant.Tool, Details: grant.Logged})
}
