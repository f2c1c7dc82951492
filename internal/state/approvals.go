package state

import (
	"cmp"
	"context"
	"crypto/cipher"
	"slices"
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

// RequestsFor lists the waiting requests that a person may answer, oldest first.
func (s *Store) RequestsFor(ctx context.Context, person approval.Person) ([]approval.Request, error) {
	requests, err := s.Requests(ctx)
	return slices.DeleteFunc(requests, func(r approval.Request) bool { return !person.MayAnswer(r) }), err
}

func (s *Store) heldCipher() cipher.AEAD { return store.Cipher(store.MAC(s.secret, "held call")) }

// Held returns a request with what its [Admission.Held] gave. That is nil once the request has closed.
func (s *Store) Held(ctx context.Context, id string) (request approval.Request, held []byte, err error) {
	request, err = s.Request(ctx, id)
	if err != nil {
		return request, nil, err
	}
	sealed, err := look(ctx, s, func(tx store.Tx) ([]byte, error) { return approval.Held(tx, s.now(), request.ID), nil })
	if len(sealed) > 0 {
		held, err = s.heldCipher().Open(nil, nil, sealed, []byte(request.ID))
	}
	return request, held, err
}

// Answer is [Store.Reply] for someone who is in no group and gives no reason.
func (s *Store) Answer(ctx context.Context, id string, answer approval.Answer, by string) (approval.Request, error) {
	return s.Reply(ctx, id, approval.Reply{Answer: answer, By: approval.Person{Name: by}})
}

// Reply answers a request. The first answer wins; a later one gets an [approval.ClosedError].
func (s *Store) Reply(ctx context.Context, id string, reply approval.Reply) (approval.Request, error) {
	if err := reply.Validate(); err != nil {
		return approval.Request{}, err
	}
	return change(ctx, s, nil, func(b *batch) (approval.Request, error) {
		request, err := approval.Take(b, b.now, id, reply)
		if err != nil {
			return request, err
		}
		b.recordAnswer(request)
		if reply.Answer == approval.Always {
			b.releaseCovered(request.Call)
		}
		return request, nil
	})
}

// recordAnswer leaves the reason out of the log, since nothing has redacted it.
func (b *batch) recordAnswer(r approval.Request) {
	record := b.admin(r.AnsweredBy, audit.TypeAnswer, audit.Record{
		Call: r.Call.Call, Session: r.Call.Session, Agent: r.Call.Agent, User: r.Call.User, Tool: r.Call.Tool,
		Request: r.ID, Details: string(r.Answer),
	})
	b.alerted = b.s.alerts().AddAnswer(b, r.Webhooks(), record, r.Reason) || b.alerted
}

// releaseCovered answers the waiting requests of a call's agent and user that their grants now cover.
func (b *batch) releaseCovered(call audit.Record) {
	for _, request := range approval.AnswerCovered(b, b.now, call) {
		b.recordAnswer(request)
	}
}

func (b *batch) grantOnTheSpot(q approval.Question, by string) {
	approval.Allow(b, b.now, q, by)
	b.recordAnswer(approval.Request{Call: q.Call, Answer: approval.Always, AnsweredBy: by})
	b.releaseCovered(q.Call)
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
	b.admin(by, "revoke-grant", audit.Record{Agent: grant.Agent, User: grant.User, Tool: grant.Tool, Details: grant.Logged})
}
