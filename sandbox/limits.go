package sandbox

import (
	"time"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
)

// PolicyLimits returns the Timeout and MaxOutput that the policy gives a [Command]. Zero is no limit.
func PolicyLimits(guard *trilock.Guard) (timeout time.Duration, maxOutput int64) {
	settings := (*engine.Guard)(guard).Policy().Sandbox
	return settings.Timeout, int64(settings.MaxOutputKB) << 10
}
