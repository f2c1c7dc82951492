package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
)

func newTrustCommand() *cobra.Command {
	flags := guardFlags{preset: policy.Coding}
	command := &cobra.Command{
		Use:   "trust",
		Short: "Read this project's " + policy.ProjectFileName + ", and let it loosen your policy until it changes",
		Args:  cobra.NoArgs,
	}
	revoke := command.Flags().Bool("revoke", false, "take the trust back, so that the file only tightens")
	flags.addPolicy(command)
	flags.addWorkspace(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		place, err := policy.NewPlace(flags.workspace)
		if err != nil {
			return err
		}
		file := filepath.Join(place.Resolver.Dir, policy.ProjectFileName)
		if !*revoke {
			return trustProject(command, &flags, file)
		}
		err = engine.Trust(file, nil)
		return sayIfDone(command, err, "%s now only tightens your policy.\n", terminal.Safe(file))
	}
	return command
}

func trustProject(command *cobra.Command, flags *guardFlags, file string) error {
	source, err := policy.ReadProject(file)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("this folder has no %s to trust", policy.ProjectFileName)
	}
	if err != nil {
		return err
	}
	own, err := flags.loadPolicy()
	if err != nil {
		return err
	}
	if _, err := own.WithProject(source, file, true); err != nil {
		return err
	}
	if engine.IsTrusted(file, source) {
		say(command, "%s is trusted already.\n", terminal.Safe(file))
		return nil
	}
	say(command, "%s\n\n%s\n", terminal.Safe(file), terminal.SafeLines(string(source)))
	answer, err := askPerson(command, "Let all of that change your policy in this project? [y/N] ")
	if err != nil {
		return err
	}
	if !isYes(answer) {
		say(command, "Nothing was changed. The file still applies where it tightens.\n")
		return nil
	}
	err = engine.Trust(file, source)
	return sayIfDone(command, err, "Trusted, until the file changes.\n")
}
