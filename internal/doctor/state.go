package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// auditLog is the only check that writes to the real store: one event of the lowest severity.
func (e *exam) auditLog(ctx context.Context) Check {
	event := state.Event{Severity: audit.Low, Type: audit.TypeSystem, Details: "trilock doctor checked that the log is written."}
	if e.Remote {
		if err := e.guard.Raise(ctx, engine.Caller{Source: "doctor"}, event); err != nil {
			return fail("Look at the server's log and its store.", "The server didn't take a record: %v.", err)
		}
		return onServer("The server took a record. An agent's key can't verify the log.")
	}
	const fix = "Name a file that this account can write, or a postgres:// URL, with --store or TRILOCK_STORE."
	if e.Store == engine.InMemory {
		return fail(fix, "The store is in memory, and keeps nothing.")
	}
	store, err := e.guard.Store()
	if err != nil {
		return fail(fix, "The store can't be opened, so every call is denied: %v.", err)
	}
	caller := state.Actor{Caller: operation.Caller{Agent: self, Session: rand.Text(), Source: "doctor"}} // with no settings, it raises no alert
	if err := store.Event(ctx, caller, event); err != nil {
		return unsound(err, fix)
	}
	if page, err := store.Records(ctx, audit.Filter{Agent: self, Session: caller.Session, Limit: 1}); err != nil || len(page.Records) == 0 {
		return unsound(errors.Join(errors.New("a record couldn't be read back"), err), fix)
	}
	report, err := store.Verify(ctx)
	if err != nil {
		return unsound(err, fix)
	}
	return pass("A record was written and read back. The log is intact, with %s.", count(int(report.Records), "record"))
}

func unsound(err error, fix string) Check {
	if _, tampered := errors.AsType[*audit.TamperError](err); tampered {
		return fail("Keep this store as evidence, and find out who can write to it. Then restore a backup, or name a new one with --store or TRILOCK_STORE.",
			"The log was changed: %v.", err)
	}
	return fail(fix, "The log doesn't work: %v.", err)
}

// A meter is one quota: whether the policy sets it, its usual value, and limits that hold only it, at one unit.
type meter struct {
	quota.Meter
	set    bool
	usual  int
	single quota.Limits
}

func (e *exam) meters() []meter {
	q, one, dollar := e.policy.Quotas, int64(1), quota.Dollar
	meters := []meter{
		{quota.ToolCalls, q.ToolCallsPerHour != nil, 500, quota.Limits{ToolCallsPerHour: &one}},
		{quota.FileWrites, q.FileWritesPerHour != nil, 50, quota.Limits{FileWritesPerHour: &one}},
		{quota.NetworkRequests, q.NetworkRequestsPerHour != nil, 200, quota.Limits{NetworkRequestsPerHour: &one}},
		{quota.LLMCalls, q.LLMCallsPerHour != nil, 100, quota.Limits{LLMCallsPerHour: &one}},
		{quota.TokenCount, q.TokensPerHour != nil, 1_000_000, quota.Limits{TokensPerHour: &one}},
	}
	// With no models, the guard sees no cost to limit.
	if q.TotalCostUSDPerDay != nil || len(e.policy.Models) > 0 {
		meters = append(meters, meter{quota.Cost, q.TotalCostUSDPerDay != nil, 10, quota.Limits{TotalCostUSDPerDay: &dollar}})
	}
	return meters
}

// spend uses one unit of the meter.
func (m meter) spend(ctx context.Context, store *state.Store) (state.Outcome, error) {
	caller := state.Actor{Caller: operation.Caller{Agent: self + "-" + m.String()}, Settings: &state.Settings{Quotas: m.single}}
	if m.Meter == quota.ToolCalls || m.Meter == quota.FileWrites || m.Meter == quota.NetworkRequests {
		return store.Admit(ctx, state.Admission{Actor: caller, Tool: parsedTool, Verdict: state.Allow, FileWrites: 1, NetworkRequests: 1})
	}
	dollarAToken := 1_000_000 * quota.Dollar
	reservation, err := store.Reserve(ctx, state.ModelCall{
		Actor: caller, Model: self, Price: &quota.Price{Input: &dollarAToken, Output: &dollarAToken}, Estimate: quota.Tokens{Input: 1},
	})
	return reservation.Outcome, err
}

func (e *exam) quotas(ctx context.Context) Check {
	if e.Remote {
		return onServer("The server applies the quotas, and doesn't show them to an agent.")
	}
	store, err := e.twin.Store()
	if err != nil {
		return broken(err)
	}
	var unset, settings []string
	for _, m := range e.meters() {
		if !m.set {
			unset, settings = append(unset, m.String()), append(settings, fmt.Sprintf("%s: %d", m, m.usual))
			continue
		}
		for _, want := range []engine.Verdict{state.Allow, state.Deny} {
			if outcome, err := m.spend(ctx, store); err != nil {
				return broken(err)
			} else if outcome.Verdict != want {
				return fail(reportFault, "With %s at 1, a call got %s in place of %s.", m, outcome.Verdict, want)
			}
		}
	}
	if len(unset) > 0 {
		return fail("Set `quotas: {"+strings.Join(settings, ", ")+"}`, or limits that suit your agent.", "Nothing limits %s.", list(unset))
	}
	return pass("%d quotas are set. Lowered to 1 for a trial, each refused the second call.", len(e.meters()))
}
