package paths

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Secret reports whether the file or folder at the absolute path holds credentials, by its name.
func Secret(file string) bool {
	file = normal(file)
	name := path.Base(file)
	extension := path.Ext(name)
	if name == ".env" || strings.HasPrefix(name, ".env") && strings.ContainsAny(name[4:5], ".-_~") || extension == ".env" {
		return !template(name) && !Source(name) && !slices.Contains(codeNames, name)
	}
	switch {
	case extension == ".pub", name == "known_hosts":
		return false
	case extension == ".pem":
		return !template(name) && !publicPEM(name)
	case slices.Contains(keyExtensions, extension):
		return !template(name)
	case extension == ".yaml" && strings.HasSuffix(path.Dir(file), "/templates") && strings.HasPrefix(name, "secret"):
		return under(file, secretPlaces) // a Helm chart's, which has no values
	case slices.Contains(dataExtensions, extension) && hasAnyPrefix(name, secretStems),
		extension == ".json" && (strings.HasSuffix(name, "-credentials.json") ||
			strings.HasSuffix(name, "_credentials.json") || strings.Contains(name, "firebase-adminsdk")),
		extension == ".txt" && strings.HasSuffix(path.Dir(file), "/secrets"):
		return !template(name)
	case hasAnyPrefix(name, sshKeyStems):
		return !Source(name)
	}
	return slices.Contains(secretNames, name) || under(file, secretPlaces) ||
		strings.HasPrefix(file, "/proc/") && (name == "environ" || name == "mem")
}

// Source reports whether a file of this name is source code, which only its folder can make
// [Secret] or [RunsLater]. It is much quicker than they are.
func Source(name string) bool { return slices.Contains(sourceExtensions, path.Ext(name)) }

// RunsLater reports whether a program will run, or take commands from, the file at the absolute
// path without anyone choosing to.
func RunsLater(file string) bool {
	file = normal(file)
	if _, inGit, ok := strings.Cut(file, "/.git/"); ok && under("/"+inGit, gitControls) {
		return true
	}
	if strings.HasSuffix(file, ".pth") && strings.HasSuffix(path.Dir(file), "-packages") { // Python runs these as it starts
		return true
	}
	return slices.Contains(runsLaterNames, path.Base(file)) || under(file, runsLaterPlaces)
}

// HoldsRunsLater reports a folder, such as .vscode, in which some of the files run later.
func HoldsRunsLater(dir string) bool {
	dir = normal(dir)
	return path.Base(dir) == ".vscode" || strings.HasSuffix(dir, "/.git/modules") || strings.HasSuffix(dir, "/.git/info")
}

// gitHistory reports the files in which a repository keeps its commits, branches and staged changes.
func gitHistory(file string) bool {
	_, inGit, _ := strings.Cut(normal(file), "/.git/")
	top, _, _ := strings.Cut(inGit, "/")
	return slices.Contains(gitRecords, top) && !strings.HasSuffix(inGit, ".lock")
}

// System reports whether the absolute path belongs to the operating system.
func System(file string) bool {
	file = normal(strings.TrimPrefix(file, filepath.VolumeName(file)))
	within := func(dir string) bool { return strings.HasPrefix(file+"/", dir) }
	return file == "/" || slices.ContainsFunc(systemFolders, within) && !slices.ContainsFunc(workFolders, within)
}

// normal drops what some file systems ignore: letter case, trailing dots and spaces, and the name of
// NTFS's main stream.
func normal(file string) string {
	return strings.TrimRight(strings.TrimSuffix(Fold(filepath.ToSlash(file)), "::$data"), ". ")
}

// under reports whether file is, or lies under, one of the runs of components, at any depth.
func under(file string, places []string) bool {
	file += "/"
	var starts [256]bool // few places begin as one of the file's components does
	for i := range len(file) - 1 {
		if file[i] == '/' {
			starts[file[i+1]] = true
		}
	}
	return slices.ContainsFunc(places, func(place string) bool { return starts[place[1]] && strings.Contains(file, place) })
}

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func hasWord(name string, words ...string) bool {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		if slices.Contains(words, word) {
			return true
		}
	}
	return false
}

// Template reports whether a file's name says that it is an example to copy, such as .env.example.
func Template(file string) bool { return template(path.Base(normal(file))) }

// template looks only at the start and the end: example.com.key is a real key.
func template(name string) bool {
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	last := stem[strings.LastIndexAny(stem, ".-_")+1:]
	words := []string{"example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"}
	return slices.Contains(words, strings.TrimPrefix(extension, ".")) || slices.Contains(words, last)
}

func publicPEM(name string) bool {
	return hasWord(name, "cert", "certs", "certificate", "crt", "ca", "cacert", "chain", "fullchain", "public", "pub", "pubkey") &&
		!hasWord(name, "private", "priv", "privkey") && (!hasWord(name, "key") || hasWord(name, "public", "pub"))
}
