package main

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/serve/keeper"
	"github.com/trilock-project/trilock/sandbox"
)

// runFlags are those of `run` and `launch`.
type runFlags struct {
	guardFlags
	command sandbox.Command
	ask     string
	verbose bool
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	var request keeper.Request
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command in a sandbox that enforces the policy's files and network",
		Long: "Run a command in a sandbox that enforces the policy's files and network.\n\n" +
			"The exit status is the command's, 124 after a time-out, and 125 if it is refused or the sandbox can't start.",
		Example: "  trilock run -- go test ./...\n  trilock run --network allowlist -- npm install\n" +
			"  trilock run --publish 3000 --reach 5432 -- npm run dev\n  trilock run --ephemeral -- ./unknown-script.sh",
		RunE: func(command *cobra.Command, args []string) error {
			if request.Socket != "" {
				return flags.runInSession(command, request)
			}
			// A coding agent that had an empty home folder would also have no hook.
			if host, err := hosts.Find(filepath.Base(append(args, "")[0])); err == nil && host.Launch != nil {
				return flags.launch(command, host, args)
			}
			return flags.run(args, engine.Options{Undo: true}, func(guard *engine.Guard) (sandbox.Result, error) {
				return sandbox.Run(command.Context(), (*trilock.Guard)(guard), flags.command)
			})
		},
	}
	flags.addShared(command)
	set, run := command.Flags(), &flags.command
	set.SetInterspersed(false)
	request.AddFlags(set)
	set.StringVar((*string)(&run.Tier), "tier", "",
		"host, process, container or microvm (default: the policy's, else process on Linux and container elsewhere)")
	set.Int64Var(&run.MaxOutput, "max-output", 0, "pass on only this many `bytes` of each output stream")
	set.BoolVar(&run.Ephemeral, "ephemeral", false, "keep all writes in memory, and forget them at the end")
	set.StringVar((*string)(&flags.preset), "preset", "", "`preset` that a policy without extends starts from: default, coding or strict")
	set.StringVar(&run.Caller.Session, "session", "", "`id` of the session that the command is recorded under")
	return command
}

func (f *runFlags) addShared(command *cobra.Command) {
	f.addAll(command)
	f.addServer(command)
	set, run := command.Flags(), &f.command
	set.StringVar((*string)(&run.Network), "network", "", "none, allowlist or open (default: the policy's)")
	set.IntSliceVar(&run.Publish, "publish", nil, "let this machine reach a server inside on this `port`; repeats")
	set.IntSliceVar(&run.Reach, "reach", nil, "let the sandbox reach this machine's server on this `port`; repeats")
	set.DurationVar(&run.Timeout, "timeout", 0, "kill the command after this long, such as 30s")
	set.StringVar(&run.Caller.Agent, "agent", "", "`name` under which the command is recorded and counted")
	set.StringVar(&run.Caller.Role, "role", "", "the agent's `role` (default: the policy's)")
	set.BoolVarP(&f.verbose, "verbose", "v", false, "say which tier and limits held, and which secret files were hidden")
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return cannotStart(fmt.Errorf("%w; see `%s --help`", err, command.CommandPath()))
	})
}

// run gives the command this process's streams and signals, has start run it, and reports on it.
func (f *runFlags) run(args []string, options engine.Options, start func(*engine.Guard) (sandbox.Result, error)) error {
	debug.SetGCPercent(400) // the first collection would fall in the search of the workspace
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, isolate.Forwarded()...)
	run := &f.command
	run.Args, run.Signals, run.Stdin, run.Stdout, run.Stderr = args, signals, os.Stdin, os.Stdout, os.Stderr
	run.Dir, _ = os.Getwd() // without one, the workspace
	var result sandbox.Result
	options.OpensStore = true
	err := f.withGuard(options, func(guard *engine.Guard) (err error) {
		result, err = start(guard)
		return err
	})
	if err != nil {
		return cannotStart(err)
	}
	if f.verbose {
		fmt.Fprint(os.Stderr, result.Summary())
	}
	fmt.Fprint(os.Stderr, result.Report())
	if result.Status != 0 && result.Repository != "" && f.workspace == "" {
		fmt.Fprintf(os.Stderr, "trilock: The command saw only this folder of its repository. For all of it, add --workspace %q\n", result.Repository)
	}
	return exitStatus(result.Status)
}

func (f *runFlags) runInSession(command *cobra.Command, request keeper.Request) error {
	open := func() (*engine.Guard, error) { return f.newGuard(engine.Options{}) }
	status, err := keeper.Run(command.Context(), request, f.command.Caller, open)
	if err != nil {
		return cannotStart(err)
	}
	return exitStatus(status)
}

func cannotStart(err error) error {
	fmt.Fprintln(os.Stderr, "trilock:", terminal.SafeLines(err.Error()))
	return exitStatus(sandbox.StatusCannotStart)
}
