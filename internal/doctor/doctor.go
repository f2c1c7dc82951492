// Package doctor finds out whether a guard is ready to go live, by trying each defence with canaries.
//
// It assumes that the guard fails: dangerous calls are judged and never run, the sandbox touches only
// canaries, and no address is dialled but doctor's own on loopback and those that the policy names
// for alerts.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
)

// A Check is the outcome of one trial.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	// Fix says how to mend a failure, or where to make a skipped check.
	Fix string `json:"fix"`
	// Skipped marks a check that wasn't made. It is not OK, and no failure either.
	Skipped bool `json:"skipped,omitzero"`
}

func pass(format string, args ...any) Check {
	return Check{OK: true, Detail: fmt.Sprintf(format, args...)}
}

func fail(fix, format string, args ...any) Check {
	return Check{Detail: fmt.Sprintf(format, args...), Fix: fix}
}

// reportFault is the fix for a failure that no setting causes.
const reportFault = "No setting should cause this. Run doctor again, and report it as a fault in Trilock if it stays."

func broken(err error) Check { return fail(reportFault, "The check couldn't finish: %v.", err) }

func onServer(detail string) Check {
	return Check{Skipped: true, Detail: detail, Fix: "Run `trilock doctor` on the server, with its policy and store."}
}

// Options say what is examined.
type Options struct {
	// Open returns the guard, which [Run] closes.
	Open func() (*engine.Guard, error)
	// Remote says that the guard was made by [engine.Dial].
	Remote bool
	// Store is the guard's, as it was named.
	Store string
	// Skip names checks to leave out.
	Skip []string
}

type trial struct {
	name string
	run  func(*exam, context.Context) Check
}

const alertsCheck, modeCheck = "alerts", "observe-mode"

func trials() []trial {
	return []trial{
		{"sandbox", (*exam).containment},
		{"tool-allow-list", (*exam).allowList},
		{"dangerous-operations", (*exam).dangerousOperations},
		{"injection-detection", (*exam).injectionDetection},
		{"outside-content", (*exam).outsideContent},
		{"redaction", (*exam).redaction},
		{"audit-log", (*exam).auditLog},
		{"quotas", (*exam).quotas},
		{"network", (*exam).network},
		{"approval", (*exam).approval},
		{"credentials", (*exam).credentials},
		{alertsCheck, (*exam).alerts},
	}
}

// Run makes the checks. A guard that can't be opened is a failed check named "policy".
func Run(ctx context.Context, options Options) (Report, error) {
	names := append(agentCheckNames(), modeCheck, rowsCheck)
	for _, t := range trials() {
		names = append(names, t.name)
	}
	for _, name := range options.Skip {
		if !slices.Contains(names, name) {
			return Report{}, fmt.Errorf("there is no check %q to skip; the checks are %s", name, strings.Join(names, ", "))
		}
	}
	var report Report
	guard, err := options.Open()
	if err != nil {
		check := fail("Mend that, and run doctor again: the other checks need the policy.", "%v", err)
		check.Name = "policy"
		report.Checks = []Check{check}
		return report.withoutSecrets(secretsOf(nil, options.Store)), nil
	}
	defer func() { _ = guard.Close() }() // the audit check has reported on the store
	e, err := newExam(guard, options)
	if err != nil {
		return report, fmt.Errorf("set up the canaries: %w", err)
	}
	defer e.close()

	if report.Policy = e.policy.Source(); options.Remote {
		report.Policy = "the server's policy"
	}
	report.Checks = modeChecks(e.policy, options)
	for _, t := range trials() {
		report.Checks = append(report.Checks, options.try(t.name, func() Check { return t.run(e, ctx) }))
	}
	if slices.ContainsFunc(e.policy.WithTeams(), hasParts) {
		report.Checks = append(report.Checks, options.try(rowsCheck, func() Check { return e.rows(ctx) }))
	}
	report.Checks = append(report.Checks, agentChecks(ctx, options)...)
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}
	return report.withoutSecrets(secretsOf(e.policy, options.Store)), nil
}

// modeChecks fails a policy that observes, and names the rules that do. Most policies need no such line.
func modeChecks(p *engine.Policy, options Options) []Check {
	check := pass("These rules only record what they would do: %s.", list(p.ObservingRules()))
	if p.Observes() {
		check = fail("Run `trilock learn` and `trilock diff`, then set `mode: enforce`. The checks below try the policy as if it enforced.",
			"%s", policy.ObserveWarning)
	} else if p.ObservingRules() == nil {
		return nil
	}
	return []Check{options.try(modeCheck, func() Check { return check })}
}

func (o Options) skips(name string) bool { return slices.Contains(o.Skip, name) }

func (o Options) try(name string, run func() Check) Check {
	check := Check{Skipped: true, Detail: "Left out with --skip."}
	if !o.skips(name) {
		check = run()
	}
	check.Name = name
	return check
}
