package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/sandbox"
)

func init() { register(newRunCommand) }

func newRunCommand() *cobra.Command {
	var flags guardFlags
	var verbose bool
	run := sandbox.Command{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command in a sandbox that enforces the policy's files and network",
		Long: "Run a command in a sandbox that enforces the policy's files and network.\n\n" +
			"The exit status is the command's, 124 after a time-out, and 125 if it is refused or the sandbox can't start.",
		Example: "  trilock run -- go test ./...\n  trilock run --network allowlist -- npm install\n  trilock run --ephemeral -- ./unknown-script.sh",
		RunE: func(command *cobra.Command, args []string) error {
			debug.SetGCPercent(400) // the first collection would fall in the search of the workspace
			signals := make(chan os.Signal, 8)
			signal.Notify(signals, isolate.Forwarded()...)
			run.Args, run.Signals = args, signals
			run.Dir, _ = os.Getwd() // without one, the workspace
			var result sandbox.Result
			if err := flags.withGuard(engine.Options{Undo: true}, func(guard *engine.Guard) (err error) {
				result, err = sandbox.Run(command.Context(), (*trilock.Guard)(guard), run)
				return err
			}); err != nil {
				return cannotStart(err)
			}
			if verbose {
				fmt.Fprint(os.Stderr, result.Summary())
			}
			fmt.Fprint(os.Stderr, result.Report())
			if result.Status != 0 && result.Repository != "" && flags.workspace == "" {
				fmt.Fprintf(os.Stderr, "trilock: The command saw only this folder of its repository. For all of it, add --workspace %q\n", result.Repository)
			}
			return exitStatus(result.Status)
		},
	}
	flags.addAll(command)
	flags.addServer(command)
	options := command.Flags()
	options.SetInterspersed(false)
	options.StringVar((*string)(&run.Tier), "tier", "", "host, process, container or microvm (default: the policy's, else process on Linux and container elsewhere)")
	options.StringVar((*string)(&run.Network), "network", "", "none, allowlist or open (default: the policy's, else none)")
	options.IntSliceVar(&run.Publish, "publish", nil, "let this machine reach the command's server on this `port`; repeats")
	options.IntSliceVar(&run.Reach, "reach", nil, "let the command reach this machine's server on this `port`; repeats")
	options.DurationVar(&run.Timeout, "timeout", 0, "kill the command after this long, such as 30s")
	options.Int64Var(&run.MaxOutput, "max-output", 0, "pass on only this many `bytes` of each output stream")
	options.BoolVar(&run.Ephemeral, "ephemeral", false, "keep all writes in memory, and forget them at the end")
	options.StringVar(&run.Caller.Agent, "agent", "", "`name` under which the command is recorded and counted")
	options.StringVar(&run.Caller.Role, "role", "", "the agent's `role` (default: the policy's)")
	options.StringVar((*string)(&flags.preset), "preset", "", "`preset` that a policy without extends starts from: default, coding or strict")
	options.StringVar(&run.Caller.Session, "session", "", "`id` of the session that the command is recorded under")
	options.BoolVarP(&verbose, "verbose", "v", false, "say which tier and limits held, and which secret files were hidden")
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return cannotStart(fmt.Errorf("%w; see `trilock run --help`", err))
	})
	return command
}

func cannotStart(err error) error {
	fmt.Fprintln(os.Stderr, "trilock:", terminal.SafeLines(err.Error()))
	return exitStatus(sandbox.StatusCannotStart)
}
