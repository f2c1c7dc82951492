package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/mcp"
	"github.com/trilock-project/trilock/internal/state"
)

type mcpFlags struct {
	guardFlags
	target mcp.Target
	proxy  mcp.Proxy
}

func newMCPCommand() *cobra.Command {
	flags := &mcpFlags{guardFlags: guardFlags{preset: policy.Coding, remembersPolicy: true}}
	command := &cobra.Command{
		Use:   "mcp [flags] -- SERVER_COMMAND [ARG...]",
		Short: "Guard an MCP server",
		Long: "Stands between an MCP client and a server: judges every call, asks the person through the client,\n" +
			"and redacts and scans what comes back. `trilock init mcp` writes it into the clients' settings.",
		Example: "  trilock mcp -- npx -y @modelcontextprotocol/server-filesystem .\n  trilock mcp --url https://example.com/mcp --header-env Authorization=MCP_AUTH",
		Args:    cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a client that leaves must not kill the proxy before its server
			return flags.withProxy(command, args, flags.proxy.Run)
		},
	}
	flags.addAll(command)
	flags.addServer(command)
	flags.addTarget(command)
	set := command.Flags()
	set.StringVar(&flags.target.Listen, "listen", "", "with --url, serve Streamable HTTP on this loopback `address` in place of stdio")
	set.StringVar(&flags.proxy.Name, "name", "", "the `name` under which the server's tools are pinned (default: its command or URL)")
	set.BoolVar(&flags.proxy.Unpinned, "no-pin", false, "don't hold tools whose definitions change")
	set.StringVar(&flags.proxy.Caller.Agent, "agent", "", "the agent's `name` in the audit log and quotas")
	set.StringVar(&flags.proxy.Caller.Role, "role", "", "the agent's `role` (default: the policy's)")
	set.StringVar(&flags.proxy.Caller.Session, "session", "", "share data flow with the agent's other proxies that have this `id`")
	set.DurationVar(&flags.proxy.Wait, "wait", 0, "how long a call waits for the answer to a stored approval request")
	set.DurationVar(&flags.proxy.Timeout, "timeout", time.Hour, "how long the server may take over one request; 0 is no limit")
	command.AddCommand(newMCPToolsCommand(flags), newMCPHeldCommand(&flags.guardFlags), newMCPApproveCommand(&flags.guardFlags))
	command.AddCommand(newMCPLoginCommand(&flags.guardFlags), newMCPLogoutCommand(&flags.guardFlags))
	return command
}

func (f *mcpFlags) addTarget(command *cobra.Command) {
	set := command.Flags()
	set.SetInterspersed(false)
	set.StringVar(&f.target.URL, "url", "", "the `URL` of a Streamable HTTP server, in place of a command")
	set.StringArrayVar(&f.target.HeaderEnv, "header-env", nil, "send a header whose value is in a variable, as `Header-Name=VARIABLE`")
	set.StringVar(&f.target.Tier, "tier", "", "run the server in this sandbox `tier`: host, process, container or microvm")
	set.StringVar(&f.target.Network, "network", "", "with --tier, the network `mode`: none, allowlist or open (default: the policy's, else none)")
	set.StringArrayVar(&f.target.Env, "env", nil, "with --tier, pass in the variable with this `name`")
}

// withProxy runs use once f.proxy is ready for the server that the flags and args name.
func (f *mcpFlags) withProxy(command *cobra.Command, args []string, use func(context.Context, mcp.Target) error) error {
	f.target.Args = args
	if err := f.target.Validate(); err != nil {
		return err
	}
	ctx, stop := untilInterrupted(command)
	defer stop()
	return f.withGuard(engine.Options{Workspace: f.proxy.Aim(f.target, f.workspace), Undo: true}, func(guard *engine.Guard) error {
		f.proxy.Guard = guard
		return use(ctx, f.target)
	})
}

func newMCPToolsCommand(flags *mcpFlags) *cobra.Command {
	command := &cobra.Command{
		Use:     "tools [flags] -- SERVER_COMMAND [ARG...]",
		Short:   "Show how a server's tools are understood, as a policy to start from",
		Example: "  trilock mcp tools -- npx -y @modelcontextprotocol/server-filesystem . > policy.yaml",
		RunE: func(command *cobra.Command, args []string) error {
			flags.proxy.Timeout = 2 * time.Minute
			return flags.withProxy(command, args, func(ctx context.Context, target mcp.Target) error {
				server, err := target.Server(flags.proxy.Guard, flags.proxy.Caller)
				if err != nil {
					return err
				}
				text, err := flags.proxy.Describe(ctx, server)
				say(command, "%s", text)
				return err
			})
		},
	}
	flags.addTarget(command)
	command.Flags().StringVar(&flags.proxy.Listed, "gateway", "", "name the tools as the gateway does for the server with this `name`")
	return command
}

func newMCPHeldCommand(flags *guardFlags) *cobra.Command {
	command := &cobra.Command{Use: "held", Short: "Show the tools whose definitions have changed or are flagged", Args: cobra.NoArgs}
	return flags.onStore(command, func(command *cobra.Command, store *state.Store, _ []string) error {
		holds, err := mcp.Held(command.Context(), store.Values(mcp.Namespace))
		if len(holds) == 0 {
			return sayIfDone(command, err, "No tool is held.\n")
		}
		for _, hold := range holds {
			say(command, "%s\nTo accept it: trilock mcp approve %s\n\n", hold, hold.ID)
		}
		return nil
	})
}

func newMCPApproveCommand(flags *guardFlags) *cobra.Command {
	return flags.onStore(&cobra.Command{
		Use:   "approve ID...",
		Short: "Accept definitions that `trilock mcp held` has shown",
		Args:  cobra.MinimumNArgs(1),
	}, func(command *cobra.Command, store *state.Store, ids []string) error {
		for _, id := range ids {
			hold, err := mcp.Accept(command.Context(), store, id)
			if err != nil {
				return err
			}
			say(command, "Accepted %s of %s. Reconnect the server if the client still shows the tool as held.\n",
				terminal.Safe(hold.Tool), terminal.Safe(hold.Server))
		}
		return nil
	})
}

func newMCPLoginCommand(flags *guardFlags) *cobra.Command {
	var login mcp.Login
	var secretEnv string
	command := &cobra.Command{
		Use:   "login URL",
		Short: "Sign in to a remote server that needs OAuth",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			login.URL, login.ClientSecret = args[0], os.Getenv(secretEnv)
			if secretEnv != "" && login.ClientSecret == "" {
				return errors.New("--client-secret-env takes the name of a variable that is set")
			}
			login.Show = func(address string) {
				say(command, "Open this address in a browser on this machine:\n\n%s\n\n", terminal.Safe(address))
			}
			ctx, stop := untilInterrupted(command)
			defer stop()
			return flags.withStore(func(store *state.Store) error {
				err := login.Run(ctx, store)
				return sayIfDone(command, err, "Signed in. Each `trilock mcp --url` for this server now uses it.\n")
			})
		},
	}
	set := command.Flags()
	set.StringVar(&login.ClientID, "client-id", "", "the `id` of a client that you registered, where Trilock can't register itself")
	set.StringVar(&secretEnv, "client-secret-env", "", "the environment `variable` that holds that client's secret")
	set.IntVar(&login.Port, "port", 0, "the `port` of the redirect address http://127.0.0.1:PORT/callback (default: a free one)")
	return command
}

func newMCPLogoutCommand(flags *guardFlags) *cobra.Command {
	command := &cobra.Command{Use: "logout URL", Short: "Forget the sign-in to a remote server", Args: cobra.ExactArgs(1)}
	return flags.onStore(command, func(command *cobra.Command, store *state.Store, args []string) error {
		return mcp.Logout(command.Context(), store, args[0])
	})
}
