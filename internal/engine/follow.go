package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/central"
)

// A policyFile is where a guard's policy comes from.
type policyFile struct {
	// named is what [LoadPolicy] is given, and path the file that it then reads, which may not exist yet.
	named, path string
	preset      policy.Preset

	reloading sync.Mutex
	loaded    atomic.Pointer[stamps]
}

// Open returns a guard with the policy that [LoadPolicy] finds. Each later edit of that file is in
// force from the next call on. While the file is broken, the last good policy stays.
func Open(file string, preset policy.Preset, options Options) (*Guard, error) {
	own, _ := policy.UserFile() // with no config folder there is nothing to follow
	source := &policyFile{named: file, path: cmp.Or(file, os.Getenv("TRILOCK_POLICY"), own), preset: preset}
	g, err := newGuard(options)
	if err != nil {
		return nil, err
	}
	if options.OpensStore {
		go func() { _, _ = g.Store() }() // whoever needs it meets a failure again
	}
	before := stampOf(source.path)
	loaded, err := LoadPolicy(file, preset)
	if err != nil {
		return nil, errors.Join(err, g.Close())
	}
	if loaded.File() != "" { // which is absolute, should the process change its folder
		source.named, source.path = loaded.File(), loaded.File()
	}
	first := g.stamps(before)
	first.included = stampOf(includedIn(loaded)...)
	source.loaded.Store(&first)
	g.source = source
	if err := g.SetPolicy(loaded); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// Refresh is [Guard.Policy] after a look for edits. Each verb looks for itself.
func (g *Guard) Refresh(ctx context.Context) *Policy { return g.refreshed(ctx).Policy() }

// refreshed looks at the file, which shows what change notices miss: a swapped link, a mounted volume, an editor's rename.
func (g *Guard) refreshed(ctx context.Context) *activePolicy {
	if g.source == nil || g.stamps(stampOf(g.source.path)) == *g.source.loaded.Load() {
		return g.current.Load()
	}
	g.source.reloading.Lock()
	defer g.source.reloading.Unlock()
	if now := g.stamps(stampOf(g.source.path)); now != *g.source.loaded.Load() {
		g.reload(ctx)
		g.source.loaded.Store(&now)
	}
	return g.current.Load()
}

func (g *Guard) reload(ctx context.Context) {
	changed, err := LoadPolicy(g.source.named, g.source.preset)
	old := g.Policy().Hash()
	if err == nil {
		err = g.SetPolicy(changed)
	}
	if err == nil && g.Policy().Hash() == old {
		return
	}
	event := Event{Severity: audit.Low, Type: audit.TypeSystem, Rule: "policy-reloaded", Details: "The policy changed: " + g.source.path}
	if err != nil {
		event.Severity, event.Rule, event.Details = audit.High, "policy-broken", fmt.Sprintf("The old policy stays in force: %v", err)
	}
	if g.options.OnReload != nil {
		g.options.OnReload(err)
	}
	_ = g.Raise(ctx, Caller{Agent: "trilock", Source: "policy"}, event) // a store that fails denies the calls too
}

// stamps are those of a policy's file, of the files that it leads to, of the project's file and of the trust in that.
type stamps struct{ own, included, project, trust stamp }

func (g *Guard) stamps(own stamp) stamps {
	all := stamps{own: own}
	if active := g.current.Load(); active != nil {
		all.included = stampOf(active.included...)
	}
	if file := g.projectFile(); file != "" {
		all.project, all.trust = stampOf(file), stampOf(memoryFile(trustName(file)))
	}
	return all
}

// Dial returns a guard with the policy, audit log, approvals and quotas of the server at address.
func Dial(ctx context.Context, address, keyFile string, options Options) (*Guard, error) {
	key, err := os.ReadFile(keyFile)
	if err != nil {
		return nil, fmt.Errorf("read the agent's key: %w", err)
	}
	g, err := newGuard(options, keyFile)
	if err != nil {
		return nil, err
	}
	if g.central, err = central.NewClient(address, strings.Trim(string(key), "\ufeff \t\r\n")); err != nil {
		return nil, err
	}
	if err := g.fetchPolicy(ctx); err != nil {
		return nil, err
	}
	return g, nil
}

func (g *Guard) fetchPolicy(ctx context.Context) error {
	terms, err := g.central.Terms(ctx)
	if err != nil {
		return err
	}
	fetched, err := policy.ParseShared(terms.Policy)
	if err != nil {
		return err
	}
	r, err := g.activate(fetched)
	if err != nil {
		return err
	}
	r.agent, r.role, r.settings.PolicyHash = terms.Agent, terms.Role, terms.Version
	g.current.Store(r)
	return nil
}
