package trilock

import (
	"context"
	"time"

	"github.com/trilock-project/trilock/internal/state/approval"
)

// A Request is a call that waits for a person's answer.
type Request struct {
	// ID is the call's [Decision.RequestID].
	ID string
	// Call is as approvers see it.
	Call Record
	// Always describes what that answer would allow from now on. It is empty where the answer isn't offered.
	Always []string
	// Approvers are the groups that whoever answers must be in. Show the request to nobody else.
	Approvers []string
	Expires   time.Time
}

// Requests lists the stored requests that wait, oldest first.
func (g *Guard) Requests(ctx context.Context) ([]Request, error) {
	store, err := g.inner().Store()
	if err != nil {
		return nil, err
	}
	waiting, err := store.Requests(ctx)
	requests := make([]Request, len(waiting))
	for i := 0; i < len(waiting) && err == nil; i++ {
		r := waiting[i]
		requests[i] = Request{ID: r.ID, Always: r.Scopes, Approvers: r.Approvers.Names(), Expires: r.Expires}
		requests[i].Call, err = recordOf(r.Call)
	}
	return requests, err
}

// A Reply is a person's answer to a stored request.
type Reply struct {
	Answer Answer
	// Reason is optional. That of a denial goes to the model.
	Reason string
	// By names the person, and Groups are the groups of approvers that the application knows them to be in.
	By     string
	Groups []string
}

// AnswerRequest answers a stored request. The first answer wins. The agent spends it by making the
// same call again, or with [Guard.Resume].
func (g *Guard) AnswerRequest(ctx context.Context, id string, reply Reply) error {
	store, err := g.inner().Store()
	if err != nil {
		return err
	}
	person := approval.Person{Name: reply.By}
	for _, group := range reply.Groups {
		person.Groups = person.Groups.With(approval.Group(group))
	}
	_, err = store.Reply(ctx, id, approval.Reply{Answer: approval.Answer(reply.Answer), Reason: reply.Reason, By: person})
	return err
}

// Resume is [Guard.Admit] for the call that one of the caller's stored requests holds, which it also returns
// exactly as it was made. The call is judged again, and is allowed only on that request's answer, so only once.
func (g *Guard) Resume(ctx context.Context, caller Caller, requestID string) (Call, Decision, error) {
	c, decision, err := g.inner().Resume(ctx, caller, requestID, 0)
	return Call{Tool: c.Tool, Arguments: c.Arguments, Caller: c.Caller, Dir: c.Dir}, Decision(decision), err
}
