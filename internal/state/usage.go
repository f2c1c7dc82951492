package state

import (
	"context"
	"time"

	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
)

// Usage is one agent's use of its quotas.
type Usage struct {
	Agent  string        `json:"agent"`
	Seen   time.Time     `json:"seen"`
	Gauges []quota.Gauge `json:"gauges"`
}

// Usage reads the meters of one agent, or of all for "", against the limits of each one's last call.
func (s *Store) Usage(ctx context.Context, name string) ([]Usage, error) {
	return read(ctx, s, func(tx store.Tx) (usage []Usage, err error) {
		for row := range tx.Query("SELECT name, counters FROM agents WHERE $1 = '' OR name = $1 ORDER BY name", store.Name(name)) {
			var a account
			tx.Fail(a.read(row.Bytes(1)))
			if a.SeenAt > 0 {
				usage = append(usage, Usage{row.Text(0), time.UnixMilli(a.SeenAt).UTC(), a.Ledger.Gauges(s.now())})
			}
		}
		return usage, nil
	})
}
