package gitbridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/trilock-project/trilock/internal/isolate"
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
	// maxPushList is the room for about 100,000 changed branches.
	maxPushList = 16 << 20
)

// readPacket returns one of git's length-prefixed lines, and "" for the one that ends a list.
func readPacket(from io.Reader) (string, error) {
	prefix := make([]byte, 4)
	if _, err := io.ReadFull(from, prefix); err != nil {
		return "", err
	}
	length, err := strconv.ParseUint(string(prefix), 16, 16)
	if err != nil || length > 0 && length <= 4 {
		return "", errors.New("this isn't git's protocol")
	}
	line := make([]byte, max(length, 4)-4)
	_, err = io.ReadFull(from, line)
	return string(line), err
}

// readPush reads the list of changes that starts a push. It returns those that lose history, and the whole stream again.
func (b *Bridge) readPush(ctx context.Context, push io.Reader) (forced []string, whole io.Reader, err error) {
	var seen bytes.Buffer
	list := io.TeeReader(io.LimitReader(push, maxPushList), &seen)
	for {
		line, err := readPacket(list)
		if err != nil {
			return nil, nil, fmt.Errorf("reading the push: %w", err)
		}
		if line == "" {
			return forced, io.MultiReader(&seen, push), nil
		}
		change, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00")
		if !strings.HasPrefix(change, "shallow ") && !b.keepsHistory(ctx, strings.Split(change, " ")) {
			forced = append(forced, change)
		}
	}
}

// keepsHistory takes a change as its old commit, its new one and its branch.
func (b *Bridge) keepsHistory(ctx context.Context, change []string) bool {
	if len(change) != 3 || len(change[0]) < 40 || strings.Trim(change[0]+change[1], "0123456789abcdef") != "" {
		return false
	}
	if strings.Trim(change[0], "0") == "" {
		return true // a new branch or tag
	}
	return !strings.HasPrefix(change[2], "refs/tags/") && b.isAncestor(ctx, change[0], change[1])
}

// isAncestor lends the repository's objects to an empty one, so that nothing that a command wrote is obeyed.
func (b *Bridge) isAncestor(ctx context.Context, older, newer string) bool {
	git, err := isolate.LookPath("git", b.Mounts)
	if err != nil {
		return false
	}
	empty, err := os.MkdirTemp("", "trilock-git-")
	if err != nil {
		return false
	}
	defer func() { _ = os.RemoveAll(empty) }()
	err = errors.Join(
		os.Mkdir(filepath.Join(empty, "refs"), 0o700),
		os.WriteFile(filepath.Join(empty, "HEAD"), []byte("ref: refs/heads/x"), 0o600),
	)
	cmd := exec.CommandContext(ctx, git, "-c", "core.commitGraph=false", "merge-base", "--is-ancestor", older, newer)
	cmd.Dir, cmd.Env = "/", []string{"GIT_DIR=" + empty, "GIT_OBJECT_DIRECTORY=" + b.Objects}
	if shallow := filepath.Join(filepath.Dir(b.Objects), "shallow"); isFile(shallow) {
		cmd.Env = append(cmd.Env, "GIT_SHALLOW_FILE="+shallow)
	}
	return err == nil && cmd.Run() == nil
}

func isFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}
