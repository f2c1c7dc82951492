package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// A card is a request as the inbox shows it.
type card struct {
	approval.Request
	Call record `json:"call"`
	// Late says that the answer just given didn't count, since the request was closed before it.
	Late bool `json:"late,omitzero"`
	// RevokedBy names who ended the request by revoking its agent's key.
	RevokedBy string `json:"revoked_by,omitempty"`
}

func (c *console) cardOf(ctx context.Context, request approval.Request) (card, error) {
	shown := card{Request: request, Call: recordOf(request.Call)}
	if request.Status != approval.Expired {
		return shown, nil
	}
	revocations, err := c.Store.Records(ctx, audit.Filter{
		Type: "revoke-key", Agent: request.Call.Agent, Since: request.Call.Time, Until: request.Expires, Limit: 1,
	})
	if len(revocations.Records) > 0 {
		shown.RevokedBy = revocations.Records[0].By
	}
	return shown, err
}

func (c *console) request(r *http.Request, who viewer) (any, error) {
	request, err := c.Store.Request(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if who.ReadOnly || !who.Sees(request) || who.Requested(request) {
		return nil, state.ErrNotFound
	}
	return c.cardOf(r.Context(), request)
}

type reply struct {
	Answer approval.Answer `json:"answer"`
	Reason string          `json:"reason"`
}

func (c *console) answer(r *http.Request, who viewer, in reply) (any, error) {
	given := approval.Reply{Answer: in.Answer, Reason: in.Reason, By: who.Person}
	if err := given.Validate(); err != nil {
		return nil, badRequest(err)
	}
	request, err := c.Store.Reply(r.Context(), r.PathValue("id"), given)
	closed, late := errors.AsType[*approval.ClosedError](err)
	switch {
	case late && who.Requested(closed.Request):
		return nil, state.ErrNotFound
	case late:
		request = closed.Request
	case errors.Is(err, approval.ErrNotGrantable):
		return nil, badRequest(err)
	case isForOthers(err):
		return nil, refusal{http.StatusForbidden, err.Error()}
	case err != nil:
		return nil, err
	}
	shown, err := c.cardOf(r.Context(), request)
	shown.Late = late
	return shown, err
}

func isForOthers(err error) bool {
	return errors.Is(err, approval.ErrOtherGroup) || errors.Is(err, approval.ErrOwnRequest)
}

type denial struct {
	IDs    []string `json:"ids"`
	Reason string   `json:"reason"`
}

// denyAll denies those of the named requests that still wait for this person, and counts them.
func (c *console) denyAll(r *http.Request, who viewer, in denial) (any, error) {
	given := approval.Reply{Answer: approval.Deny, Reason: in.Reason, By: who.Person}
	if err := given.Validate(); err != nil {
		return nil, badRequest(err)
	}
	var denied atomic.Int64
	var writes errgroup.Group // which the store commits together
	writes.SetLimit(64)
	for _, id := range in.IDs {
		writes.Go(func() error {
			_, err := c.Store.Reply(r.Context(), id, given)
			if err == nil {
				denied.Add(1)
			}
			if _, late := errors.AsType[*approval.ClosedError](err); late || isForOthers(err) {
				return nil
			}
			return ignoreNotFound(err)
		})
	}
	err := writes.Wait()
	return map[string]int64{"denied": denied.Load()}, err
}

// grants shows an approver those of their groups, and an auditor all, as the log has them.
func (c *console) grants(r *http.Request, who viewer) (any, error) {
	grants, err := c.Store.Grants(r.Context())
	if !who.ReadOnly {
		return slices.DeleteFunc(grants, func(g approval.Grant) bool { return !who.Groups.Include(g.Approvers) }), err
	}
	for i := range grants {
		grants[i].Scope = grants[i].Logged
	}
	return grants, err
}

func (c *console) revokeGrant(r *http.Request, who viewer, _ struct{}) (any, error) {
	grants, err := c.Store.Grants(r.Context())
	isTheirs := func(g approval.Grant) bool { return g.ID == r.PathValue("id") && who.Groups.Include(g.Approvers) }
	if !slices.ContainsFunc(grants, isTheirs) {
		return nil, cmp.Or(err, state.ErrNotFound)
	}
	return nil, c.Store.RevokeGrant(r.Context(), r.PathValue("id"), who.Name)
}
