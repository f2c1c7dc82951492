package main

import (
	"cmp"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/state"
)

func newUsageCommand() *cobra.Command {
	var asJSON bool
	command := storeCommand(&cobra.Command{
		Use:   "usage [AGENT[/USER]]",
		Short: "Show how much of its quotas each agent has used",
		Args:  cobra.MaximumNArgs(1),
	}, func(command *cobra.Command, store *state.Store, args []string) error {
		agents, err := store.Usage(command.Context(), cmp.Or(args...))
		switch {
		case err != nil:
			return err
		case asJSON:
			return sayJSONLines(command, agents)
		case len(agents) == 0:
			say(command, "No use has been recorded.\n")
		}
		for _, usage := range agents {
			say(command, "%s, last seen %s\n", terminal.Safe(usage.Agent), localTime(usage.Seen))
			for _, gauge := range usage.Gauges {
				say(command, "  %-26s %s  %s of %s\n", gauge.Name, usageBar(gauge.Share), gauge.Used, cmp.Or(gauge.Limit, "no limit"))
			}
		}
		return sayPauses(command, store)
	})
	command.Flags().BoolVar(&asJSON, "json", false, "write JSON Lines")
	return command
}

func usageBar(share float64) string {
	const width = 20
	full := int(math.Ceil(min(share, 1) * width))
	return strings.Repeat("█", full) + strings.Repeat("░", width-full)
}
