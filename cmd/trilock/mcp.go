package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/mcp"
)

func init() { register(newMCPCommand) }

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
