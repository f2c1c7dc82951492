package policy

import (
	_ "embed" // for Starter
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Starter is the commented policy that `trilock init` writes.
//
//go:embed starter.yaml
var Starter string

// WriteStarter writes [Starter] to a new file, by default [UserFile], and returns its name.
func WriteStarter(file string) (name string, err error) {
	if file == "" {
		if file, err = UserFile(); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", err
	}
	created, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s already exists; edit it, or name another file with --output", file)
	} else if err != nil {
		return "", err
	}
	_, err = created.WriteString(Starter)
	err = errors.Join(err, created.Sync(), created.Close())
	if err != nil {
		// A part of a policy would load, and keep init from trying again.
		return "", errors.Join(err, os.Remove(file))
	}
	return file, nil
}
