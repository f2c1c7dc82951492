package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// A group is the top-level commands that serve one purpose. Those with no title come last in the help.
type group struct {
	title    string
	commands commands
}

type commands = []func() *cobra.Command

func allCommands() []group {
	return []group{
		{"Start:", commands{newDemoCommand, newInitCommand, newStatusCommand, newDoctorCommand}},
		{"Guard an agent:", commands{
			newLaunchCommand, newHookCommand, newMCPCommand, newServeCommand, newRunCommand, newChatCommand,
		}},
		{"Try a policy or a text:", commands{
			newCheckCommand, newTestCommand, newReplayCommand, newLearnCommand, newDiffCommand, newScanCommand, newRedactCommand,
		}},
		{"Answer and stop agents:", commands{
			newApprovalsCommand, newApproveCommand, newDenyCommand, newAllowCommand, newTrustCommand, newGrantsCommand,
			newPauseCommand, newResumeCommand,
		}},
		{"Take back what an agent did:", commands{newChangesCommand, newUndoCommand}},
		{"Watch:", commands{newAuditCommand, newUsageCommand, newAlertsCommand}},
		{"Administer:", commands{newKeysCommand, newInviteCommand, newStoreCommand, newMicroVMCommand}},
		{"", commands{newVersionCommand}},
	}
}

// explainArguments makes a wrong number of arguments, or a misspelt subcommand, an error that says what to type.
func explainArguments(command *cobra.Command) {
	for _, child := range command.Commands() {
		explainArguments(child)
	}
	if !command.HasParent() {
		return
	}
	if !command.Runnable() { // cobra would answer any word with the help and a status of 0
		command.Args, command.RunE = cobra.NoArgs, func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	validate := command.Args
	if validate == nil {
		return
	}
	command.Args = func(command *cobra.Command, args []string) error {
		err := validate(command, args)
		if err == nil {
			return nil
		}
		if !command.HasSubCommands() {
			return fmt.Errorf("%w\nusage: %s", err, command.UseLine())
		}
		var names []string
		for _, child := range command.Commands() {
			names = append(names, child.Name())
		}
		return fmt.Errorf("%w: use %s", err, strings.Join(names, ", "))
	}
}
