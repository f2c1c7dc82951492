package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/serve/hook"
	"github.com/trilock-project/trilock/internal/serve/launch"
)

type hookFlags struct {
	guardFlags
	chosen hook.Flags
	home   string
	env    []string
}

func newHookCommand() *cobra.Command {
	flags := hookFlags{guardFlags: guardFlags{remembersPolicy: true}}
	var check string
	var launched bool
	block := func(command *cobra.Command, err error) error {
		return exitStatus(hook.Block(command.ErrOrStderr(), err))
	}
	command := &cobra.Command{
		Use:   "hook " + strings.Join(hosts.Names(), "|"),
		Short: "Answer one hook event of a coding agent",
		Long: "Hook reads an event on standard input and answers in the host's own protocol. Any failure blocks.\n" +
			"It ignores the TRILOCK_ variables. `trilock init HOST` installs it.",
		Example: `  trilock hook claude --check Bash '{"command": "git push -f"}'`,
		Args:    cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 || len(args) == 2 && check == "" {
				return block(command, errors.New("name one host: "+strings.Join(hosts.Names(), ", ")))
			}
			h, err := flags.hook(args[0])
			if err != nil {
				return block(command, err)
			}
			if launched {
				return exitStatus(launch.Relay(command.Context(), h.Host, command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()))
			}
			if check != "" {
				return checkHostCall(command, h, check, append(args, "{}")[1])
			}
			debug.SetGCPercent(-1) // the process is short
			debug.SetMemoryLimit(256 << 20)
			return exitStatus(h.Serve(command.Context(), command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()))
		},
	}
	command.SetFlagErrorFunc(block)
	set := command.Flags()
	set.StringVar(&flags.workspace, "workspace", "", "project `folder` (default: the one that the host names or started in)")
	flags.addShared(command)
	set.StringVar(&flags.home, "home", "", "the user's home `folder`, or \"account\" to look it up; HOME, XDG_* and TMPDIR are then ignored")
	set.StringArrayVar(&flags.env, "env", nil, "set a variable, as `NAME=value`")
	set.BoolVar(&launched, strings.TrimPrefix(launch.RelayFlag, "--"), false, "hand the event to the guard of `trilock launch`")
	set.Lookup(strings.TrimPrefix(launch.RelayFlag, "--")).Hidden = true
	set.StringVar(&check, "check", "", "explain what would be said of this `tool`, with its JSON arguments after the host's name")
	return command
}

// addShared adds the flags that `init` passes on to the hook.
func (f *hookFlags) addShared(command *cobra.Command) {
	f.addServer(command)
	set := command.Flags()
	set.StringVar(&f.policy, "policy", "", "policy `file` (default: the one in the user's config folder, else the coding preset)")
	set.StringVar(&f.store, "store", "", "`file` or postgres:// URL (default: the user's state folder)")
	set.StringVar(&f.chosen.Agent, "agent", "", "the agent's `name` in the audit log and quotas (default: the host's)")
	set.StringVar(&f.chosen.Role, "role", "", "the agent's `role` (default: the policy's)")
	set.StringVar(&f.chosen.Ask, "ask", "", "`where` questions go: host, for its prompt, or store, for trilock approve (default: by host)")
	set.BoolVar(&f.chosen.Sandbox, "sandbox", false, "run the agent's shell commands in the process sandbox")
}

func (f *hookFlags) all() hook.Flags {
	all := f.chosen
	all.Policy, all.Store, all.Server, all.KeyFile = f.policy, f.store, f.server, f.keyFile
	return all
}

func (f *hookFlags) hook(name string) (h *hook.Hook, err error) {
	if f.policy != "" {
		f.policy, _ = filepath.Abs(f.policy) // the hook may change its folder
	}
	h = &hook.Hook{Flags: f.all(), Workspace: f.workspace, WithGuard: f.withGuard}
	if h.Host, err = hosts.Find(name); err != nil {
		return nil, err
	}
	f.preset = h.Host.Preset()
	if h.Ask != "" && h.Ask != hook.AskHost && h.Ask != hook.AskStore {
		return nil, fmt.Errorf("--ask is host or store, not %q", h.Ask)
	}
	changes, err := hook.ResetEnvironment(f.home, f.env)
	if h.Sandbox && err == nil {
		err = h.UseSandbox(changes)
	}
	return h, err
}

func checkHostCall(command *cobra.Command, h *hook.Hook, tool, arguments string) error {
	text, verdict, err := h.Explain(command.Context(), tool, []byte(arguments))
	if err != nil {
		return err
	}
	say(command, "%s", text)
	return statusOf(verdict)
}
