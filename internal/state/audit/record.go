// Package audit is the tamper-evident log: hash-chained records under sealed and signed heads.
package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// The kinds of record.
const (
	KindCall   = "call"   // a verdict, committed before the tool runs
	KindResult = "result" // how the call ended
	KindModel  = "model"  // a model call's use, or its refusal
	KindEvent  = "event"  // a security event
	KindAdmin  = "admin"  // what a person did: an answer, a pause, a new key
)

// A Record is one line of the log. Its text is redacted before it gets here.
type Record struct {
	// ID orders all records by time, and is the cursor for paging.
	ID    int64     `json:"id,string"`
	Chain int64     `json:"chain"`
	Seq   int64     `json:"seq"`
	Time  time.Time `json:"time"`
	Kind  string    `json:"kind"`

	Call    string `json:"call,omitempty"`
	Trace   string `json:"trace,omitempty"`
	Span    string `json:"span,omitempty"`
	Session string `json:"session,omitempty"`
	Agent   string `json:"agent,omitempty"`
	User    string `json:"user,omitempty"`
	Role    string `json:"role,omitempty"`
	Source  string `json:"source,omitempty"`

	Tool       string         `json:"tool,omitempty"`
	Arguments  jsontext.Value `json:"arguments,omitzero"`
	Folder     string         `json:"folder,omitempty"`
	Operations []string       `json:"operations,omitempty"`
	// Parsed has the same operations, with their parts apart.
	Parsed   []Operation       `json:"parsed_operations,omitempty"`
	Decision operation.Verdict `json:"decision,omitempty"`
	// Would is a stricter verdict that observe mode didn't enforce. If the call ran unasked, Rule and Reason are that one's.
	Would   operation.Verdict `json:"would,omitempty"`
	Rule    string            `json:"rule,omitempty"`
	Reason  string            `json:"reason,omitempty"`
	Request string            `json:"request,omitempty"`
	Fix     string            `json:"fix,omitempty"`
	// DeniedBy is stored in a person's answer. [List] copies it to the call that asked.
	DeniedBy   string `json:"denied_by,omitempty"`
	ApprovedBy string `json:"approved_by,omitempty"`
	Policy     string `json:"policy,omitempty"`
	Basis      *Basis `json:"basis,omitempty"`
	// Uses is set when a host's own prompt decides. It is charged if a result shows that the call ran.
	Uses quota.Use `json:"uses,omitzero"`

	// Status, DurationMS and Changes are stored in the result record. [List] copies them to the call.
	Status     string   `json:"status,omitempty"`
	DurationMS float64  `json:"duration_ms,omitzero"`
	Changes    []string `json:"changes,omitempty"`

	Model  string       `json:"model,omitempty"`
	Tokens quota.Tokens `json:"tokens,omitzero"`
	Cost   quota.Money  `json:"cost_usd,omitzero"`

	Severity Severity `json:"severity,omitzero"`
	Type     string   `json:"type,omitempty"`
	Action   string   `json:"action,omitempty"`
	Details  string   `json:"details,omitempty"`
	By       string   `json:"by,omitempty"`
	// Excerpt is the place in a text where an injection was found.
	Excerpt string `json:"excerpt,omitempty"`

	// Hidden has keyed hashes of the personal data that was redacted, by which a search finds the record.
	Hidden []string `json:"hidden,omitempty"`
}

// An Operation has the parts of an [operation.Operation] that the log keeps. It may gain fields.
type Operation struct {
	Verb   operation.Verb `json:"verb"`
	Target string         `json:"target,omitempty"`
}

// SetOperations fills Operations and Parsed.
func (r *Record) SetOperations(ops []operation.Operation) {
	r.Operations, r.Parsed = operation.Strings(ops), make([]Operation, len(ops))
	for i, op := range ops {
		r.Parsed[i] = Operation{Verb: op.Verb, Target: op.Target}
	}
}

// ParsedOperations undoes [Record.SetOperations].
func (r *Record) ParsedOperations() []operation.Operation {
	ops := make([]operation.Operation, len(r.Operations))
	for i, text := range r.Operations {
		verb, target, _ := strings.Cut(text, " ")
		ops[i] = operation.Operation{Verb: operation.Verb(verb), Target: target}
	}
	return ops
}

// Severity ranks security events. It compares by rank, and reads and prints as a word.
type Severity int

// The severities.
const (
	Low Severity = iota + 1
	Medium
	High
	Critical
)

var severities = [...]string{"", "low", "medium", "high", "critical"}

func (s Severity) String() string { return severities[min(max(s, 0), Critical)] }

// MarshalText writes the severity's word.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the severity's word.
func (s *Severity) UnmarshalText(text []byte) error {
	rank := slices.Index(severities[:], strings.ToLower(string(text)))
	if rank < int(Low) {
		return fmt.Errorf("unknown severity %q: write low, medium, high or critical", text)
	}
	*s = Severity(rank)
	return nil
}

// Common types of event. Others may be used.
const (
	TypeInjection    = "injection"
	TypeUnauthorized = "unauthorized"
	TypeAnomaly      = "anomaly"
	TypeQuota        = "quota"
	TypeLeak         = "leak"
	TypeTampering    = "tampering"
	TypeSystem       = "system"
)

// TypeAnswer is the record of a person's answer, which its Details hold.
const TypeAnswer = "answer"

// RuleDeclined is the rule of a call that a person has denied.
const RuleDeclined = "approval-denied"

// RuleRestarted marks the event with which a log opens if it takes the place of one that has gone.
const RuleRestarted = "log-restarted"

// What the guard did about an event.
const (
	ActionDeny     = "deny"
	ActionWarn     = "warn"
	ActionEscalate = "escalate"
)

// A Filter selects records. Empty fields select everything.
type Filter struct {
	// Kind left empty selects all but results, which are shown on their calls.
	Kind, Agent, User, Tool, Rule, Session, Call, Type string
	Decision                                           operation.Verdict
	// AgentPart selects the agents whose name contains it.
	AgentPart string
	// Observed selects what observe mode would have stopped, and Would narrows that to one verdict.
	Observed bool
	Would    operation.Verdict
	// Severity selects events of this rank or higher.
	Severity     Severity
	Since, Until time.Time
	// Text is looked for anywhere in the record, ignoring ASCII case, and among the values that were hidden in it.
	Text string
	// Before is the Next of the previous page.
	Before int64
	// Limit is the size of a page: 100 if zero, and 1000 at most.
	Limit int

	// from is the lowest id that a page of a text search reads.
	from int64
	// hidden is the keyed hash of Text.
	hidden string
}

// A Page is some records, newest first.
type Page struct {
	Records []Record `json:"records"`
	// Next continues the search, and is 0 at the end. A text search reads a bounded stretch of the log
	// for each page, so its page may be short or empty and still have a Next.
	Next int64 `json:"next,string,omitzero"`
}

// A Summary counts verdicts.
type Summary struct {
	// Steps has one entry for every step of the period, oldest first.
	Steps []Step `json:"steps"`
	// Rules are the rules that asked or denied most, busiest first.
	Rules []RuleCount `json:"rules"`
}

// A Step counts the verdicts of one stretch of time.
type Step struct {
	Start time.Time `json:"start"`
	Allow int64     `json:"allow"`
	Ask   int64     `json:"ask"`
	Deny  int64     `json:"deny"`
}

// A RuleCount says how often a rule gave a verdict.
type RuleCount struct {
	Rule     string            `json:"rule"`
	Decision operation.Verdict `json:"decision"`
	Count    int64             `json:"count"`
}
