package rollout

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// A Change is a recorded call that the policy would treat differently, or of which the record can't tell.
type Change struct {
	Call      string         `json:"call"`
	Time      time.Time      `json:"time"`
	Agent     string         `json:"agent"`
	User      string         `json:"user,omitempty"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Before is the verdict of the policy of that time, apart from approvals and quotas.
	Before Verdict `json:"before"`
	After  Verdict `json:"after,omitzero"`
	// Unknown says why there is no After.
	Unknown string `json:"unknown,omitempty"`
}

// A Verdict is what a policy says of a call.
type Verdict struct {
	Decision policy.Verdict `json:"decision"`
	Would    policy.Verdict `json:"would,omitempty"`
	Rule     string         `json:"rule"`
	Reason   string         `json:"reason,omitempty"`
}

func (v Verdict) String() string {
	if v.Would != "" {
		return fmt.Sprintf("%s (would %s)", v.Decision, v.Would)
	}
	return string(v.Decision)
}

// A Difference sums the changes up.
type Difference struct {
	calls, same                int
	stricter, looser, doubtful groups
}

// Diff holds each call against the review's policy. It gives each change to visit, which may be nil.
func (r *Review) Diff(ctx context.Context, visit func(*Change) error) (*Difference, error) {
	d := &Difference{}
	return d, eachCall(ctx, r, false, r.change, func(record *audit.Record, change *Change) error {
		d.add(record, change)
		if change == nil || visit == nil {
			return nil
		}
		return visit(change)
	})
}

// change returns nil for a call that is treated as before.
func (r *Review) change(record *audit.Record) (*Change, error) {
	p, err := r.policy(presetOf(record))
	if err != nil || p.Hash() == record.Policy {
		return nil, err
	}
	change := &Change{
		Call: record.Call, Time: record.Time, Agent: record.Agent, User: record.User, Tool: record.Tool, Arguments: record.Arguments,
	}
	basis := record.Basis
	if basis == nil {
		change.Before = Verdict{Decision: record.Decision, Rule: record.Rule}
		change.Unknown = "the call was a sandbox's, was refused unread, or was recorded by an earlier version"
		return change, nil
	}
	change.Before = Verdict{Decision: cmp.Or(basis.Verdict, policy.Allow), Would: basis.Would, Rule: cmp.Or(basis.Rule, policy.RuleAllowed)}
	judgement, doubt, err := r.judge(record)
	if change.Unknown = doubt; doubt != "" || err != nil {
		return change, err
	}
	if judgement.Verdict == change.Before.Decision && judgement.Would == change.Before.Would {
		return nil, nil
	}
	change.After = Verdict{Decision: judgement.Verdict, Would: judgement.Would, Rule: judgement.Rule, Reason: judgement.Reason}
	return change, nil
}

func (d *Difference) add(record *audit.Record, change *Change) {
	d.calls++
	switch {
	case change == nil:
		d.same++
	case change.Unknown != "":
		d.doubtful.add(change.Unknown, record)
	case change.isStricter():
		d.stricter.add(fmt.Sprintf("%s: %s → %s", change.After.Rule, change.Before, change.After), record)
	default:
		d.looser.add(fmt.Sprintf("%s: %s → %s", change.Before.Rule, change.Before, change.After), record)
	}
}

func (c *Change) isStricter() bool {
	if c.After.Decision == c.Before.Decision {
		return c.After.Would.Beats(c.Before.Would)
	}
	return c.After.Decision.Beats(c.Before.Decision)
}

// String is the report for a terminal.
func (d *Difference) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "Of %s, %d would be treated as before.\n", count(d.calls, "recorded call"), d.same)
	section := func(title string, all *groups) {
		if len(all.list) > 0 {
			fmt.Fprintf(&out, "\n%s\n", title)
		}
		for _, group := range all.largestFirst() {
			fmt.Fprintf(&out, "%7d  %s\n", group.count, terminal.Safe(group.heading))
			for _, example := range group.examples {
				fmt.Fprintf(&out, "           %s\n", terminal.Safe(example))
			}
		}
	}
	section("Stricter:", &d.stricter)
	section("Looser:", &d.looser)
	section("Can't tell:", &d.doubtful)
	return out.String() + "\nQuotas, rates, limits and the monitor are not replayed.\n"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
