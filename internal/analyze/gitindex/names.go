package gitindex

import (
	"bytes"
	"path/filepath"
)

// Names searches the bytes of each repository's index, which is much quicker than decoding it. It
// reads each index once. The zero value is ready to use.
type Names struct{ byTop map[string][]byte }

// MayTrackUnder reports whether git tracks a file below the absolute folder. In doubt it says yes.
func (n *Names) MayTrackUnder(dir string) bool {
	top := Top(filepath.Dir(dir))
	if top == "" {
		return false
	}
	if n.byTop == nil {
		n.byTop = map[string][]byte{}
	}
	if _, read := n.byTop[top]; !read {
		n.byTop[top], _ = readIndex(top) // without one, git tracks nothing
	}
	index := n.byTop[top]
	return bytes.Contains(index, []byte(nameIn(top, dir)+"/")) || mayList(index, nil)
}
