// Package trilock stands between an AI agent and its tools. A model decides what it wants to do;
// a [Guard] decides what it may do.
//
// Load a policy with [LoadPolicy], make a guard with [New], and pass each tool through [Wrap], so
// that it runs only when allowed. Give each of the user's messages to [Guard.UserInput], and the
// agent's answer to [Guard.Answer].
//
// Where another process runs the tool, call [Guard.Admit] before it and [Guard.Inspect] after.
// [Guard.Check] judges a call without running or recording it. [Scan] and [Guard.Redact] work on
// any text.
//
// Every error inside the guard is a denial. The guard reads a call's arguments, not the program
// that the call starts: only package sandbox holds against what `python x.py` does.
package trilock

import (
	"context"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
)

// A Policy says what agents may do. It never changes once loaded. docs/policy.md describes its YAML.
type Policy struct{ loaded *policy.Policy }

// LoadPolicy reads the policy in file. With no file it takes the one that TRILOCK_POLICY names,
// else the one in the user's config folder, else the built-in default. It never looks in the
// current folder: a cloned repository must not set its own rules. If the file has only just
// changed, it waits a moment for the save to end.
func LoadPolicy(file string) (*Policy, error) {
	return newPolicy(engine.LoadPolicy(file, policy.Default))
}

// ParsePolicy reads a policy from its YAML.
func ParsePolicy(yaml string) (*Policy, error) { return newPolicy(engine.ParsePolicy(yaml)) }

func newPolicy(loaded *policy.Policy, err error) (*Policy, error) {
	if err != nil {
		return nil, err
	}
	return &Policy{loaded}, nil
}

func (p *Policy) inner() *policy.Policy {
	if p == nil {
		return nil // which the engine refuses
	}
	return p.loaded
}

// InMemory as [Options.Store] keeps nothing on disk.
const InMemory = ":memory:"

// Options set up a guard. The zero value is ready to use.
type Options struct {
	// Workspace is the project folder. It defaults to the current one, unless that is / or the home folder.
	Workspace string
	// Store holds the audit log, approvals and quotas: a file, a postgres:// URL or [InMemory]. It
	// defaults to TRILOCK_STORE, and then to a file in the user's state folder. It is opened when
	// it is first needed.
	Store string
	// Approver is asked about calls that need a person. With none, such a call is refused with the
	// id of a request that `trilock approve` can answer.
	Approver Approver
	// Protect names more files that no agent may change, beside the policy, the store and the running program.
	Protect []string
	// Undo saves what each call may change before it runs, so that `trilock undo` can take it back.
	// Nothing is saved with an [InMemory] store. docs/undo.md has the rest.
	Undo bool
}

func (o Options) inner() engine.Options {
	return engine.Options{
		Workspace: o.Workspace, Store: o.Store, Approver: o.Approver.inner(), Protect: o.Protect, Undo: o.Undo,
	}
}

// A Guard applies a policy to calls. Make one with [New] or [Dial]. It is safe for concurrent use.
type Guard engine.Guard

func (g *Guard) inner() *engine.Guard { return (*engine.Guard)(g) }

// New returns a guard. Close it when done.
func New(p *Policy, options Options) (*Guard, error) {
	g, err := engine.New(p.inner(), options.inner())
	return (*Guard)(g), err
}

// Open is [New] with the policy that [LoadPolicy] finds. Each later edit of that file is in force
// from the next call on. While the file is broken, the last good policy stays.
func Open(file string, options Options) (*Guard, error) {
	g, err := engine.Open(file, policy.Default, options.inner())
	return (*Guard)(g), err
}

// Dial returns a guard that judges calls here by the policy of the `trilock serve` at address, and
// keeps its audit log, approvals and quotas there. The key in keyFile fixes the agent's name and
// role, and only the server's approvers are asked. While the server can't be reached, calls are denied.
// Data flow and the quotas of model calls stay in this machine's store.
func Dial(ctx context.Context, address, keyFile string, options Options) (*Guard, error) {
	g, err := engine.Dial(ctx, address, keyFile, options.inner())
	return (*Guard)(g), err
}

// SetPolicy puts another policy in force, also while calls are under way. On an error the old one stays.
func (g *Guard) SetPolicy(p *Policy) error { return g.inner().SetPolicy(p.inner()) }

// Close releases the store. No call is admitted after it.
func (g *Guard) Close() error { return g.inner().Close() }
