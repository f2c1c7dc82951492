package mcp

import (
	"testing"

	"github.com/trilock-project/trilock/internal/engine"
)

func TestTheServerGetsTheRealValueThatWasJudged(t *testing.T) {
	r := newRig(t, "redact: {stand_ins: true}", lookup)
	conceal := must(r.guard.Concealer(engine.Caller{}))
	r.call("lookup", encode(object{"word": conceal("ada@corp.example")}))
	has(t, r.server.hear(), "ada@corp.example")
}
