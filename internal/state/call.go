package state

import (
	"time"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/alert"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// The verdicts.
const (
	Allow = operation.Allow
	Ask   = operation.Ask
	Deny  = operation.Deny
)

// The rules under which the store changes a verdict. The monitor's are in its package.
const (
	RulePaused         = "paused"
	RuleRate           = quota.RuleRate
	RuleQuota          = quota.RuleQuota
	RuleNoPrice        = "model-price"
	RuleApproved       = "approved"
	RuleGranted        = "standing-grant"
	RuleDeclined       = audit.RuleDeclined
	RuleTooManyWaiting = "approval-backlog"
	RuleNotResumable   = "not-resumable"
)

// Settings are the policy's sections that the store applies. The zero value limits nothing.
type Settings struct {
	PolicyHash string
	// Observe has rates, quotas, limits and the monitor only record what they would do.
	Observe bool
	// Quotas hold for each user of an agent, and TotalQuotas for all of them together.
	Quotas, TotalQuotas quota.Limits
	Monitor             monitor.Config
	Approvals           approval.Config
	Alerts              alert.Config
	Overrides           []Override
}

// An Override gives other settings to the agents that match a pattern, to a role, or to both at once.
type Override struct {
	Agent, Role string
	Settings    *Settings
}

// An Actor is a caller under the settings that apply to it.
type Actor struct {
	operation.Caller
	// Settings may be nil.
	Settings *Settings
}

// An AskMode says what [Store.Admit] does with a call that still needs a person.
type AskMode int

const (
	// AskFile records the call and files a request, or finds the one that is waiting. After [Store.Wait],
	// admit the call again: that spends the answer, whether yes or no.
	AskFile AskMode = iota
	// AskReturn changes nothing in the store. Ask someone, and admit the call again with Answer set.
	AskReturn
	// AskHost records the call and leaves the question to the host's own prompt.
	AskHost
)

// An Admission is a call with its static verdict. Only Exact and the keys of Scopes may hold secrets.
type Admission struct {
	Actor
	// HostID is the host's own id for the call, by which another process can finish it.
	HostID string
	Tool   string
	// Arguments is redacted JSON. Anything that isn't valid JSON is recorded as a string.
	Arguments []byte
	// Exact is the unredacted arguments, the same bytes for the same call. An approval is bound to
	// their keyed hash, with the agent, user, tool, folder and operations. They are never stored.
	Exact      []byte
	Folder     string
	Operations []operation.Operation

	Verdict      operation.Verdict
	Rule, Reason string

	// Hidden stands for the personal data that was redacted in Arguments.
	Hidden []audit.Digest
	// Fix, Would and Basis are only recorded.
	Fix   string
	Would operation.Verdict
	Basis *audit.Basis

	// ReadsOnly says that the call changes nothing, so that its record needn't wait for the disk.
	ReadsOnly bool
	// Unmonitored is for a sandbox's connections, of which an ordinary install makes dozens at once.
	Unmonitored bool

	Rate                        quota.Rate
	FileWrites, NetworkRequests int64
	// Tallies are what the call adds to the policy's limits.
	Tallies []quota.Tally
	// Events are recorded with the call. One with no Action gets the one that fits the final verdict.
	Events []Event

	OnAsk AskMode
	// Approvers are the groups that whoever approves the call must be in. Only a stored request reaches them.
	Approvers approval.Groups
	// Held gives the call in a form that can be made again. A request keeps that, encrypted, while it is open.
	Held func() ([]byte, error) `json:"-"`
	// Resumes, if set, is the one request on whose answer the call may run.
	Resumes string
	// Shown is the call as approvers see it, if that hides less than the audit log does.
	Shown *Shown
	// Scopes must all be granted for standing grants to allow the call. With none, no grant does.
	Scopes []approval.Scope
	// Answer is what AnsweredBy said on the spot. It settles an ask, and never lifts a deny.
	Answer     approval.Answer
	AnsweredBy string
}

// Shown is the parts of an [Admission] that a request shows, with secrets hidden and personal data left in.
type Shown struct {
	Arguments  []byte
	Operations []string
	Reason     string
}

// An Outcome is the final verdict on a call.
type Outcome struct {
	Verdict      operation.Verdict
	Rule, Reason string
	// Would is a stricter verdict that was only observed.
	Would operation.Verdict
	// CallID is empty only when nothing was recorded, under [AskReturn].
	CallID     string
	RequestID  string
	ApprovedBy string
	// Grantable says, of an ask, that the answer may be always.
	Grantable bool
	// Approvers are, of an ask, the groups that must answer.
	Approvers approval.Groups
	// RetryAfter is set when a rate or a quota refused a call that will fit later.
	RetryAfter time.Duration
}

// An Event is something that security people should know of. Its text is redacted.
type Event struct {
	Severity audit.Severity
	// Type and Action are, or are like, the constants of package audit.
	Type, Action string
	Rule         string
	Details      string
	// Excerpt quotes a flagged text, and Hidden stands for the personal data in that text.
	Excerpt string
	Hidden  []audit.Digest
	// Tool and CallID are filled in for the events of a call. HostID may name the call instead.
	Tool, CallID, HostID string
}

// How a call ended.
const (
	StatusOK    = "ok"
	StatusError = "error"
)

// A Result says how a call ended. It names the call by CallID, or by the HostID of the same agent and session.
type Result struct {
	Actor
	CallID, HostID string
	// Tool and Duration are taken from the call's record when either is left out, at the cost of a look-up.
	Tool     string
	Duration time.Duration
	// Status is [StatusOK]; anything else is a failure to the monitor.
	Status  string
	Details string
	// Changes lists, redacted, what the call did to files.
	Changes []string
	Events  []Event
}
