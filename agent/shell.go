package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/sandbox"
)

const (
	shellTimeout = 30 * time.Second
	shellOutput  = 64 << 10
)

// Shell returns shell, which a person confirms. Whatever the verdict, the command runs in the
// policy's sandbox, for 30 seconds unless the policy says otherwise. If notify isn't nil, it gets
// what the person should know about a run, such as new files that run later.
func Shell(guard *trilock.Guard, notify func(report string)) Tool {
	return Tool{
		Name:        "shell",
		Description: "Run a POSIX shell command in a sandbox, in the project's folder. Nothing keeps running after it, and it has no input.",
		Parameters:  []byte(`{"type":"object","properties":{"command":{"type":"string","description":"The command line"}},"required":["command"]}`),
		Level:       "confirm",
		Arguments:   map[string]string{"command": "shell"},
		Run: Typed(func(ctx context.Context, arguments shellArguments) (string, error) {
			timeout, maxOutput := sandbox.PolicyLimits(guard)
			var output strings.Builder
			result, err := sandbox.Run(ctx, guard, sandbox.Command{
				Args: []string{"sh", "-c", "--", arguments.Command}, Stdout: &output, Stderr: &output, Caller: trilock.CallerFrom(ctx),
				Timeout:   cmp.Or(timeout, shellTimeout),
				MaxOutput: min(cmp.Or(maxOutput, shellOutput), maxResult),
			})
			if report := result.Report(); report != "" && notify != nil {
				notify(report)
			}
			if err != nil {
				return "", err
			}
			return describeRun(output.String(), result), nil
		}),
	}
}

type shellArguments struct {
	Command string `json:"command"`
}

// describeRun leaves out how to change the policy, which is for the person.
func describeRun(output string, result sandbox.Result) string {
	lines := append([]string{strings.ToValidUTF8(strings.TrimSuffix(output, "\n"), "\uFFFD")}, result.Notes...)
	for _, blocked := range result.Blocked {
		lines = append(lines, fmt.Sprintf("Connection to %s: %s", blocked.Host, blocked.Message()))
	}
	if !result.TimedOut {
		lines = append(lines, fmt.Sprintf("Exit status %d.", result.Status))
	}
	return strings.TrimPrefix(strings.Join(lines, "\n"), "\n")
}
