package launch

import (
	"testing"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/sandbox"
)

func TestAPromptOpensNoServer(t *testing.T) {
	for arg, want := range map[string]int{
		`model_providers.own.base_url="https://models.example/v1"`: 1,
		"explain base_url=https://models.example/v1":               0,
		"explain\nbase_url=https://models.example/v1":              0,
		"请解释base_url=https://models.example/v1":                    0,
	} {
		l := launch{needs: &hosts.Launch{}, command: sandbox.Command{Args: []string{"codex", arg}}}
		l.addEnvironment()
		if got := l.command.Extra.Hosts; len(got) != want {
			t.Errorf("%q opened %q, want %d servers", arg, got, want)
		}
	}
}
