package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
)

const (
	defaultExpiry = 30 * time.Minute
	inputKey      = "trilock-approval"
)

// A ticket is what the proxy remembers between the rounds of one call in the stateless revision.
// The client holds only a random name for it, so it can't be altered, and it is taken when used.
type ticket struct {
	// Call and Question are digests: of the call, and of what the person was asked or has approved.
	Call, Question string
	// ApprovedBy is set when the server, not the proxy, asked for another round.
	ApprovedBy string
	// State and Responses are the server's own requestState and inputResponses, as JSON.
	State, Responses string
}

// asking is the approval of one request.
type asking struct {
	*session
	x    *exchange
	call engine.Call
	// request is the client's, without what the proxy has added to the rounds before.
	request *message
	ticket  ticket
	answer  gjson.Result
	// unasked is the question that the response must carry.
	unasked *engine.Question
}

// questionPrefix starts the ids and states that are this proxy's, and not those of one behind it.
func (p *Proxy) questionPrefix() string { return ownPrefix + digest(p.Name)[:8] + "-" }

// resume picks up the ticket that a request names, if any.
func (s *session) resume(ctx context.Context, m *message, x *exchange, call engine.Call) (*asking, error) {
	a := &asking{session: s, x: x, call: call, request: m}
	name := m.params.Get("requestState").Str
	if name == "" || !strings.HasPrefix(name, s.questionPrefix()) {
		return a, nil
	}
	stored, err := s.Memory.Take(ctx, "ticket/"+digest(name))
	if err != nil && !errors.Is(err, state.ErrNotFound) {
		return nil, err
	}
	if err != nil || json.Unmarshal(stored, &a.ticket) != nil || a.ticket.Call != a.callDigest() {
		return nil, faultf(codeInvalidParams, "the requestState is used, expired or not this call's; make the call anew")
	}
	raw := patch(m.raw, "params.requestState", a.ticket.State)
	if a.ticket.ApprovedBy == "" {
		a.answer = m.params.Get("inputResponses." + inputKey)
		raw = patch(raw, "params.inputResponses", a.ticket.Responses)
	}
	a.request = known(raw)
	return a, nil
}

func (a *asking) callDigest() string {
	return digest(a.owner, a.call.Agent, a.call.Session, a.request.method, a.call.Tool, string(policy.Canonical(a.call.Arguments)))
}

// client returns what the client has said of itself.
func (a *asking) client() (name string, capabilities gjson.Result) {
	if params := a.request.params; a.request.stateless() {
		name, capabilities = params.Get(metaClient+".name").Str, params.Get(metaCapabilities)
	} else if params := a.handshake.Load(); params != nil {
		name, capabilities = params.Get("clientInfo.name").Str, params.Get("capabilities")
	}
	return fmt.Sprintf("the user of %.60s", cmp.Or(name, "the MCP client")), capabilities
}

// approve is a [engine.Approver].
func (a *asking) approve(ctx context.Context, question engine.Question) (engine.Answer, string, error) {
	a.x.release()
	by, capabilities := a.client()
	elicitation := capabilities.Get("elicitation")
	switch {
	case a.ticket.ApprovedBy != "" && a.ticket.Question == a.grounds(ctx):
		return engine.Once, a.ticket.ApprovedBy, nil
	case a.shared, !elicitation.IsObject() || elicitation.Get("url").Exists() && !elicitation.Get("form").Exists():
		return engine.Decline, "", engine.ErrNobody
	case !a.request.stateless():
		return answerOf(a.elicit(ctx, question), by)
	case a.answer.Exists() && (a.ticket.Question == digest(question.String()) || a.answer.Get("action").Str != "accept"):
		return answerOf(a.answer, by)
	}
	a.unasked = &question
	return engine.Decline, "", engine.ErrLeftToHost
}

// grounds is a digest of why the policy asks about the call now.
func (a *asking) grounds(ctx context.Context) string {
	decision := a.Guard.Check(ctx, a.call)
	return digest(decision.Rule, fmt.Sprint(decision.Operations))
}

// form has a required choice, because some clients accept a form without fields unasked.
func form(question engine.Question) object {
	choices := []engine.Answer{engine.Once, engine.Decline}
	if question.Always != "" {
		choices = []engine.Answer{engine.Once, engine.Always, engine.Decline}
	}
	return object{
		"message": "Trilock: " + question.String(),
		"requestedSchema": object{
			"type": "object", "required": []string{"allow"},
			"properties": object{"allow": object{"type": "string", "title": "Allow this call?", "enum": choices}},
		},
	}
}

// answerOf reads an elicitation's result. A dismissed form is no answer, so the call becomes a stored request.
func answerOf(result gjson.Result, by string) (engine.Answer, string, error) {
	action, choice := result.Get("action").Str, engine.Answer(result.Get("content.allow").Str)
	switch {
	case action == "decline":
		return engine.Decline, by, nil
	case action == "accept" && (choice == engine.Once || choice == engine.Always || choice == engine.Decline):
		return choice, by, nil
	}
	return engine.Decline, "", engine.ErrNobody
}

func (a *asking) expiry() time.Duration {
	return cmp.Or(a.Guard.Policy().Approvals.Expiry, defaultExpiry)
}

// elicit asks by a request to the client, and returns its result if one comes.
func (a *asking) elicit(ctx context.Context, question engine.Question) (result gjson.Result) {
	id, answered := a.questionPrefix()+rand.Text(), make(chan *message, 1)
	a.questions.Store(id, answered)
	defer a.questions.Delete(id)
	if a.x.toClient(encode(object{"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": form(question)})) != nil {
		return result
	}
	select {
	case reply := <-answered:
		return reply.result
	case <-ctx.Done():
	case <-a.gone:
	case <-time.After(a.expiry()):
	}
	_ = a.x.toClient(notification(methodCancelled, encode(object{"requestId": id})).raw) // a client that has left needs no word
	return result
}

func (a *asking) issue(ctx context.Context, t ticket) (name string, err error) {
	name, t.Call = a.questionPrefix()+rand.Text(), a.callDigest()
	return name, a.Memory.Put(ctx, "ticket/"+digest(name), []byte(encode(t)), a.expiry())
}

// inputRequired is the response that has the client ask, and then make the call again.
func (a *asking) inputRequired(ctx context.Context) (string, error) {
	params := a.request.params
	name, err := a.issue(ctx, ticket{Question: digest(a.unasked.String()), State: params.Get("requestState").Raw,
		Responses: params.Get("inputResponses").Raw})
	if err != nil {
		return "", err
	}
	request := form(*a.unasked)
	request["mode"] = "form"
	return resultResponse(a.request.id, object{
		"resultType": "input_required", "requestState": name,
		"inputRequests": object{inputKey: object{"method": "elicitation/create", "params": request}},
	}), nil
}

// carryApproval lets an approval last into the round that the server asks for.
func (a *asking) carryApproval(ctx context.Context, response, by string) (string, error) {
	name, err := a.issue(ctx, ticket{Question: a.grounds(ctx), ApprovedBy: by, State: gjson.Get(response, "result.requestState").Raw})
	if err != nil {
		return "", err
	}
	return patch(response, "result.requestState", encode(name)), nil
}
