package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/api"
	"github.com/trilock-project/trilock/internal/serve/console"
	"github.com/trilock-project/trilock/internal/serve/gateway"
	"github.com/trilock-project/trilock/internal/serve/mcp"
	"github.com/trilock-project/trilock/internal/serve/server"
)

func newServeCommand() *cobra.Command {
	flags := guardFlags{remembersPolicy: true}
	var config server.Config
	var address string
	var level slog.Level
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the decision API, the model and MCP gateways, and the console",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config.Log = slog.New(slog.NewJSONHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
			ctx, stop := untilInterrupted(command)
			defer stop()
			return flags.withGuard(server.Options(config.Log), func(guard *engine.Guard) error {
				s, err := server.New(guard, config)
				if err != nil {
					return err
				}
				listener, err := net.Listen("tcp", address)
				if err != nil {
					return fmt.Errorf("%w; give --listen a host and a free port, such as 127.0.0.1:8788", err)
				}
				api.Mount(s)
				gateway.Mount(s)
				mcp.Mount(s)
				console.Mount(s)
				if err := console.Welcome(ctx, s, listener, command.OutOrStdout()); err != nil {
					return errors.Join(err, listener.Close())
				}
				return s.Serve(ctx, listener)
			})
		},
	}
	flags.addAll(command)
	command.Flags().StringVar(&address, "listen", "127.0.0.1:8787", "the `address` to listen on")
	command.Flags().StringSliceVar(&config.Hosts, "host", nil, "a `name` by which clients reach the server, beside localhost and IP addresses")
	command.Flags().StringVar(&config.CertFile, "tls-cert", "", "serve HTTPS with this certificate `file`")
	command.Flags().StringVar(&config.KeyFile, "tls-key", "", "the certificate's private key `file`")
	command.Flags().TextVar(&level, "log-level", slog.LevelInfo, "the least `level` to log: debug (every request), info, warn or error")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return command
}
