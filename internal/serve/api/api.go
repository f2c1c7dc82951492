// Package api is the decision API: the guard's verbs over HTTP, as openapi.yaml describes them.
package api

import (
	"cmp"
	"context"
	_ "embed" // for the OpenAPI document
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/replay"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

//go:embed openapi.yaml
var document []byte

// maxWait bounds how long one request waits for a person.
const maxWait = 10 * time.Minute

type api struct{ *server.Server }

// Mount adds the API's routes to s.
func Mount(s *server.Server) {
	a := api{s}
	for pattern, handler := range map[string]server.AgentHandler{
		"POST /v1/check":                 post(a, a.check),
		"GET /v1/approvals/{id}":         a.approval,
		"POST /v1/approvals/{id}/resume": a.resume,
		"POST /v1/result":                post(a, a.result),
		"POST /v1/input":                 post(a, a.input),
		"POST /v1/answer":                post(a, a.filterAnswer),
		"POST /v1/scan":                  post(a, a.scan),
		"POST /v1/redact":                post(a, a.redact),
		"POST /v1/run":                   post(a, a.run),
		"GET /v1/policy":                 a.policy,
		"POST /v1/relay":                 a.relay,
	} {
		s.HandleAgent(pattern, "api", server.Fail, handler)
	}
	s.HandleApprover("GET /v1/approvals", a.approvals)
	s.HandleApprover("POST /v1/approvals/{id}", a.takeAnswer)
	s.Handle("GET /v1/openapi.yaml", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(document)
	}))
}

// A rejection is an error that is the request's own fault.
type rejection struct {
	status  int
	message string
}

func (r rejection) Error() string { return r.message }

func missing(member string) error {
	return rejection{http.StatusBadRequest, fmt.Sprintf("The request needs `%s`.", member)}
}

func post[In any](a api, handle func(context.Context, engine.Caller, In) (any, error)) server.AgentHandler {
	return func(w http.ResponseWriter, r *http.Request, caller engine.Caller) {
		var in In
		if server.ReadJSON(w, r, &in) {
			out, err := handle(r.Context(), caller, in)
			a.answer(w, out, err)
		}
	}
}

func (a api) answer(w http.ResponseWriter, out any, err error) {
	var rejected rejection
	switch {
	case errors.As(err, &rejected):
		server.Fail(w, rejected.status, rejected.message)
	case errors.Is(err, state.ErrNotFound):
		server.Fail(w, http.StatusNotFound, "This agent has no call or request with that id.")
	case err != nil:
		a.Unavailable(w, server.Fail, err)
	default:
		server.Reply(w, http.StatusOK, out)
	}
}

// A conversation is what a request says of where it belongs. Headers can say the same.
type conversation struct {
	Session string       `json:"session"`
	User    *engine.User `json:"user"`
}

// of always names a session, so that data flow is kept in the store and not in one server.
func (c conversation) of(caller engine.Caller) engine.Caller {
	caller.Session, caller.User = cmp.Or(c.Session, caller.Session, "default"), cmp.Or(c.User, caller.User)
	return caller
}

func waitTime(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, 0), maxWait.Seconds()) * float64(time.Second))
}

type checkRequest struct {
	conversation
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Cwd       string          `json:"cwd"`
	Agent     string          `json:"agent"`
	Role      string          `json:"role"`
	Wait      float64         `json:"wait"`
}

type decision struct {
	engine.Decision
	Message     string  `json:"message"`
	UserMessage string  `json:"user_message,omitempty"`
	RetryAfter  float64 `json:"retry_after,omitzero"`
}

func (a api) check(ctx context.Context, caller engine.Caller, in checkRequest) (any, error) {
	role := cmp.Or(caller.Role, a.Guard.Policy().Role)
	if cmp.Or(in.Agent, caller.Agent) != caller.Agent || cmp.Or(in.Role, role) != role {
		claim := fmt.Sprintf("This key is for the agent %s in the role %s, and can't claim another.", caller.Agent, role)
		event := engine.Event{Severity: audit.High, Type: audit.TypeUnauthorized, Action: audit.ActionDeny, Rule: "claimed-identity", Details: claim}
		return nil, errors.Join(rejection{http.StatusForbidden, claim}, a.Guard.Raise(ctx, caller, event))
	}
	call, err := replay.Line{Tool: in.Tool, Arguments: in.Arguments, Cwd: in.Cwd}.Call()
	if err != nil {
		return nil, missing("tool")
	}
	call.Caller, call.Wait = in.of(caller), waitTime(in.Wait)
	return a.decisionOf(a.Guard.Admit(ctx, call), call.User)
}

func (a api) decisionOf(decided engine.Decision, user *engine.User) (decision, error) {
	if decided.ID == "" && decided.Rule == policy.RuleError { // not recorded, so only the server's log can tell of it
		return decision{}, errors.New(decided.Reason)
	}
	return decision{decided, decided.Message(), a.Guard.ForUser(decided, user, ""), math.Ceil(decided.RetryAfter.Seconds())}, nil
}

type resultRequest struct {
	conversation
	ID        string          `json:"id"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Text      *string         `json:"text"`
	Failed    bool            `json:"failed"`
}

func (a api) result(ctx context.Context, caller engine.Caller, in resultRequest) (any, error) {
	if in.Tool == "" || in.Text == nil {
		return nil, missing("tool` and `text")
	}
	// With no duration the store looks the call up, and so finds only this agent's.
	call := engine.Call{Tool: in.Tool, Arguments: in.Arguments, Caller: in.of(caller)}
	inspection, err := a.Guard.Inspect(ctx, engine.Result{Call: call, Parts: engine.Text(*in.Text), ID: in.ID, Failed: in.Failed})
	if err != nil {
		return nil, err
	}
	return map[string]any{"text": inspection.ForModel(), "redacted": inspection.Parts[0].Text,
		"redactions": inspection.Redactions, "scan": inspection.Scan}, nil
}

type inputRequest struct {
	conversation
	Text *string `json:"text"`
}

func (a api) input(ctx context.Context, caller engine.Caller, in inputRequest) (any, error) {
	if in.Text == nil {
		return nil, missing("text")
	}
	scan, err := a.Guard.UserInput(ctx, in.of(caller), *in.Text)
	if refusal := (*engine.Refusal)(nil); errors.As(err, &refusal) {
		return map[string]any{
			"decision": refusal.Verdict, "rule": refusal.Rule, "reason": refusal.Reason, "scan": scan,
			"user_message": a.Guard.ForUser(refusal.Decision, in.of(caller).User, ""),
		}, nil
	}
	if err != nil {
		return nil, err
	}
	conceal, err := a.Guard.Concealer(in.of(caller))
	return map[string]any{"decision": engine.Allow, "scan": scan, "text": conceal(*in.Text)}, err
}

func (a api) filterAnswer(ctx context.Context, caller engine.Caller, in inputRequest) (any, error) {
	if in.Text == nil {
		return nil, missing("text")
	}
	return map[string]any{"text": a.Guard.Answer(ctx, in.of(caller), *in.Text)}, nil
}

type scanRequest struct {
	Text    *string `json:"text"`
	Channel string  `json:"channel"`
}

func (a api) scan(ctx context.Context, _ engine.Caller, in scanRequest) (any, error) {
	if in.Text == nil {
		return nil, missing("text")
	}
	channel, err := injection.ParseChannel(cmp.Or(in.Channel, string(injection.Tool)))
	if err != nil {
		return nil, rejection{http.StatusBadRequest, err.Error()}
	}
	return a.Guard.Scan(ctx, *in.Text, channel)
}

type redactRequest struct {
	Text *string       `json:"text"`
	Hide *redact.Class `json:"hide"`
}

func (a api) redact(_ context.Context, _ engine.Caller, in redactRequest) (any, error) {
	if in.Text == nil {
		return nil, missing("text")
	}
	text, counts := a.Guard.Redactor().Text(*in.Text, *cmp.Or(in.Hide, new(redact.All)))
	return map[string]any{"text": text, "redactions": counts}, nil
}
