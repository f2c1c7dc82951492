package engine

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	load := func() (*Policy, error) { return policy.Load(file, preset) }
	loaded, err := whenSaved(load, cmp.Or(file, own))
	if err == nil && stampOf(includedIn(loaded)...).isFresh() {
		loaded, err = whenSaved(load, includedIn(loaded)...)
	}
	if err != nil {
		return nil, err
	}
	if loaded.File() == "" && remembered(own) != "" {
		return nil, fmt.Errorf("the policy %s is gone; put it back, or run `trilock init` for a new one", own)
	}
	texts, isKnown := textsOf(loaded), true
	for file, text := range texts {
		earlier := remembered(file)
		if isKnown = isKnown && text == earlier; policy.IsCutFrom(earlier, text, file, preset) {
			return nil, fmt.Errorf("the policy %s has lost its end, as if a save had stalled; "+
				"if you removed those lines yourself, add a last line such as `# end`", file)
		}
	}
	if !isKnown { // else it has passed this before
		if err := loaded.CompileConditions(); err != nil {
			return nil, err
		}
	}
	for file, text := range texts {
		lastGood.Store(file, text)
	}
	return loaded, nil
}

func includedIn(p *Policy) []string { return slices.Collect(maps.Keys(p.Included())) }

// textsOf maps each file of a policy to its text.
func textsOf(p *Policy) map[string]string {
	texts := p.Included()
	if p.File() != "" {
		texts[p.File()] = p.Text()
	}
	return texts
}

// whenSaved calls read while a file stands still. Half of a file can be a valid policy without its
// deny rules, and where an editor has moved the user's file aside, the preset would apply.
func whenSaved[T any](read func() (T, error), files ...string) (none T, _ error) {
	for range maxReads {
		before := stampOf(files...)
		if before.size == 0 || before.isFresh() {
			time.Sleep(stillTime)
		}
		if value, err := read(); stampOf(files...) == before {
			return value, err
		}
	}
	return none, fmt.Errorf("the policy %s is missing or keeps changing; try again when it is saved", strings.Join(files, " or "))
}

// A stamp tells one state of a file from the next. Truncating changes the size before the time.
type stamp struct{ changed, size int64 }

func (s stamp) isFresh() bool { return time.Since(time.Unix(0, s.changed)).Abs() < stillTime }

// stampOf changes when any of the files does.
func stampOf(files ...string) (all stamp) {
	for _, file := range files {
		one := stampOfFile(file)
		all = stamp{max(all.changed, one.changed), all.size + one.size}
	}
	return all
}

// stampOfFile is the folder's for a missing file, and constant for a pipe, which can't be read twice.
func stampOfFile(file string) stamp {
	info, missing := os.Stat(file)
	if missing == nil && info.Mode().IsRegular() {
		return stamp{info.ModTime().UnixNano(), info.Size()}
	}
	if folder, err := os.Stat(filepath.Dir(file)); missing != nil && err == nil {
		return stamp{folder.ModTime().UnixNano(), -1}
	}
	return stamp{size: -1}
}
