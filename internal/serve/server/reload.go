package server

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/trilock-project/trilock/internal/engine"
)

const pollEvery = 250 * time.Millisecond

// watchPolicy has the guard look for edits while no call comes, so that a broken one is reported at once.
func (s *Server) watchPolicy(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollEvery):
			s.Guard.Refresh(ctx)
		}
	}
}

// Options returns those with which a server's guard reports to its log and metrics.
func Options(log *slog.Logger) engine.Options {
	return engine.Options{
		OnDecision: countDecision,
		OnWait: func(call engine.Call, decision engine.Decision) {
			log.Info("a call waits for approval", "agent", call.Agent, "tool", call.Tool, "request", decision.RequestID)
		},
		OnReload: func(err error) {
			if err != nil {
				log.Error("the old policy stays in force", "error", err)
			} else {
				log.Info("policy reloaded")
			}
			metrics.GetOrCreateCounter(fmt.Sprintf(`trilock_policy_reloads_total{ok="%t"}`, err == nil)).Inc()
		},
	}
}
