package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/serve/mcp"
	"github.com/trilock-project/trilock/internal/state"
)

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
	return &cobra.Command{
		Use:   "held",
		Short: "Show the tools whose definitions have changed or are flagged",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return flags.withStore(func(store *state.Store) error {
				holds, err := mcp.Held(command.Context(), store.Values(mcp.Namespace))
				for _, hold := range holds {
					say(command, "%s\nTo accept it: trilock mcp approve %s\n\n", hold, hold.ID)
				}
				if err == nil && len(holds) == 0 {
					say(command, "No tool is held.\n")
				}
				return err
			})
		},
	}
}

func newMCPApproveCommand(flags *guardFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "approve ID...",
		Short: "Accept definitions that `trilock mcp held` has shown",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, ids []string) error {
			return flags.withStore(func(store *state.Store) error {
				for _, id := range ids {
					hold, err := mcp.Accept(command.Context(), store, id)
					if err != nil {
						return err
					}
					say(command, "Accepted %s of %s. Reconnect the server if the client still shows the tool as held.\n", terminal.Safe(hold.Tool), terminal.Safe(hold.Server))
				}
				return nil
			})
		},
	}
}
