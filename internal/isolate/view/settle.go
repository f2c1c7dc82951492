package view

import (
	"fmt"
	"strings"
)

// An Aftermath is what a command has left behind.
type Aftermath struct {
	// NewFiles are new, and run later.
	NewFiles []string
	// Undone has a sentence for each change that the command took as made, and that wasn't.
	Undone []string
}

// Settle carries over what the command changed in copies, and looks at what else it has made.
func (v *View) Settle() (after Aftermath) {
	v.options.Session.mutex.Lock()
	defer v.options.Session.mutex.Unlock()
	undone := func(format string, args ...any) { after.Undone = append(after.Undone, fmt.Sprintf(format, args...)) }
	for _, path := range v.newRunningLater() {
		if renamed := v.disarm(path); renamed != "" {
			undone("Git would obey %s outside the sandbox, so it is now named %s.", path, renamed)
		} else {
			after.NewFiles = append(after.NewFiles, path)
		}
	}
	after.Undone = append(after.Undone, v.settleStages()...)
	if settings := v.Repository.copy; settings != nil {
		refused, err := settings.Sync()
		if err != nil {
			undone("The changes to %s aren't saved yet: %v.", settings.Real, err)
		}
		if len(refused) > 0 {
			undone("Git's %.200s wasn't set: it could make git run a program. The user can set it outside the sandbox.",
				strings.Join(refused, ", "))
		}
	}
	return after
}
