package api

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
)

// A heldCall is a call exactly as its agent made it.
type heldCall struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Cwd       string          `json:"cwd,omitempty"`
	Session   string          `json:"session,omitempty"`
	User      *engine.User    `json:"user,omitempty"`
}

func heldCallOf(call *engine.Call) *heldCall {
	if call == nil || call.Tool == "" {
		return nil
	}
	return &heldCall{call.Tool, call.Arguments, call.Dir, call.Session, call.User}
}

// approval tells an agent how one of its requests stands.
func (a api) approval(w http.ResponseWriter, r *http.Request, caller engine.Caller) {
	seconds, err := strconv.ParseFloat(cmp.Or(r.URL.Query().Get("wait"), "0"), 64)
	if err != nil || math.IsNaN(seconds) {
		server.Fail(w, http.StatusBadRequest, "`wait` is a number of seconds.")
		return
	}
	wait := waitTime(seconds)
	request, call, err := a.Guard.Held(r.Context(), caller, r.PathValue("id"))
	if err == nil && wait > 0 {
		_, err = a.Guard.Await(r.Context(), request.ID, wait)
	}
	if err == nil && wait > 0 {
		request, call, err = a.Guard.Held(r.Context(), caller, request.ID)
	}
	a.answerAgent(w, caller, struct {
		ID      string    `json:"id"`
		Status  string    `json:"status"`
		Expires time.Time `json:"expires"`
		Reason  string    `json:"reason,omitempty"`
		Held    *heldCall `json:"held,omitempty"`
	}{request.ID, request.Status, request.Expires, request.Reason, heldCallOf(call)}, err)
}

// resume admits the call that one of an agent's requests holds.
func (a api) resume(w http.ResponseWriter, r *http.Request, caller engine.Caller) {
	var in struct {
		User *engine.User `json:"user"`
		Wait float64      `json:"wait"`
	}
	if r.ContentLength != 0 && !server.ReadJSON(w, r, &in) {
		return
	}
	caller.Role, caller.User = cmp.Or(caller.Role, a.Guard.Policy().Role), cmp.Or(in.User, caller.User)
	call, decided, err := a.Guard.Resume(r.Context(), caller, r.PathValue("id"), waitTime(in.Wait))
	var shown decision
	if err == nil {
		shown, err = a.decisionOf(decided, call.User)
	}
	a.answerAgent(w, caller, struct {
		Decision decision  `json:"decision"`
		Call     *heldCall `json:"call,omitempty"`
	}{shown, heldCallOf(&call)}, err)
}

// answerAgent also says what to tell a user whose request isn't found, since trying again won't help.
func (a api) answerAgent(w http.ResponseWriter, caller engine.Caller, out any, err error) {
	if !errors.Is(err, state.ErrNotFound) {
		a.answer(w, out, err)
		return
	}
	refused := engine.NotResumable()
	server.Reply(w, http.StatusNotFound, map[string]any{
		"error": "This agent and user have no call or request with that id.", "decision": refused.Verdict, "rule": refused.Rule,
		"user_message": a.Guard.ForUser(refused, caller.User, ""),
	})
}

// approvals lists the requests that an approver may answer.
func (a api) approvals(w http.ResponseWriter, r *http.Request, approver approval.Person) {
	requests, err := a.Store.RequestsFor(r.Context(), approver)
	a.answer(w, map[string]any{"approvals": requests}, err)
}

// takeAnswer stores an approver's answer.
func (a api) takeAnswer(w http.ResponseWriter, r *http.Request, approver approval.Person) {
	var in struct {
		Answer approval.Answer `json:"answer"`
		Reason string          `json:"reason"`
	}
	if !server.ReadJSON(w, r, &in) {
		return
	}
	reply := approval.Reply{Answer: in.Answer, Reason: in.Reason, By: approver}
	if err := reply.Validate(); err != nil {
		server.Fail(w, http.StatusBadRequest, err.Error())
		return
	}
	request, err := a.Store.Reply(r.Context(), r.PathValue("id"), reply)
	_, late := errors.AsType[*approval.ClosedError](err)
	switch {
	case late:
		err = rejection{http.StatusConflict, err.Error()}
	case errors.Is(err, approval.ErrOtherGroup), errors.Is(err, approval.ErrOwnRequest):
		err = rejection{http.StatusForbidden, err.Error()}
	case errors.Is(err, approval.ErrNotGrantable):
		err = rejection{http.StatusUnprocessableEntity, err.Error()}
	case errors.Is(err, state.ErrNotFound):
		err = rejection{http.StatusNotFound, err.Error()}
	}
	a.answer(w, request, err)
}
