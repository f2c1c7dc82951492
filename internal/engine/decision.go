package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
)

// A Decision is a verdict with its grounds. The root package's Decision has the same fields, and documents them.
type Decision struct {
	Verdict    Verdict         `json:"decision"`
	Would      Verdict         `json:"would,omitempty"`
	Rule       string          `json:"rule"`
	Reason     string          `json:"reason"`
	Operations []Operation     `json:"operations"`
	Fix        string          `json:"fix,omitempty"`
	ID         string          `json:"id,omitempty"`
	RequestID  string          `json:"request_id,omitempty"`
	ApprovedBy string          `json:"approved_by,omitempty"`
	Notice     string          `json:"notice,omitempty"`
	Arguments  json.RawMessage `json:"arguments,omitempty"`
	Delegated  bool            `json:"-"`
	RetryAfter time.Duration   `json:"-"`
}

// Allowed reports whether the tool may run.
func (d Decision) Allowed() bool { return d.Verdict == Allow }

// Message tells the model what was decided and what it can do next.
func (d Decision) Message() string {
	switch {
	case d.Allowed() && d.Would != "":
		return "The call is allowed."
	case d.Allowed():
		return d.Reason
	case d.Verdict == Ask && d.Delegated:
		return fmt.Sprintf("Trilock is holding this call for approval [%s]. %s It has been passed to an approver as %s, "+
			"and hasn't run. Tell the user so. They can't approve it themselves.", d.Rule, d.Reason, d.RequestID)
	case d.Verdict == Ask && d.RequestID != "":
		return fmt.Sprintf("Trilock is holding this call for approval [%s]. %s Ask the user to approve it (`trilock approve %s`, or in the console), then make the same call again.",
			d.Rule, d.Reason, d.RequestID)
	case d.Verdict == Ask:
		return fmt.Sprintf("Trilock needs approval for this call [%s]. %s", d.Rule, d.Reason)
	}
	return fmt.Sprintf("Trilock denied this call [%s]. %s", d.Rule, d.Reason)
}

// A Refusal is the error for what the guard didn't allow. Its text is for the model.
type Refusal struct{ Decision }

func (r *Refusal) Error() string { return r.Message() }

func failure(cause any) Decision {
	return Decision{Verdict: Deny, Rule: policy.RuleError,
		Reason: fmt.Sprintf("The guard failed, so nothing may run: %v.", cause), Operations: []Operation{}}
}

// denyOnPanic must be deferred directly.
func denyOnPanic(decision *Decision) {
	if cause := recover(); cause != nil {
		*decision = failure(cause)
	}
}

// ForUser tells an end user that a call wasn't made, without its rule, its reason or a command to
// run. It is empty for an allowed call. The language is that of the user's attribute `language`,
// else the given tag's, such as zh-CN, else the policy's.
func (g *Guard) ForUser(decision Decision, user *User, language string) string {
	refusals := g.Policy().Refusals
	var own, usual policy.Wording
	switch {
	case decision.Allowed():
		return ""
	case decision.Verdict == Ask:
		own, usual = refusals.Held, policy.Wording{
			English: "This needs to be approved by our team first. We have passed it on to them.",
			Chinese: "这项操作需要工作人员先行审核，我们已为您提交。",
		}
	case decision.Rule == state.RuleDeclined:
		own, usual = refusals.Declined, policy.Wording{
			English: "Sorry, our team has looked at this request and couldn't approve it.",
			Chinese: "抱歉，工作人员审核后未能批准这项请求。",
		}
	case decision.RetryAfter > 0, decision.Rule == state.RuleQuota, decision.Rule == state.RuleTooManyWaiting:
		own, usual = refusals.Limited, policy.Wording{
			English: "Sorry, you have reached a limit for now. Please try again later.",
			Chinese: "抱歉，您暂时已达到使用上限，请稍后再试。",
		}
	case decision.Rule == state.RulePaused, decision.Rule == policy.RuleError:
		own, usual = refusals.Failed, policy.Wording{
			English: "Sorry, this isn't available right now. Please try again later.",
			Chinese: "抱歉，该服务暂时不可用，请稍后再试。",
		}
	default:
		own, usual = refusals.Denied, policy.Wording{English: "Sorry, I can't do that here.", Chinese: "抱歉，我无法在这里为您办理这项操作。"}
	}
	if user != nil {
		named, _ := user.Attributes["language"].(string)
		language = cmp.Or(named, language)
	}
	chosen := policy.English
	if strings.HasPrefix(strings.ToLower(cmp.Or(language, string(refusals.Language))), string(policy.Chinese)) {
		chosen = policy.Chinese
	}
	return cmp.Or(own.In(chosen), usual.In(chosen))
}
