package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
)

// consult applies what people have said. A no holds even if the call, judged again, needn't have asked.
func (a *admitting) consult() {
	b, open := a.b, a.openRequest()
	if a.Resumes != "" && a.Resumes != open.ID {
		a.out = NotResumable()
		return
	}
	reply := approval.Reply{Answer: open.Answer, Reason: open.Reason, By: approval.Person{Name: open.AnsweredBy}}
	// Whoever is asked on the spot can say no for a group, but not yes.
	if a.Answer != "" && open.Answer != approval.Deny && (a.Answer == approval.Deny || len(a.Approvers) == 0) {
		reply = approval.Reply{Answer: a.Answer, By: approval.Person{Name: a.AnsweredBy}}
	}
	switch by := reply.By.Name; {
	case reply.Answer == approval.Deny:
		a.out = Outcome{Verdict: Deny, Rule: RuleDeclined,
			Reason: by + " denied this call. Don't try it again unless the user asks you to."}
		a.record.By, a.denialReason = by, reply.Reason
	case reply.Answer != "":
		if a.Answer == approval.Always && a.out.Verdict == Ask && len(a.Scopes) > 0 && len(a.Approvers) == 0 {
			b.grantOnTheSpot(a.question(), by)
		}
		a.approve(RuleApproved, by)
	case a.out.Verdict == Allow && a.Resumes == "":
		return
	default:
		reply = approval.Reply{Answer: approval.Always, By: approval.Person{Name: approval.GrantedBy(b, b.now, a.bound())}}
		if reply.By.Name == "" {
			a.ask(open.ID)
			return
		}
		a.approve(RuleGranted, reply.By.Name)
	}
	a.out.RequestID = open.ID
	if open.ID != "" {
		approval.Spend(b, open.ID, reply)
	}
}

// NotResumable denies a held call that its request no longer covers.
func NotResumable() Outcome {
	return Outcome{Verdict: Deny, Rule: RuleNotResumable, Reason: "The held call can't be resumed: its answer has been " +
		"used, its request has expired, or what it would do has changed. Make the call anew if it is still wanted."}
}

// openRequest finds the request that is waiting, or has an unspent answer, for this very call.
func (a *admitting) openRequest() (open approval.Request) {
	b := a.b
	if a.account.AskingUntil > b.now.UnixMilli() {
		open = approval.Find(b, b.now, a.record, a.fingerprint())
	}
	if open.ID == "" || open.Answer == approval.Deny {
		return open
	}
	wrongApprovers := a.out.Verdict == Ask && !open.Approvers.Include(a.Approvers)
	// An answer of always is only as good as the grants that it made.
	if wrongApprovers || open.Answer == approval.Always && approval.GrantedBy(b, b.now, a.bound()) == "" {
		approval.Lapse(b, open.ID)
		return approval.Request{}
	}
	return open
}

func (a *admitting) approve(rule, by string) {
	reason := fmt.Sprintf("Approved by %s (%s: %s)", by, a.out.Rule, a.out.Reason)
	a.out = Outcome{Verdict: Allow, Rule: rule, ApprovedBy: by, Reason: reason}
}

// ask files a request, unless one is waiting or the caller has its own way to ask.
func (a *admitting) ask(waiting string) {
	a.out.Verdict, a.out.Grantable, a.out.Approvers = Ask, len(a.Scopes) > 0, a.Approvers
	if a.OnAsk == AskHost && len(a.Approvers) > 0 {
		a.OnAsk = AskFile
	}
	if a.OnAsk != AskFile {
		return
	}
	a.out.RequestID = waiting
	if waiting != "" {
		return
	}
	b, config := a.b, a.settings().Approvals
	if approval.CountWaiting(b, b.now, a.record) >= config.Backlog() {
		reason := "%d calls already wait for approval. Stop, and ask the user to have them answered."
		a.out = Outcome{Verdict: Deny, Rule: RuleTooManyWaiting, Reason: fmt.Sprintf(reason, config.Backlog())}
		return
	}
	question := a.question()
	question.Webhooks = b.s.alerts().SealAnswerChannels(b, a.settings().Alerts)
	a.out.RequestID = store.NewID()
	approval.File(b, b.now, a.out.RequestID, a.fingerprint(), question, a.sealedCall())
	// It may be answered at the last moment, and the answer lasts as long again.
	a.account.AskingUntil = max(a.account.AskingUntil, b.now.UnixMilli()+2*question.Expiry)
	a.filed = &question
}

func (a *admitting) sealedCall() []byte {
	if a.Held == nil {
		return nil
	}
	call, err := a.Held()
	a.b.Fail(err)
	return a.b.s.heldCipher().Seal(nil, nil, call, []byte(a.out.RequestID))
}

func (a *admitting) fingerprint() []byte {
	start := []string{"call"}
	if a.UserID() != "" {
		start = []string{"call for a user", a.UserID()}
	}
	call := []string{a.Agent, a.Tool, cmp.Or(string(a.Exact), string(a.Arguments)), a.Folder}
	return store.MAC(a.b.s.approvalKey, slices.Concat(start, call, a.record.Operations)...)
}

// bound ties the call's scopes to its agent, tool, user and approvers.
func (a *admitting) bound() (bound []approval.Bound) {
	for _, scope := range a.Scopes {
		parts := []string{"scope", a.Agent, a.Tool, scope.Key}
		if a.UserID() != "" || len(a.Approvers) > 0 {
			parts = append(parts, a.UserID(), a.Approvers.String())
		}
		bound = append(bound, approval.Bound{
			Hash:        store.MAC(a.b.s.approvalKey, parts...),
			Description: store.Text(scope.Description), Logged: store.Text(scope.Logged),
		})
	}
	return bound
}

func (a *admitting) question() approval.Question {
	call := a.out.fill(a.record)
	if shown := a.Shown; shown != nil {
		call.Arguments, call.Operations, call.Parsed = audit.Arguments(shown.Arguments), shown.Operations, nil
		if call.Rule == a.Rule {
			call.Reason = shown.Reason
		}
	}
	question := approval.NewQuestion(call, a.bound(), a.Approvers, a.settings().Approvals)
	question.Requesters = []string{a.Agent, a.UserID()}
	if a.User != nil {
		email, _ := a.User.Attributes["email"].(string)
		question.Requesters = append(question.Requesters, email)
	}
	return question
}
