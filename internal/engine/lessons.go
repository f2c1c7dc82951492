package engine

import (
	"context"
	"slices"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/undo"
)

// A sessionView answers the judge's questions about a caller's session. It reads nothing until it is asked.
type sessionView struct {
	ctx    context.Context
	guard  *Guard
	caller Caller
}

// ask returns the session's answer, and no where it can't be read.
func (v sessionView) ask(question func(*flow.Session) bool, logs ...state.SessionLog) (yes bool) {
	_ = v.guard.recall(v.ctx, v.caller, func(session *flow.Session) { yes = question(session) }, logs...)
	return yes
}

func (v sessionView) Approved(lesson string) bool {
	return v.ask(func(session *flow.Session) bool { return session.Learned(lesson) }, fromUser)
}

func (v sessionView) LinkGiven(link string) bool {
	return v.ask(func(session *flow.Session) bool { return session.LinkGiven(link) }, fromUser, fromOutside)
}

func (v sessionView) AgentMade(files []string, inGit func(string, []byte) bool) bool {
	folder, err := undo.FolderFor(v.guard.options.Store)
	if err != nil {
		return false
	}
	made, _ := undo.Find(folder, v.guard.Workspace()).AgentMade(v.ctx, files, inGit)
	return made
}

// teach keeps lessons for the rest of the caller's session. One that is lost is only asked about again.
func (g *Guard) teach(ctx context.Context, caller Caller, lessons []string) {
	if len(lessons) > 0 {
		_ = g.note(ctx, caller, fromUser, func(key []byte) flow.Note { return flow.FromPerson(key, lessons) })
	}
}

// learn keeps the lessons of a call that a person has approved. Where the host asks, the guard never
// sees the answer, so it keeps them as offered until the call's result shows that it ran.
func (p *pendingCall) learn(ctx context.Context) {
	lessons := p.judgement.Lessons
	switch {
	case len(lessons) == 0:
	case p.decision.Allowed() && p.decision.Rule == state.RuleApproved:
		p.guard.teach(ctx, p.call.Caller, lessons)
	case p.decision.Verdict == Ask && p.decision.RequestID == "" && p.call.HostID != "":
		offers := []string{offer(p.call, "")} // which spares other results from being judged again
		for _, lesson := range lessons {
			offers = append(offers, offer(p.call, lesson))
		}
		p.guard.teach(ctx, p.call.Caller, offers)
	}
}

func offer(call Call, lesson string) string { return "offered with " + call.HostID + ": " + lesson }

// learnFromResult keeps what was offered with a call that has run. The call is judged again, since only
// hashes of its lessons were kept.
func (g *Guard) learnFromResult(ctx context.Context, active *activePolicy, result Result) {
	if result.HostID == "" || result.Failed || result.Arguments == nil || !active.Policy().Ordinary.Learning {
		return
	}
	view := sessionView{ctx, g, result.Caller}
	if !view.Approved(offer(result.Call, "")) {
		return
	}
	request := g.request(active, result.Call)
	request.Session = view
	notOffered := func(lesson string) bool { return !view.Approved(offer(result.Call, lesson)) }
	g.teach(ctx, result.Caller, slices.DeleteFunc(active.Judge.Judge(request).Lessons, notOffered))
}
