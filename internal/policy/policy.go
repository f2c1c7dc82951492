// Package policy loads a policy and judges calls by it.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/alert"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// A Policy is a file laid over its preset. It must not be changed once loaded.
type Policy struct {
	Version       int             `yaml:"version" doc:"The format of this file: 1."`
	Base          Reference       `yaml:"extends" doc:"The preset or the file that this file changes. Left out, it is coding in hooks and the MCP proxy, else default."`
	Mode          Mode            `yaml:"mode" doc:"enforce, or observe: record what would have been stopped, and change nothing that the agent sees."`
	Role          string          `yaml:"role" doc:"The role of a caller that has none of its own."`
	Roles         map[string]Role `yaml:"roles" doc:"Roles beside, or changes to, reader, developer and admin."`
	Tools         map[string]Tool `yaml:"tools" doc:"Tools by name. A name may hold * and ?; the most specific match counts."`
	UnlistedTools Level           `yaml:"unlisted_tools" doc:"The level of any other tool. deny makes tools a strict allow-list."`
	Files         Files           `yaml:"files" doc:"Which files may be touched. Paths are relative to the workspace and may be globs."`
	Network       Network         `yaml:"network" doc:"Which hosts may be reached."`
	Tables        Tables          `yaml:"tables" doc:"Which database tables may be touched."`
	Production    []string        `yaml:"production" doc:"More names of production's contexts, profiles, stages and hosts, with * for any text. A command that changes one asks."`
	Ordinary      Ordinary        `yaml:"ordinary" doc:"Kinds of a developer's everyday work that pass unasked. The coding preset has them all."`
	Rules         []Rule          `yaml:"rules" doc:"Conditions that deny a call, ask about it, or lift one built-in protection."`
	Teams         []Team          `yaml:"teams" doc:"Agents with a policy of their own, which lifts none of this one's denials. The first entry that fits applies."`
	Redact        Redaction       `yaml:"redact" doc:"What is hidden from whom."`
	Injection     Injection       `yaml:"injection" doc:"What follows from flagged input and outside content."`
	Quotas        quota.Limits    `yaml:"quotas" doc:"Limits for each agent, or for each of its users where calls name one."`
	TotalQuotas   quota.Limits    `yaml:"total_quotas" doc:"Limits for all users of an agent together."`
	Limits        []Limit         `yaml:"limits" doc:"Sums or counts of calls, for any key and window."`
	Monitor       monitor.Config  `yaml:"monitor" doc:"What counts as an anomaly, and what follows."`
	Approvals     approval.Config `yaml:"approvals" doc:"How long requests and approvals last."`
	Overrides     []Override      `yaml:"overrides" doc:"Other quotas, monitor or approvals for some agents or a role. The first entry that fits applies."`
	Refusals      Refusals        `yaml:"refusals" doc:"What an end user is told of a call that wasn't made."`
	Alerts        alert.Config    `yaml:"alerts" doc:"Where security events are sent."`
	Models        []Model         `yaml:"models" doc:"Upstream models, tried in this order."`
	Retry         Retry           `yaml:"retry" doc:"How models are tried again when all have failed."`
	Sandbox       Sandbox         `yaml:"sandbox" doc:"How commands are isolated."`
	Undo          Undo            `yaml:"undo" doc:"What is saved before a call, so that trilock undo can take it back."`
	OIDC          *OIDC           `yaml:"oidc" doc:"The provider that signs people in to the console and the MCP gateway."`
	MCPServers    MCPServers      `yaml:"mcp_servers" doc:"The remote MCP servers that trilock serve fronts, each at /mcp/NAME."`
	OTLP          *OTLP           `yaml:"otlp" doc:"Where trilock serve sends the audit log and traces."`

	// Extends is the preset at the bottom of the layers. The last of them is the policy's own file.
	Extends Preset
	layers  []layer

	file, text, hash string
	shared           bool // it came from a server
	toolPatterns     []string
	// With a project's file, own is the policy without it. untrusted is the policy with all of a file that may only tighten.
	own, untrusted *Policy
}

// File is the absolute path that the policy was read from, or empty.
func (p *Policy) File() string { return p.file }

// Hash identifies the policy's text, with its preset's, in audit records.
func (p *Policy) Hash() string { return p.hash }

// Text is the YAML that the policy was read from.
func (p *Policy) Text() string { return p.text }

// serversOwn are the sections that no guard on another machine is sent. They may hold secrets.
const serversOwn = "alerts models retry quotas total_quotas monitor approvals overrides oidc mcp_servers otlp teams"

// A Role is a set of permissions.
type Role struct {
	Permissions []Permission `yaml:"permissions" doc:"The verbs that the role may use. Every role has network:outbound."`
	Ask         []Permission `yaml:"ask" doc:"Verbs that the role may use once a person approves."`
	Confirm     bool         `yaml:"confirm" doc:"Ask a person about every call."`
	Tables      TableParts   `yaml:"tables" doc:"Takes the place of tables.rows or tables.hide for this role."`
	Tools       []string     `yaml:"tools" doc:"The only tools that the role may see and call. A name may hold * and ?. Left out, it has all."`
}

// A Permission is a plain verb that a role holds.
type Permission operation.Verb

// Words lists the plain verbs.
func (Permission) Words() []string { return words(operation.Plain) }

// A Verb is any verb that a policy can name.
type Verb operation.Verb

// Words lists the plain and the dangerous verbs.
func (Verb) Words() []string { return append(words(operation.Plain), words(operation.Dangerous())...) }

func words[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

// Network lists the hosts that need no approval.
type Network struct {
	Allow []Host `yaml:"allow" doc:"Hosts, such as api.github.com, *.example.com, localhost:8080 or 10.2.0.0/16. Any other public host asks; a private one is denied."`
}

// Hosts returns the list in the form that dialers take.
func (n Network) Hosts() (urls.AllowList, error) { return urls.NewAllowList(words(n.Allow)) }

// A Host is an entry of network.allow.
type Host string

// Validate reports an entry that is not a host.
func (h Host) Validate() error {
	_, err := urls.NewAllowList([]string{string(h)})
	return err
}

// Redaction says what is hidden on each way out of the guard.
type Redaction struct {
	redact.Config `yaml:",inline"`
	Results       redact.Class `yaml:"results" doc:"Hidden in tool results: secrets, personal, all or none."`
	Approvers     redact.Class `yaml:"approvers" doc:"Hidden from the person who approves a call."`
	Audit         redact.Class `yaml:"audit" doc:"Hidden in the audit log and in alerts."`
	StandIns      bool         `yaml:"stand_ins" doc:"The model gets stand-ins for personal data. Its tool calls and answers get the real values back."`
	Answers       redact.Class `yaml:"answers" doc:"Hidden in the agent's answer, but for what the user typed."`
}

// Injection says how the guard treats text that may carry an attack.
type Injection struct {
	FlaggedInput Verdict `yaml:"flagged_input" doc:"After flagged user input: ask about calls with side effects, deny the input itself, or allow and only record it."`
	DataFlow     Verdict `yaml:"data_flow" doc:"For an outward call whose destination came from outside content: ask, deny or allow."`
	OutsideLimit int     `yaml:"outside_limit" doc:"Cut outside content at this many characters. 0 keeps it whole."`

	Classifier *Classifier `yaml:"classifier" doc:"A service of your own that may flag texts which the built-in detector passes."`
}

// Validate reports a limit below zero.
func (i Injection) Validate() error {
	if i.OutsideLimit < 0 {
		return errors.New("outside_limit must not be negative")
	}
	return nil
}

// A Verdict is allow, ask or deny.
type Verdict = operation.Verdict

// The verdicts.
const (
	Allow = operation.Allow
	Ask   = operation.Ask
	Deny  = operation.Deny
)

// Source names the policy for a person.
func (p *Policy) Source() string {
	if p.file == "" && !p.shared {
		return fmt.Sprintf("the built-in %s preset", p.Extends)
	}
	return p.Editable()
}

// IsShared reports a policy that came from a server.
func (p *Policy) IsShared() bool { return p.shared }

// Editable names the place where a person changes the policy.
func (p *Policy) Editable() string {
	if p.shared {
		return "the server's policy"
	}
	return cmp.Or(p.file, "the policy that `trilock init` writes")
}

// namesProduction reports whether the list under `production` has the name, in any letter case.
func (p *Policy) namesProduction(name string) bool {
	return slices.ContainsFunc(p.Production, func(pattern string) bool {
		return match.Match(strings.ToLower(name), strings.ToLower(pattern))
	})
}

// Undo is the policy's undo section. The default preset gives the values.
type Undo struct {
	Enabled   bool     `yaml:"enabled" doc:"Save what a call may change, in hooks, the MCP proxy and trilock run."`
	KeepDays  int      `yaml:"keep_days" doc:"How many days a call can be taken back."`
	MaxSizeMB int      `yaml:"max_size_mb" doc:"The most that is kept for each project, in MiB. The oldest calls go first."`
	LeaveOut  []string `yaml:"leave_out" doc:"Names of folders that a build makes again, which checkpoints leave out. A name with no . or _ must also be in a .gitignore."`
}

// Validate reports a limit under which nothing could be saved.
func (u Undo) Validate() error {
	switch {
	case u.KeepDays < 1 || u.KeepDays > 36500:
		return errors.New("keep_days must be from 1 to 36500; to save nothing, write enabled: false")
	case u.MaxSizeMB < 1 || u.MaxSizeMB > 1<<30:
		return errors.New("max_size_mb is in MiB, and must be from 1 to 1073741824; to save nothing, write enabled: false")
	}
	return nil
}
