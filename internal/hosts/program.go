package hosts

import (
	"context"
	"os/exec"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
)

// hostCommand runs a host's own program, outside any sandbox. Neither it nor its interpreter comes from
// the current project, where a sandboxed command may have written one.
func hostCommand(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	var project []string
	here := Expand(".")
	for _, folder := range []string{here, gitindex.Top(here)} {
		if !paths.Within(Expand("~"), folder) {
			project = append(project, folder)
		}
	}
	program, err := paths.FindProgram(name, project)
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, program, args...)
	command.Env = paths.EnvironOutside(project)
	return command, nil
}
