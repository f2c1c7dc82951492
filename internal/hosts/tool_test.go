package hosts

import (
	"testing"

	"github.com/trilock-project/trilock/internal/analyze"
)

func TestOnWindowsCommandsArePowerShell(t *testing.T) {
	for _, host := range []*Host{Claude, Codex, Gemini, Cursor, Copilot, OpenCode, Qwen, OpenClaw} {
		tool, _ := host.Tool(host.ShellTool())
		for _, system := range []string{"windows", "linux"} {
			want := analyze.Shell
			if system == "windows" && host != Claude {
				want = analyze.PowerShell
			}
			if got := host.onSystem(system, tool).Declaration().Arguments["command"]; got != want {
				t.Errorf("%s on %s: got %s", host.Name, system, got)
			}
		}
	}
}
