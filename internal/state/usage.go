package state

import (
	"context"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

// AllUsers follows an agent's name, and stands for all of its users.
const AllUsers = "/*"

// Usage is one agent's use of its quotas.
type Usage struct {
	Agent  string        `json:"agent"`
	Seen   time.Time     `json:"seen"`
	Gauges []quota.Gauge `json:"gauges"`
}

// Usage reads the meters of one agent or AGENT/USER, or of all agents for "", against the limits of each one's
// last call. What an agent's users have used together is listed as AGENT/*.
func (s *Store) Usage(ctx context.Context, name string) ([]Usage, error) {
	const sql = `SELECT name, counters FROM agents WHERE $1 = '' OR name = $1
		UNION ALL SELECT $1, counters FROM counters WHERE name = $2 ORDER BY 1`
	name = store.Name(name)
	return read(ctx, s, func(tx store.Tx) (usage []Usage, err error) {
		for row := range tx.Query(sql, name, strings.TrimPrefix(userAccount(name), temporary)) {
			var a account
			tx.Fail(a.read(row.Bytes(1)))
			seen := time.UnixMilli(a.SeenAt).UTC()
			if a.SeenAt > 0 {
				usage = append(usage, Usage{row.Text(0), seen, a.Ledger.Gauges(s.now())})
			}
			if len(a.AllUsers.Windows) > 0 {
				usage = append(usage, Usage{row.Text(0) + AllUsers, seen, a.AllUsers.Gauges(s.now())})
			}
		}
		return usage, nil
	})
}

// UsersUsage reads the meters of each AGENT/USER whose name contains a text, and who was seen in the last week.
func (s *Store) UsersUsage(ctx context.Context, text string) ([]Usage, error) {
	const sql = `SELECT name, counters FROM counters WHERE name LIKE 'user %' AND substr(name, 6) ILIKE $1 ESCAPE '\'`
	return read(ctx, s, func(tx store.Tx) (usage []Usage, err error) {
		for row := range tx.Query(sql, store.Containing(text)) {
			var a account
			tx.Fail(a.read(row.Bytes(1)))
			if a.SeenAt > 0 {
				name := strings.TrimPrefix(temporary+row.Text(0), userAccount(""))
				usage = append(usage, Usage{name, time.UnixMilli(a.SeenAt).UTC(), a.Ledger.Gauges(s.now())})
			}
		}
		return usage, nil
	})
}
