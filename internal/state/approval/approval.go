// Package approval keeps requests for a person's answer, and standing grants.
package approval

import (
	"errors"
	"fmt"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
)

// Config is the policy's approvals section.
type Config struct {
	Expiry      time.Duration `yaml:"expiry" doc:"How long a request waits for an answer, and how long the answer then stays usable. Default 30m."`
	GrantExpiry time.Duration `yaml:"grant_expiry" doc:"How long an answer of always lasts. Default 0s: until it is revoked."`
}

// Validate refuses negative times.
func (c Config) Validate() error {
	if c.Expiry < 0 || c.GrantExpiry < 0 {
		return errors.New("an expiry can't be negative")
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
	Scopes  []string  `json:"scopes"`
	Expires time.Time `json:"expires"`

	Answer     Answer `json:"answer,omitempty"`
	AnsweredBy string `json:"answered_by,omitempty"`
	// Used says that the agent has made its call again, which spent the answer.
	Used bool `json:"used"`
}

// A Scope is one thing that a standing grant can cover for an agent and a tool.
type Scope struct {
	// Key is exact and may hold secrets: only its keyed hash is stored.
	Key string
	// Description is for approvers, and hides what is hidden from them. Logged hides what the audit log does.
	Description, Logged string
}

// A Grant lets an agent use a tool within one scope without asking.
type Grant struct {
	ID      string    `json:"id"`
	Agent   string    `json:"agent"`
	Tool    string    `json:"tool"`
	Scope   string    `json:"scope"`
	By      string    `json:"by"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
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
