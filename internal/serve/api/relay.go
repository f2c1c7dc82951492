package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/central"
)

// policy gives a guard on another machine what it needs to judge calls there.
func (a api) policy(w http.ResponseWriter, r *http.Request, caller engine.Caller) {
	policy := a.Guard.Refresh(r.Context())
	shared, err := policy.Shareable(caller.Agent)
	a.answer(w, central.Terms{Agent: caller.Agent, Role: cmp.Or(caller.Role, policy.Role), Version: policy.Hash(), Policy: shared}, err)
}

// relay takes such a guard's records into the store.
func (a api) relay(w http.ResponseWriter, r *http.Request, caller engine.Caller) {
	body, ok := server.ReadBody(w, r, server.Fail)
	if !ok {
		return
	}
	var in central.Relay
	if err := json.Unmarshal(body, &in, central.Wire); err != nil {
		server.Fail(w, http.StatusBadRequest, err.Error())
		return
	}
	out, err := a.takeIn(r.Context(), caller, in)
	if err == nil {
		body, err = json.Marshal(out, central.Wire)
	}
	a.answer(w, jsontext.Value(body), err)
}

// takeIn never lets the sender say who it is, which limits hold, or that a person approved.
func (a api) takeIn(ctx context.Context, caller engine.Caller, in central.Relay) (any, error) {
	policy := a.Guard.Refresh(ctx)
	fixed := func(claimed state.Actor) state.Actor {
		return state.Actor{Caller: operation.Caller{
			Agent: caller.Agent, Role: cmp.Or(caller.Role, policy.Role), Session: claimed.Session, Trace: claimed.Trace, User: claimed.User,
			Span: claimed.Span, Source: "remote " + claimed.Source,
		}, Settings: policy.Settings()}
	}
	switch {
	case in.Admit != nil && in.Version != policy.Hash():
		return nil, rejection{http.StatusConflict, "The policy has changed. Fetch it, and judge the call again."}
	case in.Admit != nil:
		admission := *in.Admit
		if admission.Answer != "" || admission.AnsweredBy != "" || admission.OnAsk != state.AskFile {
			return nil, rejection{http.StatusForbidden, "An agent's key can't approve."}
		}
		tool, _ := policy.For(caller.Agent).Tool(admission.Tool, nil)
		admission.Actor, admission.Rate = fixed(admission.Actor), tool.Rate
		admission.FileWrites, admission.NetworkRequests = max(admission.FileWrites, 0), max(admission.NetworkRequests, 0)
		if len(admission.Approvers) == 0 {
			admission.Approvers = admission.Approvers.With(tool.Approvers)
		}
		admission.Tallies = policy.For(caller.Agent).OwnTallies(admission.Tallies)
		return a.Store.Admit(ctx, admission)
	case in.Finish != nil:
		result := *in.Finish
		result.Actor, result.Tool = fixed(result.Actor), "" // so that the call is looked up among this agent's
		return struct{}{}, a.Store.Finish(ctx, result)
	}
	return struct{}{}, a.Store.Event(ctx, fixed(in.Actor), in.Events...)
}
