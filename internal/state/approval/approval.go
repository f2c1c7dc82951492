// Package approval keeps requests for a person's answer, and standing grants.
package approval

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
)

// Config is the policy's approvals section.
type Config struct {
	Expiry      time.Duration `yaml:"expiry" doc:"How long a request waits for an answer, and how long the answer then stays usable. Default 30m, or 24h for a call that has a user or a group of approvers."`
	GrantExpiry time.Duration `yaml:"grant_expiry" doc:"How long an answer of always lasts. Default 0s: until it is revoked."`
	MaxWaiting  int64         `yaml:"max_waiting" doc:"How many requests each user of an agent may have waiting. Default 100."`
}

// Backlog is how many requests may wait.
func (c Config) Backlog() int64 { return cmp.Or(c.MaxWaiting, 100) }

// Validate refuses negative values.
func (c Config) Validate() error {
	if c.Expiry < 0 || c.GrantExpiry < 0 || c.MaxWaiting < 0 {
		return errors.New("an expiry or max_waiting can't be negative")
	}
	return nil
}

// An Answer is what a person says to a request.
type Answer string

// The answers.
const (
	Once   Answer = "once"
	Always Answer = "always"
	Deny   Answer = "deny"
)

// MaxReason is the most bytes of a reply's reason.
const MaxReason = 2000

// A Reply is an answer with whoever gave it.
type Reply struct {
	Answer Answer
	// Reason is optional. That of a denial goes to the model.
	Reason string
	By     Person
}

// Validate refuses a reply that can't be stored.
func (r Reply) Validate() error {
	switch {
	case r.Answer != Once && r.Answer != Always && r.Answer != Deny:
		return fmt.Errorf("%q is not an answer: say once, always or deny", r.Answer)
	case r.By.Name == "":
		return errors.New("an answer needs the name of whoever gave it")
	case len(r.Reason) > MaxReason:
		return fmt.Errorf("the reason has %d bytes, and %d is the most", len(r.Reason), MaxReason)
	}
	return nil
}

// The states of a request.
const (
	Pending  = "pending"
	Approved = "approved"
	Denied   = "denied"
	Expired  = "expired"
)

// A Request is a call that waits, or waited, for a person.
type Request struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	// Call has the agent, tool, redacted arguments, operations, rule, reason and time.
	Call audit.Record `json:"call"`
	// Scopes describes what an answer of always would grant. With none, that answer isn't offered.
	Scopes []string `json:"scopes"`
	// Approvers are the groups that whoever answers must be in. With none, any approver may.
	Approvers Groups    `json:"approvers,omitempty"`
	Expires   time.Time `json:"expires"`

	Answer     Answer `json:"answer,omitempty"`
	AnsweredBy string `json:"answered_by,omitempty"`
	Reason     string `json:"reason,omitempty"`
	// Used says that the agent has made its call again, which spent the answer.
	Used bool `json:"used"`

	question Question
}

// Webhooks returns the [Question.Webhooks] that the request was filed with.
func (r Request) Webhooks() []byte { return r.question.Webhooks }

// A Scope is one thing that a standing grant can cover for an agent, a user and a tool.
type Scope struct {
	// Key is exact and may hold secrets: only its keyed hash is stored.
	Key string
	// Description is for approvers, and hides what is hidden from them. Logged hides what the audit log does.
	Description, Logged string
}

// A Grant lets an agent use a tool, for one user, within one scope without asking.
type Grant struct {
	ID        string    `json:"id"`
	Agent     string    `json:"agent"`
	User      string    `json:"user,omitempty"`
	Tool      string    `json:"tool"`
	Approvers Groups    `json:"approvers,omitempty"`
	Scope     string    `json:"scope"`
	By        string    `json:"by"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires,omitzero"`
	// Logged is Scope as the audit log may have it.
	Logged string `json:"-"`
}

// ErrNotGrantable refuses an answer of always for a call that has no scope.
var ErrNotGrantable = errors.New("this call can only be approved once, never always")

// A ClosedError tells someone who answers too late what became of the request.
type ClosedError struct{ Request Request }

func (e *ClosedError) Error() string {
	if e.Request.AnsweredBy == "" {
		return fmt.Sprintf("request %s has expired", e.Request.ID)
	}
	return fmt.Sprintf("request %s was already %s by %s", e.Request.ID, e.Request.Status, e.Request.AnsweredBy)
}
