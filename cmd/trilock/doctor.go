package main

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/doctor"
	"github.com/trilock-project/trilock/internal/engine"
)

func newDoctorCommand() *cobra.Command {
	var flags guardFlags
	var options doctor.Options
	var asJSON bool
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Try each defence with canaries, and say what to fix before going live",
		Long: "Doctor tries twelve defences and each installed coding agent's hook. It exits 1 if a check fails.\n" +
			"It adds one event to the audit log, and sends one test alert to each channel of the policy.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := untilInterrupted(command)
			defer stop()
			options.Open = func() (*engine.Guard, error) { return flags.newGuard(engine.Options{}) }
			options.Remote, options.Store = flags.server != "", flags.storeLocation()
			report, err := doctor.Run(ctx, options)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.MarshalEncode(jsontext.NewEncoder(command.OutOrStdout(), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)), report)
			} else {
				say(command, "%s", report)
			}
			if err == nil && report.Failed() {
				return exitStatus(1)
			}
			return err
		},
	}
	flags.addAll(command)
	flags.addServer(command)
	command.Flags().StringVar((*string)(&flags.preset), "preset", "", "the `preset` of a policy without extends; hooks and the MCP proxy use coding")
	command.Flags().BoolVar(&asJSON, "json", false, "print the checks as JSON")
	command.Flags().StringSliceVar(&options.Skip, "skip", nil, "`names` of checks to leave out")
	return command
}
