package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
)

// lastGood maps a policy's file to the text that this process last loaded from it.
var lastGood sync.Map

// memoryFolder holds what outlasts a process and belongs to no store: the last good text of each
// policy, the projects' files that a person trusts, and the last stopped calls.
// No agent may read or change it.
func memoryFolder() (string, error) {
	store, err := state.Path("")
	return filepath.Join(filepath.Dir(store), "policies"), err
}

// memoryFile returns where a copy of file is kept, or "" where there is no folder for it.
func memoryFile(file string) string {
	folder, err := memoryFolder()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, fmt.Sprintf("%x", sha256.Sum256([]byte(file))))
}

// remembered returns the last good text of a policy's file, or "".
func remembered(file string) string {
	if text, found := lastGood.Load(file); found {
		return text.(string)
	}
	text, _ := os.ReadFile(memoryFile(file))
	return string(text)
}

// RememberPolicy keeps a copy of p's files, by which later processes know that one has been cut off or lost.
// It does what it can: a read-only home folder must not stop the guard.
func RememberPolicy(p *Policy) {
	for file, text := range textsOf(p) {
		_ = remember(file, text)
	}
}

func remember(file, text string) error {
	kept := memoryFile(file)
	if old, err := os.ReadFile(kept); err == nil && string(old) == text {
		return nil
	}
	if kept == "" {
		return errors.New("there is no state folder; set HOME or XDG_STATE_HOME")
	}
	return policy.Replace(kept, text, 0o600)
}
