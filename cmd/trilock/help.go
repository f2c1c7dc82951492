package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// arrange lists the root's commands by what they are for.
func arrange(root *cobra.Command) {
	for _, group := range [][2]string{
		{"Start:", "demo init status doctor"},
		{"Guard an agent:", "launch hook mcp serve run chat"},
		{"Try a policy or a text:", "check test replay learn diff scan redact"},
		{"Answer and stop agents:", "approvals approve deny allow trust grants pause resume"},
		{"Take back what an agent did:", "changes undo"},
		{"Watch:", "audit usage alerts"},
		{"Administer:", "keys invite store microvm"},
	} {
		root.AddGroup(&cobra.Group{ID: group[0], Title: group[0]})
		for _, command := range root.Commands() {
			if slices.Contains(strings.Fields(group[1]), command.Name()) {
				command.GroupID = group[0]
			}
		}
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
