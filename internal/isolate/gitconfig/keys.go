package gitconfig

import (
	"bytes"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// harmlessKeys make git run no program. A * stands for a subsection, such as a branch's name.
const harmlessKeys = `user.name user.email author.name author.email committer.name committer.email init.defaultbranch
	remote.*.url remote.*.pushurl remote.*.fetch remote.*.tagopt remote.*.prune remote.*.gh-resolved remote.pushdefault
	branch.*.remote branch.*.pushremote branch.*.merge branch.*.rebase branch.*.description
	branch.autosetupmerge branch.autosetuprebase branch.sort submodule.*.url submodule.*.active submodule.active
	pull.rebase pull.ff push.default push.autosetupremote push.followtags fetch.prune merge.ff merge.conflictstyle
	rebase.autostash rebase.autosquash rerere.enabled commit.gpgsign tag.gpgsign gc.auto maintenance.auto
	core.autocrlf core.safecrlf core.eol core.filemode core.ignorecase core.quotepath core.longpaths core.whitespace
	core.sparsecheckout core.sparsecheckoutcone diff.renames diff.algorithm log.date color.ui`

// harmless reports whether a command may give a key the values that it has in config. Any key may be
// removed with its remote or branch.
func (c Copy) harmless(key string, config map[string][]string) bool {
	values := config[key]
	section, rest, _ := strings.Cut(key, ".")
	name := rest[strings.LastIndex(rest, ".")+1:]
	if name != rest {
		key = section + ".*." + name
	}
	if section == "advice" || len(values) == 0 && (section == "remote" || section == "branch") {
		return true
	}
	if wordlist.Has("remote pushremote pushdefault", name) { // these take a remote's name, or else a URL
		values = slices.DeleteFunc(slices.Clone(values), func(remote string) bool { return config["remote."+remote+".url"] != nil })
	} else if name != "url" && name != "pushurl" {
		values = nil
	}
	return wordlist.Has(harmlessKeys, key) && !slices.ContainsFunc(values, c.runsCode)
}

// runsCode reports a remote that git reaches through a helper program, or whose hooks a command could write.
func (c Copy) runsCode(remote string) bool {
	kind, _, _ := strings.Cut(remote, "://")
	switch {
	case strings.HasPrefix(remote, "-") || strings.Contains(strings.SplitN(remote, "[", 2)[0], "::"):
		return true
	case kind != remote && kind != "file":
		return !wordlist.Has("http https ssh git", kind)
	}
	path, isLocal := LocalPath(remote)
	return isLocal && remote != "." && c.Planted(path)
}

// LocalPath returns the folder that a remote's URL names, if it is on this machine.
func LocalPath(remote string) (path string, isLocal bool) {
	if path, ok := strings.CutPrefix(remote, "file://"); ok {
		return path, true
	}
	first, _, _ := strings.Cut(remote, "/")
	return remote, !strings.Contains(first, ":")
}

// WithoutCredentials returns git's settings without the passwords and tokens that they can hold: those
// in web URLs, and the headers and helpers that supply one.
func WithoutCredentials(config []byte) []byte {
	kept := make([]byte, 0, len(config))
	for line := range bytes.Lines(config) {
		key, _, _ := strings.Cut(strings.ToLower(string(line)), "=")
		key = strings.TrimSpace(key[strings.LastIndex(key, "]")+1:])
		if !wordlist.Has("extraheader helper password pass smtppass token", key) {
			kept = append(kept, WithoutUser(string(line))...)
		}
	}
	return kept
}

// WithoutUser removes the user and password from the web URLs in text.
func WithoutUser(text string) string {
	for _, scheme := range []string{"https://", "http://"} {
		parts := strings.Split(text, scheme)
		for i, part := range parts[1:] {
			end := strings.IndexAny(part+"/", "/ \"\n")
			parts[i+1] = part[strings.LastIndex(part[:end], "@")+1:]
		}
		text = strings.Join(parts, scheme)
	}
	return text
}
