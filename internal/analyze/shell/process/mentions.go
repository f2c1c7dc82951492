package process

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// IsGuardCommand reports the guard's commands that no agent may run. It is only needed where the guard's
// name may be mere text: as a program, all that programs.txt doesn't list is refused.
func IsGuardCommand(word string) bool {
	return wordlist.Has("approve approvals deny init keys pause resume grants audit alerts serve hook "+
		"undo changes allow trust invite login logout", word)
}

// Mentions records text that names one of the guard's files or commands. Words are compared without
// their punctuation, so that join("a", "b") names a/b.
func (p *Process) Mentions(text string) {
	text = strings.ToLower(text)
	if follows(text, "trilock", IsGuardCommand) {
		p.Add(operation.MentionGuard, "trilock")
	}
	for _, own := range p.Files.Own {
		file := strings.ToLower(own.Path)
		parent, name := filepath.Base(filepath.Dir(file)), filepath.Base(file)
		if !strings.Contains(text, name) {
			continue
		}
		bare := strings.TrimSuffix(name, ".exe")
		nearby := slices.ContainsFunc(p.Folders, func(f Folder) bool { return f.Resolved == filepath.Dir(own.Path) })
		if strings.Contains(text, filepath.ToSlash(file)) || nearby && slices.Contains(nameWords(text), bare) ||
			follows(text, parent, func(word string) bool { return word == bare }) {
			p.Add(operation.MentionGuard, own.Path)
		}
	}
}

func nameWords(text string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(text, ".exe", ""), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	})
}

// follows reports whether text has the word first, and then one that second accepts.
func follows(text, first string, second func(string) bool) bool {
	if !strings.Contains(text, first) {
		return false
	}
	all := nameWords(text)
	for i := 1; i < len(all); i++ {
		next := all[i : i+1]
		if strings.HasPrefix(all[i], "-") { // options and their values may come between a program and its command
			next = all[i:min(i+11, len(all))]
		}
		if all[i-1] == first && slices.ContainsFunc(next, second) {
			return true
		}
	}
	return false
}
