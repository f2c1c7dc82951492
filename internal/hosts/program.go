package hosts

import (
	"context"
	"os/exec"

	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

// hostCommand runs a host's own program, outside any sandbox. Neither it nor its interpreter comes from
// the current project, where a sandboxed command may have written one.
func hostCommand(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	var project []inside.Mount
	here := Expand(".")
	for _, folder := range []string{here, gitindex.Top(here)} {
		if !paths.Within(Expand("~"), folder) {
			project = append(project, inside.Mount{Access: inside.Writable, Source: folder})
		}
	}
	program, err := isolate.LookPath(name, project)
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(ctx, program, args...)
	command.Env = isolate.Environ(project)
	return command, nil
}
