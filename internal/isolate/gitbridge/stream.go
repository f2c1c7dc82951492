package gitbridge

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/gitconfig"
)

// Serve speaks git's own protocol on a connection to [Port], for a remote that takes SSH or is a folder.
func (b *Bridge) Serve(ctx context.Context, conn net.Conn) {
	if err := b.serve(ctx, conn); err != nil {
		message := "ERR trilock: " + err.Error()
		_, _ = fmt.Fprintf(conn, "%04x%s", len(message)+4, message)
	}
}

func (b *Bridge) serve(ctx context.Context, conn net.Conn) (err error) {
	// As in "git-upload-pack /URL\x00host=127.0.0.1\x00\x00version=2\x00".
	greeting, err := readPacket(conn)
	if err != nil {
		return err
	}
	command, options, _ := strings.Cut(greeting, "\x00")
	service, asked, _ := strings.Cut(command, " /")
	at := slices.IndexFunc(b.Remotes, func(remote gitconfig.Remote) bool { return remote.URL == asked && !isWeb(asked) })
	if at < 0 || service != uploadPack && service != receivePack {
		return errors.New("the sandbox serves only fetches and pushes, for the repository's own remotes")
	}
	use := request(b.Remotes[at], service == receivePack)
	finish, err := b.Permit(ctx, use)
	if err != nil {
		return err
	}
	defer func() { finish(err) }()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd, err := b.server(ctx, asked, service)
	if err != nil {
		return err
	}
	cmd.Env = isolate.Environ(b.Mounts)
	if strings.Contains(options, "\x00version=2\x00") {
		cmd.Env = append(cmd.Env, "GIT_PROTOCOL=version=2")
	}
	var complaint bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = "/", conn, &complaint, time.Second
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		defer func() { _ = input.Close() }()
		if b.relay(ctx, use, input, conn) != nil {
			stop()
		}
	}()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%.500s (%w)", bytes.TrimSpace(complaint.Bytes()), err)
	}
	return nil
}

// relay passes on what the client sends. A push says what it changes only now, after the remote's greeting.
func (b *Bridge) relay(ctx context.Context, use Request, server io.Writer, client io.Reader) (err error) {
	if use.Push {
		if use.Forced, client, err = b.readPush(ctx, client); err != nil {
			return err
		}
	}
	if len(use.Forced) > 0 {
		finish, err := b.Permit(ctx, use)
		if err != nil {
			return err
		}
		defer finish(nil)
	}
	_, _ = io.Copy(server, client) // the server reports a stream that was cut short
	return nil
}

// server returns the command that git itself would run to reach the remote.
func (b *Bridge) server(ctx context.Context, remote, service string) (*exec.Cmd, error) {
	server, isSSH := parseSSH(remote)
	if !isSSH {
		path, _ := gitconfig.LocalPath(remote)
		if !filepath.IsAbs(path) {
			path = filepath.Join(b.Workspace, path)
		}
		git, err := isolate.LookPath("git", b.Mounts)
		return exec.CommandContext(ctx, git, strings.TrimPrefix(service, "git-"), path), err
	}
	configured, _ := b.git(ctx, "", "config", "core.sshCommand") // fails when none is set
	ssh := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), configured)
	if ssh == "" {
		program, err := isolate.LookPath("ssh", b.Mounts)
		if err != nil {
			return nil, err
		}
		ssh = isolate.Quote(program, "-o", "BatchMode=yes", "-o", "SendEnv=GIT_PROTOCOL") // the command has the terminal
	}
	destination := strings.TrimPrefix(server.User.Username()+"@"+server.Hostname(), "@")
	if strings.HasPrefix(destination, "-") || strings.HasPrefix(server.Path, "-") {
		return nil, fmt.Errorf("%s would be read as an option", remote)
	}
	var words []string
	if strings.Contains(remote, ":"+server.Port()+"/") && strings.HasPrefix(remote, "ssh://") { // else ~/.ssh/config decides
		words = []string{"-p", server.Port()}
	}
	words = append(words, destination, service+" '"+strings.ReplaceAll(server.Path, "'", `'\''`)+"'")
	return exec.CommandContext(ctx, "/bin/sh", "-c", ssh+" "+isolate.Quote(words...)), nil
}
