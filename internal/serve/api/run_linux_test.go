package api_test

import (
	"strings"
	"testing"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/testenv"
	"github.com/trilock-project/trilock/sandbox"
)

func TestRunningCode(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	f := newFixture(t)
	if _, err := sandbox.Run(t.Context(), (*trilock.Guard)(f.server.Guard), sandbox.Command{Args: []string{"true"}}); err != nil {
		testenv.Missing(t, err.Error())
	}
	const request = `{"command": ["sh", "main.sh"], "stdin": "你好",
		"files": [{"path": "main.sh", "text": "cat; cp in out; touch empty"}, {"path": "in", "base64": "AP8="}, {"path": "none", "base64": ""}]}`
	refused := f.ask(f.key(state.KindAgent, "plain", ""), "/v1/run", request, 200)
	if f.expect(refused, "decision.reason", "code:run"); refused.Get("result").Exists() {
		t.Errorf("it ran: %s", refused)
	}

	coder := f.key(state.KindAgent, "coder", "coder")
	answer := f.ask(coder, "/v1/run", request, 200)
	f.expect(answer, "result.stdout", "你好")
	f.expect(answer, "result.files", `[{"path":"empty","text":""},{"path":"out","base64":"AP8="}]`)
	if last := f.calls()[0]; last.Tool != "run_code" || last.Status != "ok" || !strings.Contains(string(last.Arguments), "cp in out") {
		t.Errorf("recorded %+v", last)
	}
	f.expect(f.ask(coder, "/v1/run", `{"command": ["no-such-program"]}`, 200), "result.status", "127")
	f.expect(f.ask(coder, "/v1/run", `{"command": []}`, 400), "error", "no command")
	f.expect(f.ask(coder, "/v1/run", `{"command": ["true"], "files": [{"path": "a"}]}`, 400), "error", "either")
	f.expect(f.ask(coder, "/v1/run", `{"command": ["true"], "timeout": -1}`, 400), "error", "time-out")
}
