package console

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/trilock-project/trilock/internal/state/audit"
)

// chainRest is how long a verification stands, as a multiple of the time that it took. So a small
// log is read whenever a page opens, and a large one costs the server half a percent at most.
const chainRest = 200

// A chainCheck is the last verification. It is kept in memory, where whoever tampers with the store can't forge it.
type chainCheck struct {
	mu   sync.Mutex
	last chainState
	took time.Duration
}

type chainState struct {
	Records int64     `json:"records"`
	Problem string    `json:"problem,omitempty"`
	Checked time.Time `json:"checked"`
	// Restarted is when this log took the place of one that had gone, if it did.
	Restarted time.Time `json:"restarted,omitzero"`
}

type verification struct {
	Again bool `json:"again"`
}

func (c *console) verifyChain(r *http.Request, _ viewer, in verification) (any, error) {
	oldest := time.Now()
	c.chain.mu.Lock()
	defer c.chain.mu.Unlock()
	if !in.Again {
		oldest = oldest.Add(-chainRest * c.chain.took)
	}
	if c.chain.last.Checked.After(oldest) {
		return c.chain.last, nil
	}
	// It runs on when the person leaves the page, so that the next visit has the answer.
	ctx, release := c.UntilShutdown(context.WithoutCancel(r.Context()))
	defer release()
	started := time.Now()
	report, err := c.Store.Verify(ctx)
	found := chainState{Records: report.Records, Checked: time.Now(), Restarted: report.Restarted}
	if tampering, ok := errors.AsType[*audit.TamperError](err); ok {
		found.Problem = tampering.Error()
	} else if err != nil {
		return nil, err
	}
	c.chain.last, c.chain.took = found, time.Since(started)
	return found, nil
}
