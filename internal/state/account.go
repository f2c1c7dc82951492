package state

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

// An account is one row of counters: those of an agent, of one of its users, or of one key of a limit.
// Its times are Unix milliseconds.
type account struct {
	SeenAt int64 `json:"seen_at,omitzero"`
	// LimitedAt is when a limit last refused a call.
	LimitedAt int64 `json:"limited_at,omitzero"`
	// AskingUntil is when the last of its requests must have closed, which spares most calls a query.
	AskingUntil int64           `json:"asking_until,omitzero"`
	Ledger      quota.Ledger    `json:"ledger,omitzero"`
	History     monitor.History `json:"history,omitzero"`
	// AllUsers counts what an agent's users use together.
	AllUsers quota.Ledger `json:"all_users,omitzero"`
}

func (a *account) read(row []byte) error {
	if !bytes.HasPrefix(row, []byte("{")) {
		return a.readSchema1(row)
	}
	return json.Unmarshal(row, a)
}

const (
	// temporary starts the name of an account that is deleted once it is idle. No agent's name holds it.
	temporary = "\x00"
	// idleTime is how long such an account outlasts its last use, for the sake of the monitor's history.
	idleTime = 7 * 24 * time.Hour
)

// expires is rounded up to a day, so that its index seldom changes.
func (a *account) expires() int64 {
	const day = 24 * 60 * 60 * 1000
	return (max(a.SeenAt+idleTime.Milliseconds(), a.AskingUntil, a.Ledger.EmptyAt())/day + 1) * day
}

// subject names whose calls these are, in pauses and in the list of use: AGENT, or AGENT/USER.
func (c Actor) subject() string {
	if c.UserID() == "" {
		return store.Name(c.Agent)
	}
	user := c.UserID()
	if strings.ContainsAny(user, "%/*") {
		user = url.PathEscape(user)
	}
	return store.Name(c.Agent + "/" + user)
}

func userAccount(subject string) string { return temporary + "user " + subject }

// accounts names the agent's account, and then the user's if there is one.
func (c Actor) accounts() []string {
	if c.UserID() == "" {
		return []string{c.subject()}
	}
	return []string{store.Name(c.Agent), userAccount(c.subject())}
}

func (s *Store) tallyAccount(t quota.Tally) string {
	return temporary + "limit " + hex.EncodeToString(store.MAC(s.callKey, "limit", t.Team, t.Name, t.Key)[:16])
}

// own returns the account of an actor's user, or of its agent where it has no user.
func (b *batch) own(c Actor) *account {
	names := c.accounts()
	return b.account(names[len(names)-1])
}

// seen notes that an actor is active under its limits, and returns its own account.
func (b *batch) seen(c Actor) *account {
	agent, own, settings := b.account(store.Name(c.Agent)), b.own(c), c.settings()
	if agent.SeenAt == 0 {
		b.announceRestart(c)
	}
	agent.SeenAt, agent.Ledger.Limits = b.now.UnixMilli(), settings.agentQuotas().ByMeter()
	if own != agent {
		own.SeenAt, own.Ledger.Limits = b.now.UnixMilli(), settings.userQuotas().ByMeter()
		agent.AllUsers.Limits = settings.TotalQuotas.ByMeter()
	}
	return own
}

// agentQuotas hold for the calls that have no user. Their cost is one total with that of all users.
func (s *Settings) agentQuotas() quota.Limits {
	limits := s.Quotas
	limits.TotalCostUSDPerDay = cmp.Or(s.TotalQuotas.TotalCostUSDPerDay, limits.TotalCostUSDPerDay)
	return limits
}

// userQuotas hold for each user. Where the quota for cost is the agent's total too, no user can take it all.
func (s *Settings) userQuotas() quota.Limits {
	limits := s.Quotas
	if limits.TotalCostUSDPerDay != nil && s.TotalQuotas.TotalCostUSDPerDay == nil {
		limits.TotalCostUSDPerDay = new(*limits.TotalCostUSDPerDay / 2)
	}
	return limits
}

// demands returns what some amounts ask of an actor's quotas.
func (b *batch) demands(c Actor, amounts quota.Amounts) quota.Demands {
	agent, settings := b.account(store.Name(c.Agent)), c.settings()
	if c.UserID() == "" {
		return agent.Ledger.Demands(settings.agentQuotas(), amounts)
	}
	shared := append(agent.AllUsers.Demands(settings.TotalQuotas, amounts),
		agent.Ledger.Demands(settings.agentQuotas(), quota.Amounts{quota.Cost: amounts[quota.Cost]})...)
	return slices.Concat(
		b.own(c).Ledger.Demands(settings.userQuotas(), amounts).Noting("That is for this user."),
		shared.Noting("That is for all of the agent's users together."))
}

// callDemands returns what a call of a tool asks of an actor's quotas, and of the tool's rate.
func (b *batch) callDemands(c Actor, tool string, use quota.Use) quota.Demands {
	return append(b.demands(c, use.Amounts()), b.own(c).Ledger.RateDemands(tool, use.Rate)...)
}

// release ends what is held for one of an actor's calls.
func (b *batch) release(c Actor, callID string) {
	for _, name := range c.accounts() {
		b.account(name).Ledger.Release(callID)
		b.account(name).AllUsers.Release(callID)
	}
}
