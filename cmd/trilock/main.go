// Command trilock is a security and permission layer for AI agents.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
)

// version is set by release builds.
var version string

// An exitStatus, returned by a command, ends the process with that status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	groups := allCommands()
	// These two run at every tool call, so they don't pay for setting up the other commands.
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case "hook":
			groups = []group{{"", commands{newHookCommand}}}
		case "run":
			groups = []group{{"", commands{newRunCommand}}}
		}
	}
	err := newRootCommand(groups).Execute()
	if lost := lostOutput.Load(); lost != nil && err == nil {
		err = *lost
	}
	if status := exitStatus(0); errors.As(err, &status) {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "trilock:", terminal.SafeLines(err.Error()))
		os.Exit(1)
	}
}

func newRootCommand(groups []group) *cobra.Command {
	root := &cobra.Command{
		Use:           "trilock",
		Short:         "A model decides what it wants to do. Trilock decides what it may do.",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	for _, group := range groups {
		if group.title != "" {
			root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		}
		for _, newCommand := range group.commands {
			command := newCommand()
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	explainArguments(root)
	return root
}

// buildVersion names the release and, where Go has stamped it, the commit.
func buildVersion() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return version
	}
	name := cmp.Or(version, info.Main.Version)
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			name += fmt.Sprintf(", commit %.12s", setting.Value)
		case setting.Key == "vcs.modified" && setting.Value == "true":
			name += " with changes"
		}
	}
	return name
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { say(command, "trilock version %s\n", buildVersion()) },
	}
}
