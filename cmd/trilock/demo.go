package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/demo"
)

func newDemoCommand() *cobra.Command {
	var options demo.Options
	var live bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Watch an agent meet the guard; needs no key, network or set-up",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if live {
				if !isTerminal(os.Stdin) {
					return errors.New("--live needs a terminal")
				}
				options.Approver = trilock.TerminalApprover
			}
			ctx, stop := untilInterrupted(command)
			defer stop()
			return demo.Run(ctx, command.OutOrStdout(), options)
		},
	}
	addEndpointFlags(command, &options.Endpoint)
	command.Flags().BoolVar(&live, "live", false, "answer the approvals yourself")
	return command
}
