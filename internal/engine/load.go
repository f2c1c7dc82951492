package engine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/trilock-project/trilock/internal/policy"
)

const (
	// stillTime is how long a policy's file must have been left alone before it is read.
	stillTime = 100 * time.Millisecond
	maxReads  = 30
)

// LoadPolicy reads the policy in file, else the one that TRILOCK_POLICY names, else as [policy.Load]
// does. It waits for a save to end, and it is an error if a policy that was in use is gone or cut off.
func LoadPolicy(file string, preset policy.Preset) (*Policy, error) {
	file = cmp.Or(file, os.Getenv("TRILOCK_POLICY"))
	own, _ := policy.UserFile() // with no config folder there is no file to wait for
	loaded, err := whenSaved(cmp.Or(file, own), func() (*Policy, error) { return policy.Load(file, preset) })
	if err != nil {
		return nil, err
	}
	switch earlier := remembered(cmp.Or(loaded.File(), own)); {
	case loaded.File() == "" && earlier != "":
		return nil, fmt.Errorf("the policy %s is gone; put it back, or run `trilock init` for a new one", own)
	case loaded.CutFrom(earlier):
		return nil, fmt.Errorf("the policy %s has lost its end, as if a save had stalled; "+
			"if you removed those lines yourself, add a last line such as `# end`", loaded.File())
	case loaded.File() != "":
		lastGood.Store(loaded.File(), loaded.Text())
	}
	return loaded, nil
}

// whenSaved calls read while a file stands still. Half of a file can be a valid policy without its
// deny rules, and where an editor has moved the user's file aside, the preset would apply.
func whenSaved[T any](file string, read func() (T, error)) (none T, _ error) {
	for range maxReads {
		before := stampOf(file)
		if before.size == 0 || time.Since(time.Unix(0, before.changed)).Abs() < stillTime {
			time.Sleep(stillTime)
		}
		if value, err := read(); stampOf(file) == before {
			return value, err
		}
	}
	return none, fmt.Errorf("the policy %s is missing or keeps changing; try again when it is saved", file)
}

// A stamp tells one state of a file from the next. Truncating changes the size before the time.
type stamp struct{ changed, size int64 }

// stampOf is the folder's for a missing file, and constant for a pipe, which can't be read twice.
func stampOf(file string) stamp {
	info, missing := os.Stat(file)
	if missing == nil && info.Mode().IsRegular() {
		return stamp{info.ModTime().UnixNano(), info.Size()}
	}
	if folder, err := os.Stat(filepath.Dir(file)); missing != nil && err == nil {
		return stamp{folder.ModTime().UnixNano(), -1}
	}
	return stamp{size: -1}
}
