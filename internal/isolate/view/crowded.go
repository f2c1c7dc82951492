package view

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
)

// Each protected path takes a mount. The kernel allows 100,000, and an engine's command line far fewer.
const (
	maxProtected            = 40_000
	maxProtectedInContainer = 2_000
)

// hideCrowdedFolders hides whole folders while there are too many paths to protect one by one. It
// begins with those that hold the most, and goes up a level when that isn't enough.
func (v *View) hideCrowdedFolders(found map[kind][]string) {
	budget := maxProtected
	if v.options.Container {
		budget = maxProtectedInContainer
	}
	protected := slices.Concat(found[forbidden], found[secret], found[runsLater])
	hidden := map[string]bool{}
	for len(protected) > budget {
		byFolder := map[string][]string{}
		for _, path := range protected {
			dir := filepath.Dir(path)
			byFolder[dir] = append(byFolder[dir], path)
		}
		folders := slices.SortedFunc(maps.Keys(byFolder), func(a, b string) int {
			return cmp.Or(len(byFolder[b])-len(byFolder[a]), cmp.Compare(a, b))
		})
		excess, before := len(protected)-budget, len(hidden)
		protected = nil
		for _, dir := range folders {
			if excess <= 0 || slices.Contains(v.roots, dir) || !v.inRoots(dir) {
				protected = append(protected, byFolder[dir]...)
				continue
			}
			hidden[dir], excess, protected = true, excess-len(byFolder[dir])+1, append(protected, dir)
		}
		if len(hidden) == before {
			break // the rest lie in the policy's folders themselves
		}
	}
	folders := slices.Sorted(maps.Keys(hidden))
	for _, dir := range folders {
		v.hide(dir)
	}
	if len(folders) > 0 {
		v.Notes = append(v.Notes, fmt.Sprintf(
			"Over %d files needed protecting, so %d folders were hidden whole, such as %s.", budget, len(folders), folders[0]))
	}
}
