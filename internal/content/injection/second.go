//go:build !trilock_nomodel

package injection

import "github.com/trilock-project/trilock/internal/content/injection/transformer"

var secondStage = transformer.Embedded
