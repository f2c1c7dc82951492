package engine

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/trilock-project/trilock/internal/policy"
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
	return Decision{Verdict: Deny, Rule: policy.RuleError, Reason: fmt.Sprintf("The guard failed, so nothing may run: %v.", cause), Operations: []Operation{}}
}

// denyOnPanic must be deferred directly.
func denyOnPanic(decision *Decision) {
	if cause := recover(); cause != nil {
		*decision = failure(cause)
	}
}
