// Package engine is the path of a call: parse, judge, approve, judge again, record, run, inspect.
//
// Every way in calls its [Guard]. The module's root package shows the part that a library user needs.
package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/engine/cache"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/central"
)

// A Policy says what agents may do. docs/policy.md describes its YAML.
type Policy = policy.Policy

// ParsePolicy reads a policy that starts from the default preset.
func ParsePolicy(yaml string) (*Policy, error) { return policy.Parse([]byte(yaml), "", policy.Default) }

// InMemory as [Options.Store] keeps nothing on disk.
const InMemory = ":memory:"

// Options set up a guard. The root package documents the first four.
type Options struct {
	Workspace, Store string
	Approver         Approver
	Protect          []string
	// Undo saves what each call may change. AssumeUndo only judges as if it did, for calls that won't run.
	Undo, AssumeUndo bool
	// OnDecision, if set, sees the final decision on each admitted call.
	OnDecision func(Decision)
	// OnWait, if set, sees each call that begins to wait for a stored request's answer.
	OnWait func(Call, Decision)
	// OnReload, if set, is told when an edit of the policy is put in force, or why it can't be.
	OnReload func(error)
	// RemembersPolicy has the guard call [RememberPolicy] for each policy that it puts in force.
	RemembersPolicy bool
	// OpensStore has [Open] open the store while it reads the policy, and not at its first use.
	OpensStore bool
	// Detector takes the place of the built-in one.
	Detector Detector
	// AlertCourier is a trilock binary. If set, Close leaves undelivered alerts to it and doesn't wait.
	AlertCourier string
}

// A Guard applies a policy to calls. It is safe for concurrent use.
type Guard struct {
	*shared
	// transcript, if set, holds the conversation in place of the store. See [Guard.Transcript].
	transcript *history
	// tools are declarations for calls that bring none. See [Guard.WithTools].
	tools map[string]*Tool
}

// shared is what a guard has in common with those made from it.
type shared struct {
	options  Options
	place    policy.Place
	current  atomic.Pointer[activePolicy]
	source   *policyFile // nil unless the guard was made by Open
	sessions *sessions
	texts    *cache.Cache    // what transcripts have made of texts
	central  *central.Client // nil unless the guard was made by Dial

	// undoFolder is empty unless calls are saved.
	undoFolder string

	stopping    context.Context
	stopWaiting func()

	opening sync.Mutex
	closed  atomic.Bool
	store   atomic.Pointer[state.Store]
}

// An activePolicy is one policy in force. A call that begins under it is judged and recorded under it.
type activePolicy struct {
	*policy.Judge
	settings *state.Settings
	// included are the files that the policy's own leads to.
	included []string
	// agent and role, where a server's key fixes them, go before a caller's own.
	agent, role string
}

// New returns a guard. Close it when done.
func New(p *Policy, options Options) (*Guard, error) {
	g, err := newGuard(options)
	if err == nil {
		err = g.SetPolicy(p)
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// newGuard returns a guard with no policy yet, which hides the private files from agents.
func newGuard(options Options, private ...string) (*Guard, error) {
	options.Store = cmp.Or(options.Store, os.Getenv("TRILOCK_STORE"))
	place, err := policy.NewPlace(options.Workspace)
	if err != nil {
		return nil, err
	}
	// The default locations are protected too: another guard of the same user reads them.
	private, fixed := append(private, state.Files("")...), options.Protect
	if folder, err := memoryFolder(); err == nil {
		private = append(private, folder)
	}
	if options.Store != "" && options.Store != InMemory {
		private = append(private, state.Files(options.Store)...)
	}
	saved := undoFolder(options.Store)
	for _, folder := range slices.Compact([]string{saved, undoFolder("")}) {
		if folder != "" {
			private = append(private, folder)
		}
	}
	for _, locate := range []func() (string, error){os.Executable, policy.UserFile} {
		if file, err := locate(); err == nil {
			fixed = append([]string{file}, fixed...)
		}
	}
	if place, err = place.Protect(true, private...); err != nil {
		return nil, err
	}
	if place, err = place.Protect(false, fixed...); err != nil {
		return nil, err
	}
	g := &Guard{shared: &shared{options: options, place: place, sessions: newSessions(), texts: cache.New()}}
	if options.Undo {
		g.undoFolder = saved
	}
	g.stopping, g.stopWaiting = context.WithCancel(context.Background())
	return g, nil
}

// SetPolicy puts another policy in force. On an error the old one stays.
func (g *Guard) SetPolicy(p *Policy) error {
	r, err := g.activate(p)
	if err != nil {
		return err
	}
	g.current.Store(r)
	if g.options.RemembersPolicy {
		RememberPolicy(p)
	}
	return nil
}

func (g *Guard) activate(p *Policy) (r *activePolicy, err error) {
	if p == nil {
		return nil, errors.New("trilock: a guard needs a policy")
	}
	place := g.place
	files := includedIn(p)
	if p.File() != "" {
		files = append(files, p.File())
	}
	if place, err = place.Protect(false, files...); err != nil {
		return nil, err
	}
	if file := g.projectFile(); file != "" {
		if place, err = place.Protect(false, file); err != nil {
			return nil, err
		}
		if p, err = g.withProject(p, file); err != nil {
			return nil, err
		}
	}
	judge, err := policy.NewJudge(p, place)
	return &activePolicy{Judge: judge, settings: p.Settings(), included: includedIn(p)}, err
}

// WithTools returns g with declarations of tools by name, for calls that bring none of their own.
func (g *Guard) WithTools(tools map[string]*Tool) *Guard {
	view := *g
	view.tools = map[string]*Tool{}
	maps.Copy(view.tools, g.tools)
	maps.Copy(view.tools, tools)
	return &view
}

// Policy returns the policy in force.
func (g *Guard) Policy() *Policy { return g.current.Load().Policy() }

// Workspace returns the project folder, or "" where there is none.
func (g *Guard) Workspace() string { return g.place.Workspace }

// Files returns the policy's `files` section as it applies in the workspace.
func (g *Guard) Files() *policy.FileAccess { return g.current.Load().Files() }

// Hide redacts, as it would a result, what a host or a server itself says to the model.
func (g *Guard) Hide(text string) string {
	active := g.current.Load()
	hidden, _ := active.ResultRedactor().Text(text, active.Policy().Hiding().Results)
	return hidden
}

// FilesFor is [Guard.Files] with the files that the caller's team denies too.
func (g *Guard) FilesFor(caller Caller) *policy.FileAccess {
	active := g.current.Load()
	return active.FilesFor(active.actor(caller).Agent)
}

// Redactor returns a redactor with the policy's patterns and exceptions.
func (g *Guard) Redactor() *redact.Redactor { return g.current.Load().Redactor() }
