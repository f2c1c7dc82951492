package main

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/hook"
	"github.com/trilock-project/trilock/internal/serve/hook/install"
	mcp "github.com/trilock-project/trilock/internal/serve/mcp/install"
)

// A candidate is a coding agent or an MCP client that isn't guarded yet. guard also proves that it then blocks.
type candidate struct {
	name, note string
	guard      func() error
}

// guardAll is `trilock init` on a terminal.
func guardAll(command *cobra.Command) error {
	file, err := policy.UserFile()
	if _, missing := os.Stat(file); err == nil && missing != nil {
		_, err = policy.WriteStarter(file)
	}
	if err != nil {
		return err
	}
	say(command, "Your policy is %s\n", terminal.Safe(file))
	candidates, err := findCandidates(command)
	if err != nil {
		return err
	}
	if len(candidates) == 0 {
		say(command, "Found no other coding agent or MCP client to guard.\n")
		return nil
	}
	say(command, "Not guarded yet:\n")
	for _, c := range candidates {
		say(command, "  %s\n", terminal.Safe(c.name))
	}
	if answer, err := askPerson(command, "Guard them all? [Y/n] "); err != nil || answer != "" && !isYes(answer) {
		say(command, "None was changed. `trilock init --help` shows how to guard one.\n")
		return nil
	}
	say(command, "\n")
	var outcome error
	for _, c := range candidates {
		if err := c.guard(); err != nil {
			say(command, "NOT GUARDED  %s: %s\n", terminal.Safe(c.name), terminal.SafeLines(err.Error()))
			outcome = exitStatus(1)
		} else {
			say(command, "guarded      %s: %s\n", terminal.Safe(c.name), strings.TrimSpace("a forbidden test call was blocked. "+c.note))
		}
	}
	say(command, "Restart them. `trilock status` shows what is guarded, and `trilock init NAME --undo` takes one out.\n")
	return outcome
}

func findCandidates(command *cobra.Command) (candidates []candidate, _ error) {
	ctx := command.Context()
	for _, status := range install.Statuses(ctx) {
		host := status.Host
		switch {
		case status.InForce:
			say(command, "%s is guarded.\n", host.Title)
		case status.Installed: // installing it anew would lose the person's flags
			say(command, "%s: %s\n", host.Title, terminal.SafeLines(status.Detail+" "+status.Fix))
		default:
			candidates = append(candidates, candidate{host.Title, host.SetupNote, func() error {
				return install.Job{Host: host, Out: io.Discard}.Install(ctx)
			}})
		}
	}
	program, flags, err := install.Command(install.WithUsersDefaults(hook.Flags{}))
	for _, client := range mcp.Survey() {
		job := mcp.Job{Program: program, Flags: flags, Files: []string{client.Path}, Out: io.Discard}
		note := ""
		if client.Unsupported > 0 {
			note = "Some can't be guarded as they are; `trilock init mcp` says why."
		}
		if client.Open > 0 {
			candidates = append(candidates, candidate{"the MCP servers of " + client.Name, note, func() error {
				if err := job.Prove(ctx); err != nil {
					return err
				}
				return job.Run()
			}})
		}
	}
	return candidates, err
}
