package programs

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// A truth is ordered so that min is "and", max is "or", and yes-t is "not".
type truth int

const (
	no truth = iota
	maybe
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// findTests evaluates find's expression for one file, as far as its name tells.
type findTests struct {
	*Call
	rest   []value.Value
	path   string
	folder bool
	depth  int

	hasAction, acts, prunes, tooDeep bool
}

// findTakes reports whether find may enter a folder, or may print or act on a file.
func findTakes(c *Call, start, _, name string, folder bool) bool {
	enters, lists := findReaches(c, start, name, folder)
	if folder {
		return enters
	}
	return lists
}

// deniedFolders returns a read of each denied folder whose own name find may print or act on.
func deniedFolders(c *Call, starts []value.Value) (reads []operation.Operation) {
	for _, start := range starts {
		for _, root := range c.Resolve(start) {
			takes := func(name string, folder bool) bool {
				enters, lists := findReaches(c, start.Text, name, folder)
				if file := filepath.Join(root, name); folder && lists && c.IsDenied(file) {
					reads = append(reads, process.Reads([]process.Denied{{Path: file}}, narrowerAdvice)...)
					return false
				}
				return folder && enters
			}
			c.DeniedUnder(root, process.Reach{Takes: takes, Follows: c.Has("follow")})
		}
	}
	return reads
}

func findReaches(c *Call, start, name string, folder bool) (enters, lists bool) {
	first := value.Index(c.Operands, func(text string) bool {
		return wordlist.Has("( !", text) || strings.HasPrefix(text, "-") && len(text) > 3
	})
	if first < 0 {
		return true, true
	}
	c.Spend(len(c.Operands))
	t := findTests{Call: c, rest: c.Operands[first:], path: strings.TrimSuffix(start, "/") + "/" + name, folder: folder}
	t.depth = strings.Count(name, "/") + 1
	result := t.or(yes)
	if len(t.rest) > 0 {
		return true, true
	}
	bottomUp := value.Index(c.Operands, func(text string) bool { return wordlist.Has("-depth -d -delete", text) })
	return !t.tooDeep && (!t.prunes || bottomUp >= 0), !t.tooDeep && (t.acts || !t.hasAction && result != no)
}

func (t *findTests) at(list string) bool {
	return len(t.rest) > 0 && wordlist.Has(list, t.rest[0].Text)
}

func (t *findTests) next() (word value.Value) {
	if len(t.rest) > 0 {
		word, t.rest = t.rest[0], t.rest[1:]
	}
	return word
}

// or, like and and test, takes whether find gets to this part, and returns the part's result.
func (t *findTests) or(reached truth) truth {
	result := t.and(reached)
	for t.at("-o -or") {
		t.next()
		result = max(result, t.and(min(reached, yes-result)))
	}
	return result
}

func (t *findTests) and(reached truth) truth {
	result := yes
	for len(t.rest) > 0 && !t.at("-o -or ) ,") {
		result = min(result, t.test(min(reached, result)))
	}
	return result
}

func (t *findTests) test(reached truth) truth {
	t.Descend()
	defer t.Ascend()
	if t.at("-exec -execdir -ok -okdir -delete -print -print0 -printf -fprint -fprint0 -fprintf -ls -fls") {
		t.hasAction, t.acts = true, t.acts || reached != no
	}
	if t.at("-exec -execdir -ok -okdir") {
		t.rest = t.rest[min(commandEnd(t.rest, 0)+1, len(t.rest)):]
		return maybe
	}
	switch test := t.next(); test.Text {
	case "!", "-not":
		return yes - t.test(reached)
	case "(":
		defer t.next()
		return t.or(reached)
	case "-prune":
		t.prunes = t.prunes || reached == yes
	case "-a", "-and", "-print", "-print0":
	case "-maxdepth":
		limit, err := strconv.Atoi(t.next().Text)
		t.tooDeep = err == nil && t.depth > limit
	case "-type":
		if kinds := t.next(); t.folder || kinds.Text == "d" {
			return truthOf(t.folder == (kinds.Text == "d"))
		}
		return maybe
	case "-name", "-iname", "-path", "-ipath", "-wholename":
		return t.matches(test.Text, t.next())
	default:
		t.acts = t.acts || test.Is(value.Unknown)
		return maybe // the value of another test counts as one more such test
	}
	return yes
}

func (t *findTests) matches(test string, pattern value.Value) truth {
	text := t.path
	if slices.Contains([]string{"-name", "-iname"}, test) {
		text = path.Base(text)
	}
	if strings.HasPrefix(test, "-i") {
		text, pattern.Text = strings.ToLower(text), strings.ToLower(pattern.Text)
	}
	if pattern.Is(value.Unknown) || pattern.HasNumber() || strings.Contains(pattern.Text, "[") {
		return maybe
	}
	exact := match.Match(text, pattern.Text)
	if !exact && t.WideGlobs && match.Match(strings.ToLower(text), strings.ToLower(pattern.Text)) {
		return maybe // it stands in for PowerShell's listing
	}
	return truthOf(exact)
}
