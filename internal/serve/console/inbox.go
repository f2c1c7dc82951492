package console

import (
	"errors"
	"net/http"
	"slices"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
)

// A card is a request as the inbox shows it.
type card struct {
	approval.Request
	Call record `json:"call"`
	// Late says that the answer just given didn't count, since the request was closed before it.
	Late bool `json:"late,omitzero"`
}

func cardOf(request approval.Request) card {
	return card{Request: request, Call: recordOf(request.Call)}
}

func (c *console) request(r *http.Request, approver approval.Person) (any, error) {
	request, err := c.Store.Request(r.Context(), r.PathValue("id"))
	if !approver.Sees(request) {
		return nil, state.ErrNotFound
	}
	return cardOf(request), err
}

type reply struct {
	Answer approval.Answer `json:"answer"`
	Reason string          `json:"reason"`
}

func (c *console) answer(r *http.Request, approver approval.Person, in reply) (any, error) {
	given := approval.Reply{Answer: in.Answer, Reason: in.Reason, By: approver}
	if err := given.Validate(); err != nil {
		return nil, badRequest(err)
	}
	request, err := c.Store.Reply(r.Context(), r.PathValue("id"), given)
	if closed, ok := errors.AsType[*approval.ClosedError](err); ok {
		late := cardOf(closed.Request)
		late.Late = true
		return late, nil
	}
	if errors.Is(err, approval.ErrNotGrantable) {
		return nil, badRequest(err)
	}
	if errors.Is(err, approval.ErrOtherGroup) || errors.Is(err, approval.ErrOwnRequest) {
		return nil, refusal{http.StatusForbidden, err.Error()}
	}
	return cardOf(request), err
}

func (c *console) grants(r *http.Request, approver approval.Person) (any, error) {
	grants, err := c.Store.Grants(r.Context())
	return slices.DeleteFunc(grants, func(g approval.Grant) bool { return !approver.Groups.Include(g.Approvers) }), err
}

func (c *console) revokeGrant(r *http.Request, approver approval.Person, _ struct{}) (any, error) {
	return nil, c.Store.RevokeGrant(r.Context(), r.PathValue("id"), approver.Name)
}
