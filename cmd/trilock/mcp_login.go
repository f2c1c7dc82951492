package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/serve/mcp"
	"github.com/trilock-project/trilock/internal/state"
)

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
				if err == nil {
					say(command, "Signed in. Each `trilock mcp --url` for this server now uses it.\n")
				}
				return err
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
	return &cobra.Command{
		Use:   "logout URL",
		Short: "Forget the sign-in to a remote server",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return flags.withStore(func(store *state.Store) error { return mcp.Logout(command.Context(), store, args[0]) })
		},
	}
}
