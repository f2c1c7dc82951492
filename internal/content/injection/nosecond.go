//go:build trilock_nomodel

package injection

import "github.com/trilock-project/trilock/internal/content/injection/transformer"

// In this build the first stage decides alone.
var secondStage func() *transformer.Model
