// Package keeper keeps the sandbox of a coding agent's session between its shell commands. A keeper is
// a process in the background, which the first command starts and which ends with the session.
package keeper

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/trilock-project/trilock/internal/isolate/door"
	"github.com/trilock-project/trilock/internal/isolate/view"
)

// Socket returns where the session that the words stand for is kept. No sandbox sees that folder.
func Socket(words ...string) (string, error) {
	cache := view.CacheDir()
	if cache == "" {
		return "", errors.New("there is no cache folder: set HOME")
	}
	return filepath.Join(cache, "sessions", fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", words)))), nil
}

// A Request is what the hook says of one command, which it has admitted.
type Request struct {
	Socket string
	// Dir, if set, replaces the folder in which the host starts the command.
	Dir string
	// From, if set, is the folder that the host believes its shell to be in. See [Folder].
	From string
	// Approved has the operations that a person has approved.
	Approved []string
	// Reset has the arguments of env(1) that undo what a repository may have set.
	Reset []string
}

// AddFlags adds those of a request, which are for the hook and not for people.
func (r *Request) AddFlags(set *pflag.FlagSet) {
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	own.StringVar(&r.Socket, strings.TrimPrefix(door.Flag, "--"), "", "")
	own.StringVar(&r.Dir, "dir", "", "")
	own.StringVar(&r.From, "from", "", "")
	own.StringArrayVar(&r.Approved, "approved", nil, "")
	own.StringArrayVar(&r.Reset, "reset", nil, "")
	own.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	set.AddFlagSet(own)
}

// Words returns the request as the first arguments of `trilock run`.
func (r Request) Words() []string {
	words := []string{door.Flag, r.Socket}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag+"="+value)
			}
		}
	}
	add("--dir", r.Dir)
	add("--from", r.From)
	add("--approved", r.Approved...)
	add("--reset", r.Reset...)
	return words
}

func folderFile(socket string) string { return socket + ".folder" }

// Folder returns where the last command that started from a folder ended, or else that folder. The
// host can't see a sandboxed `cd`, so it goes on naming the same one.
func Folder(socket, from string) string {
	kept, _ := os.ReadFile(folderFile(socket))
	started, ended, _ := strings.Cut(string(kept), "\x00")
	if info, err := os.Stat(ended); started == from && err == nil && info.IsDir() {
		return ended
	}
	return from
}
