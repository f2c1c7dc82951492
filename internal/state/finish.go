package state

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// approvedAtHost stands for whoever answered a host's own prompt.
const approvedAtHost = "the host's prompt"

// Finish records how a call ended, even if ctx is cancelled. If the call has to be looked up and the
// agent made no such call, only the events are recorded, and the error is [ErrNotFound].
func (s *Store) Finish(ctx context.Context, r Result) error {
	ctx = context.WithoutCancel(ctx)
	if r.CallID == "" {
		r.CallID = s.callID(r.Actor, r.HostID)
	}
	r.Status = cmp.Or(r.Status, StatusOK)
	call := audit.Record{Tool: r.Tool, Decision: Allow}
	if r.Tool == "" || r.Duration == 0 || r.Status != StatusOK || r.HostID != "" {
		var err error
		if call, err = look(ctx, s, func(tx store.Tx) (audit.Record, error) { return audit.FindCall(tx, r.Agent, r.CallID) }); err != nil {
			return errors.Join(err, s.Event(ctx, r.Actor, r.Events...))
		}
		if call.User != store.Name(r.UserID()) {
			r.User = &operation.User{ID: call.User} // a result needn't name its call's user again
		}
		r.Duration = cmp.Or(r.Duration, max(s.now().Sub(call.Time), 0))
	}
	record := r.record(audit.KindResult)
	record.Call, record.Tool, record.Status = r.CallID, call.Tool, r.Status
	record.Details, record.Changes, record.DurationMS = r.Details, r.Changes, milliseconds(r.Duration)
	record.Session, record.Trace = cmp.Or(r.Session, call.Session), cmp.Or(r.Trace, call.Trace)
	if record.Trace == call.Trace {
		record.Span = cmp.Or(r.Span, call.Span)
	}
	if call.Decision == Ask && call.Request == "" {
		record.ApprovedBy = approvedAtHost
	}
	return s.write(ctx, r.accounts(), func(b *batch) error {
		account, settings := b.own(r.Actor), r.settings()
		b.events(r.Actor, b.log.Append(record), r.Events...)
		if record.ApprovedBy != "" {
			b.release(r.Actor, r.CallID)
			b.callDemands(r.Actor, call.Tool, call.Uses).Charge(b.now)
		}
		if r.Status == StatusOK {
			account.History.Succeed()
		} else if call.Decision != Deny { // a denial has been counted
			b.events(r.Actor, record, b.react(r.Actor, account.History.Fail(settings.Monitor, monitored(call)))...)
		}
		return nil
	})
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// Event records security events and queues their alerts, even if ctx is cancelled.
func (s *Store) Event(ctx context.Context, c Actor, events ...Event) error {
	if len(events) == 0 {
		return nil
	}
	return s.write(context.WithoutCancel(ctx), nil, func(b *batch) error {
		b.events(c, audit.Record{}, events...)
		return nil
	})
}

// Admin records something that a person did in a folder, such as an undo.
func (s *Store) Admin(ctx context.Context, by, action, folder, details string) error {
	return s.write(ctx, nil, func(b *batch) error {
		b.admin(by, action, audit.Record{Folder: folder, Details: details})
		return nil
	})
}
