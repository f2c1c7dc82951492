//go:build unix

package inside

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// mostListed keeps a report within the size that the guard reads.
const mostListed = 100

// A stamp tells two versions of a path apart.
type stamp struct {
	mode           fs.FileMode
	size, modified int64
}

// stamps describes all under a folder by relative name, with a slash after a folder's. It passes over
// what it can't read, and for "" returns nothing.
func stamps(folder string) map[string]stamp {
	found := map[string]stamp{}
	var visit func(prefix string)
	visit = func(prefix string) {
		entries, _ := os.ReadDir(folder + "/" + prefix)
		for _, entry := range entries {
			name := prefix + entry.Name()
			if info, err := entry.Info(); err == nil && info.IsDir() {
				found[name+"/"] = stamp{mode: info.Mode()}
				visit(name + "/")
			} else if err == nil {
				found[name] = stamp{info.Mode(), info.Size(), info.ModTime().UnixNano()}
			}
		}
	}
	if folder != "" {
		visit("")
	}
	return found
}

// differences returns phrases such as "removed notes.md". A folder that came or went stands for what it holds,
// and one phrase for all of git's own files.
func differences(before, after map[string]stamp) (phrases []string) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	whole, git := "", false
	for _, name := range slices.Compact(names) {
		if before[name] == after[name] || whole != "" && strings.HasPrefix(name, whole) {
			continue
		}
		if strings.HasPrefix(name, ".git/") && name != ".git/" {
			git = true
			continue
		}
		kind := "changed"
		if _, was := before[name]; !was {
			kind = "added"
		} else if _, is := after[name]; !is {
			kind = "removed"
		}
		if kind != "changed" && strings.HasSuffix(name, "/") {
			whole = name
		}
		phrases = append(phrases, kind+" "+name)
	}
	if git {
		phrases = append(phrases, "changed git's branches, index or stash")
	}
	if len(phrases) > mostListed {
		return append(phrases[:mostListed], fmt.Sprintf("and %d more", len(phrases)-mostListed))
	}
	return phrases
}
