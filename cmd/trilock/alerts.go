package main

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/alert"
)

func newAlertsCommand() *cobra.Command {
	command := listing[alert.Backlog]{
		fetch: func(command *cobra.Command, store *state.Store, _ []string) ([]alert.Backlog, error) {
			return store.Backlogs(command.Context())
		},
		columns: "CHANNEL\tWAITING\tNEXT ATTEMPT\tLAST PROBLEM",
		row: func(b alert.Backlog) []string {
			return []string{b.Channel, strconv.FormatInt(b.Alerts, 10), "in " + max(time.Until(b.Due), 0).Round(time.Second).String(), b.Problem}
		},
		empty: "No alert is waiting for delivery.",
	}.command(&cobra.Command{Use: "alerts", Short: "List undelivered alerts, deliver them, or send a test", Args: cobra.NoArgs})
	command.AddCommand(newAlertsTestCommand(), newAlertsDeliverCommand())
	return command
}

func newAlertsTestCommand() *cobra.Command {
	var flags guardFlags
	command := storeCommand(&cobra.Command{Use: "test", Short: "Send one alert to every channel of the policy", Args: cobra.NoArgs},
		func(command *cobra.Command, store *state.Store, _ []string) error {
			policy, err := flags.loadPolicy()
			if err != nil {
				return err
			}
			if err := store.TestAlerts(command.Context(), policy.Alerts); err != nil {
				return err
			}
			for _, channel := range policy.Alerts.Channels {
				say(command, "Delivered to %s.\n", channel.Label())
			}
			return nil
		})
	flags.addPolicy(command)
	return command
}

func newAlertsDeliverCommand() *cobra.Command {
	command := &cobra.Command{Use: "deliver", Short: "Send and retry until no alert waits", Args: cobra.NoArgs}
	timeout := command.Flags().Duration("timeout", 15*time.Minute, "give up after this long; the alerts stay queued")
	return storeCommand(command, func(command *cobra.Command, store *state.Store, _ []string) error {
		ctx, stop := untilInterrupted(command)
		defer stop()
		ctx, cancel := context.WithTimeout(ctx, *timeout)
		defer cancel()
		return store.DeliverAlerts(ctx)
	})
}
