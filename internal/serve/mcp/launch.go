package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/sandbox"
)

// A Target is a server as a person names it: by its command or by its URL.
type Target struct {
	Args []string
	// Tier, if set, runs the command in the sandbox, with the variables that Env names.
	Tier, Network string
	Env           []string

	URL string
	// HeaderEnv has entries Header-Name=VARIABLE, which keep credentials off the command line.
	HeaderEnv []string
	// Listen, if set, is the address on which the proxy serves HTTP in place of stdio.
	Listen string
}

// Validate reports options that don't go together.
func (t Target) Validate() error {
	switch {
	case t.Listen != "" && t.URL == "":
		return errors.New("--listen goes with --url")
	case (len(t.Args) == 0) == (t.URL == ""):
		return errors.New("give the server's command after --, or its --url")
	case t.URL != "" && t.Tier != "":
		return errors.New("--tier is for a server's command, not its --url")
	case t.URL == "" && len(t.HeaderEnv) > 0:
		return errors.New("--header-env goes with --url")
	case t.Tier == "" && (t.Network != "" || len(t.Env) > 0):
		return errors.New("--network and --env go with --tier")
	}
	return nil
}

// Name is what tells the server from others. `node server.js` is another one in each folder.
func (t Target) Name() string {
	words := slices.Clone(t.Args)
	for i, word := range words {
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() {
			words[i], _ = filepath.Abs(word) // the folder was just read
		}
	}
	address, _, _ := strings.Cut(t.URL, "?")
	return address + strings.Join(words, " ")
}

// FileRoot returns the first folder given to the reference filesystem server, which starts relative
// paths there. isFileServer is false for any other server.
func (t Target) FileRoot() (dir string, isFileServer bool) {
	at := slices.IndexFunc(t.Args, func(word string) bool { return strings.Contains(word, "server-filesystem") })
	if at < 0 {
		return "", false
	}
	for _, word := range t.Args[at+1:] {
		if home, err := os.UserHomeDir(); err == nil && (word == "~" || strings.HasPrefix(word, "~/")) {
			word = home + word[1:]
		}
		if info, err := os.Stat(word); err == nil && info.IsDir() {
			dir, _ = filepath.Abs(word)
			break
		}
	}
	return dir, true
}

// remote returns the server at the URL.
func (t Target) remote(guard *engine.Guard) (*Remote, error) {
	header := http.Header{}
	for _, entry := range t.HeaderEnv {
		name, variable, _ := strings.Cut(entry, "=")
		value, set := os.LookupEnv(variable)
		if !set {
			return nil, fmt.Errorf("--header-env takes Header-Name=VARIABLE, and the variable for %.20q isn't set", name)
		}
		header.Add(name, strings.TrimSpace(value))
	}
	remote, err := NewRemote(t.URL, header)
	if err != nil || header.Get("Authorization") != "" {
		return remote, err
	}
	store, err := guard.Store()
	if err != nil {
		return nil, err
	}
	remote.tokens = newTokens(store, t.URL)
	return remote, nil
}

// Server returns the server, not yet started.
func (t Target) Server(guard *engine.Guard, caller engine.Caller) (Server, error) {
	switch {
	case t.URL != "":
		return t.remote(guard)
	case t.Tier == "":
		return Command(Exec(t.Args, os.Stderr)), nil
	}
	// The policy's limits on time and output are for commands that end.
	run := sandbox.Command{
		Args: t.Args, Stderr: os.Stderr, Tier: sandbox.Tier(t.Tier), Network: sandbox.Network(t.Network), Caller: caller,
		Timeout: 10 * 365 * 24 * time.Hour, MaxOutput: math.MaxInt64,
	}
	for _, name := range t.Env {
		if value, set := os.LookupEnv(name); set {
			run.Env = append(run.Env, name+"="+value)
		} else if strings.Contains(name, "=") {
			run.Env = append(run.Env, name)
		}
	}
	return Command(func(ctx context.Context, stdin, stdout *os.File) error {
		run.Stdin, run.Stdout = stdin, stdout
		result, err := sandbox.Run(ctx, (*trilock.Guard)(guard), run)
		fmt.Fprint(os.Stderr, result.Report())
		if err == nil && result.Status != 0 {
			err = fmt.Errorf("exit status %d", result.Status)
		}
		return err
	}), nil
}

// Aim sets up this process's proxy for a target. It returns the guard's workspace, given the one that the person named, if any.
func (p *Proxy) Aim(target Target, workspace string) string {
	p.Name, p.Log, p.Caller.Source = cmp.Or(p.Name, target.Name()), os.Stderr, "mcp"
	p.Dir, p.FollowsRoots = target.FileRoot()
	// Desktop clients start their servers in / or the home folder, where there is no project.
	if here, err := policy.NewPlace(workspace); err == nil && here.Workspace == "" {
		return p.Dir
	}
	if p.Dir == "" && workspace != "" && target.Tier == "" && len(target.Args) > 0 {
		p.Dir, _ = os.Getwd() // the server starts here, not in the workspace
	}
	return workspace
}

// Run guards the target for a client on this process's standard streams, or at the target's Listen.
func (p *Proxy) Run(ctx context.Context, target Target) error {
	if _, known := p.Guard.Policy().Roles[p.Caller.Role]; !known && p.Caller.Role != "" {
		return fmt.Errorf("%s has no role %q, so every call would be denied", p.Guard.Policy().Source(), p.Caller.Role)
	}
	if p.Guard.Policy().Observes() {
		p.logf("%s", policy.ObserveWarning)
	}
	server, err := target.Server(p.Guard, p.Caller)
	if err != nil {
		return err
	}
	store, err := p.Guard.Store()
	if err != nil {
		return err
	}
	if p.Memory = store.Values(Namespace); target.Listen == "" {
		return p.ServeStdio(ctx, os.Stdin, os.Stdout, server)
	}
	listener, err := Listen(target.Listen)
	if err != nil {
		return err
	}
	p.logf("listening on http://%s/mcp", listener.Addr())
	return p.Serve(ctx, listener, server.(*Remote))
}
