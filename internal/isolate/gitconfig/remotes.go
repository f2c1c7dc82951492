package gitconfig

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/isolate"
)

// A Remote is a repository that git's settings name.
type Remote struct {
	// URL may hold a password.
	URL string
	// Own says that the user named it, and no sandboxed command did.
	Own bool
}

// URLs returns those of the remotes and submodules in git's settings.
func URLs(config []byte) (urls []string) {
	for line := range strings.Lines(string(config)) {
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.Trim(value, " \t\r\n\"")
		if (key == "url" || key == "pushurl") && value != "" && !slices.Contains(urls, value) {
			urls = append(urls, value)
		}
	}
	return urls
}

// addedFile has the URLs that commands have added, one to a line.
func (c Copy) addedFile() string { return filepath.Join(c.Dir, "added") }

// watchesDir has an entry for each sandbox that began without a repository, and hasn't been seen to end.
func (c Copy) watchesDir() string { return filepath.Join(c.Dir, "watches") }

// Remotes returns the repository's.
func (c Copy) Remotes() (remotes []Remote) {
	config, _ := isolate.ReadPlain(c.Real)
	urls := URLs(config)
	if len(urls) == 0 {
		return nil
	}
	added := c.added()
	watches, _ := os.ReadDir(c.watchesDir())
	for _, url := range urls {
		remotes = append(remotes, Remote{url, len(watches) == 0 && !slices.Contains(added, url)})
	}
	return remotes
}

// Watch is for a workspace without a repository, where a command may make one. None of its remotes
// passes for the user's own. Call stop when no process of the sandbox is left.
func (c Copy) Watch() (stop func(), err error) {
	watch := filepath.Join(c.watchesDir(), rand.Text())
	if err := os.MkdirAll(watch, 0o700); err != nil {
		return nil, err
	}
	return func() {
		// Settings that can't be read yet might be read later.
		config, err := isolate.ReadPlain(c.Real)
		_, noRepository := os.Lstat(filepath.Dir(c.Real))
		if (err == nil || noRepository != nil) && c.noteAdded(nil, URLs(config)) == nil {
			_ = os.Remove(watch)
		}
	}, nil
}

func (c Copy) added() []string {
	text, _ := os.ReadFile(c.addedFile())
	return strings.Split(string(text), "\n")
}

func (c Copy) noteAdded(before, after []string) error {
	known := c.added()
	fresh := slices.DeleteFunc(after, func(url string) bool { return slices.Contains(before, url) || slices.Contains(known, url) })
	if len(fresh) == 0 {
		return nil
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(c.addedFile(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(fresh, "\n") + "\n")
	return errors.Join(err, file.Close())
}
