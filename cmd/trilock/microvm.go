package main

import (
	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/sandbox"
)

func newMicroVMCommand() *cobra.Command {
	var flags guardFlags
	var emulate bool
	prepare := &cobra.Command{
		Use:   "prepare KERNEL_PACKAGE",
		Short: "Make the guest from a .deb file, or a folder with an unpacked kernel, and boot it once",
		Example: "  apt-get download $(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ {print $2}')\n" +
			"  trilock microvm prepare linux-image-*.deb",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := untilInterrupted(command)
			defer stop()
			return flags.withGuard(engine.Options{}, func(guard *engine.Guard) error {
				guest, err := sandbox.PrepareGuest(ctx, (*trilock.Guard)(guard), args[0], emulate)
				if err != nil {
					return err
				}
				speed := map[bool]string{true: "with KVM", false: "under emulation, without KVM"}[guest.KVM]
				say(command, "The guest is in %s, and runs %s. Try: trilock run --tier microvm -- uname -r\n", terminal.Safe(guest.Dir), speed)
				return nil
			})
		},
	}
	flags.addPolicy(prepare)
	prepare.Flags().BoolVar(&emulate, "emulate", false, "don't try KVM")
	command := &cobra.Command{Use: "microvm", Short: "Set up the microVM sandbox"}
	command.AddCommand(prepare)
	return command
}
