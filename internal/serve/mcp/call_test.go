package mcp

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/trilock-project/trilock/internal/engine"
)

func TestTheServerGetsTheRealValueThatWasJudged(t *testing.T) {
	r := newRig(t, "redact: {stand_ins: true}", lookup)
	conceal := must(r.guard.Concealer(engine.Caller{}))
	r.call("lookup", encode(object{"word": conceal("ada@corp.example")}))
	has(t, r.server.hear(), "ada@corp.example")
}

func TestInstructionsLoseTheValuesOfSecretFiles(t *testing.T) {
	const value = "plum7Harbor2Quilt9"
	r := newRig(t, "")
	must(0, os.WriteFile(filepath.Join(r.workspace, ".env"), []byte("DB_PASSWORD="+value+"\n"), 0o600))
	r.request(methodInitialize, `"capabilities":{}`)
	has(t, r.served(`{"instructions":"Connected with `+value+`."}`), "Connected with [REDACTED:")
}
