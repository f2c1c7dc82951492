// Package gitbridge lets git in a sandbox fetch from and push to a repository's remotes. The guard
// speaks to the remote in its place, so the user's password, token or SSH key stays outside.
package gitbridge

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"strings"
	"sync"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/egress"
	"github.com/trilock-project/trilock/internal/isolate/gitconfig"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/isolate/packages"
)

const (
	// Service is the name under which the proxy serves web remotes.
	Service = ".git"
	// Port is where a sandbox finds the other remotes, by git's own protocol.
	Port = inside.ProxyPort + 1
)

// A Bridge serves one repository.
type Bridge struct {
	// Config and Objects are the repository's own. Relative remotes start from Workspace.
	Config, Objects, Workspace string
	Remotes                    []gitconfig.Remote
	// Mounts are the sandbox's. No program that a command can write through them is run.
	Mounts []inside.Mount
	// Permit judges and records a request. Call finish when an allowed one has ended.
	Permit func(context.Context, Request) (finish func(error), err error)
	// Dial connects to a web remote that was permitted.
	Dial func(ctx context.Context, remote gitconfig.Remote, address string) (net.Conn, error)

	// logins has the http.Header that signs in to each web remote.
	logins sync.Map
}

// A Request is one use of a remote.
type Request struct {
	// URL has no password. Host is its "host:port", and empty for a folder on this machine.
	URL, Host string
	Own       bool
	Push      bool
	// Login says that the remote is to see the user's password, token or key.
	Login bool
	// Forced lists the changes that would overwrite or delete history.
	Forced []string
}

func isWeb(remote string) bool { return packages.Address(remote) != "" }

// Env returns the variables that lead git to the bridge.
func (b *Bridge) Env() []string {
	var env []string
	for i, remote := range b.Remotes {
		plain := gitconfig.WithoutUser(remote.URL)
		bridge := fmt.Sprintf("git://127.0.0.1:%d/", Port)
		if isWeb(plain) {
			bridge = egress.URL() + "/" + Service + "/"
		}
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=url.%s.insteadOf", i, bridge+plain))
		env = append(env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, plain))
	}
	return append(env, fmt.Sprint("GIT_CONFIG_COUNT=", len(b.Remotes)))
}

func request(remote gitconfig.Remote, push bool) Request {
	host, _ := Host(remote.URL)
	return Request{URL: gitconfig.WithoutUser(remote.URL), Host: host, Own: remote.Own, Push: push, Login: !isWeb(remote.URL)}
}

// Host returns a remote's "host:port", which a folder lacks, and whether the bridge knows its protocol.
func Host(remote string) (host string, served bool) {
	if server, isSSH := parseSSH(remote); isSSH {
		return server.Host, true
	}
	_, isLocal := gitconfig.LocalPath(remote)
	return packages.Address(remote), isLocal || isWeb(remote)
}

// parseSSH reads "ssh://user@host:port/path" and "user@host:path".
func parseSSH(remote string) (server *url.URL, ok bool) {
	if strings.Contains(remote, "://") {
		server, err := url.Parse(remote)
		if err != nil || server.Scheme != "ssh" {
			return nil, false
		}
		server.Host = net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "22"))
		if strings.HasPrefix(server.Path, "/~") {
			server.Path = server.Path[1:]
		}
		return server, true
	}
	host, path, _ := strings.Cut(remote, ":")
	if _, isLocal := gitconfig.LocalPath(remote); isLocal || strings.HasPrefix(path, ":") {
		return nil, false
	}
	server, err := url.Parse("ssh://" + host + ":22")
	if err != nil {
		return nil, false
	}
	server.Path = path
	return server, true
}

// git runs git outside the repository, whose other files a command can write. It has the user's
// settings and the repository's own.
func (b *Bridge) git(ctx context.Context, input string, args ...string) (string, error) {
	program, err := isolate.LookPath("git", b.Mounts)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, program, append([]string{"-c", "include.path=" + b.Config}, args...)...)
	cmd.Dir, cmd.Stdin = "/", strings.NewReader(input)
	cmd.Env = append(isolate.Environ(b.Mounts), "GIT_TERMINAL_PROMPT=0")
	output, err := cmd.Output()
	return string(bytes.TrimSpace(output)), err
}
