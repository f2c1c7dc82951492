package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/policy"
)

func init() { register(newInitCommand) }

func newInitCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a commented policy, and guard your coding agents and MCP clients",
		Long: "With no command, init writes a policy to the user's config folder, where every way in finds it.\nIt never overwrites one. " +
			"On a terminal it then finds the coding agents and MCP clients, and offers to guard them.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if output == "" && isTerminal(os.Stdin) {
				return guardAll(command)
			}
			if output == "-" {
				say(command, "%s", policy.Starter)
				return nil
			}
			file, err := policy.WriteStarter(output)
			if err != nil {
				return err
			}
			say(command, "Wrote %s\n", file)
			if output != "" {
				say(command, "Use it with --policy %s\n", file)
			}
			return nil
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write to this `file` instead, or - for standard output")
	for _, host := range hosts.All {
		command.AddCommand(newInitHostCommand(host))
	}
	command.AddCommand(newInitMCPCommand())
	return command
}
