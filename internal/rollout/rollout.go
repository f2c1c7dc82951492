// Package rollout holds recorded calls against a policy: to learn a wider one from them, and to
// show what another one would change.
package rollout

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// A Review is a stretch of the log, and the policy that it is held against.
type Review struct {
	Store *state.Store
	// Filter selects the calls. Its Kind is ignored.
	Filter audit.Filter
	// Load returns the policy as it is read by a way in that starts from the given preset.
	Load func(policy.Preset) (*policy.Policy, error)
	// Progress, if set, is told how many calls have been read, and the time of the last.
	Progress func(calls int, reached time.Time)

	policies memo[policy.Preset, *policy.Policy]
	judges   memo[site, *policy.Judge]
}

// A site is where a call was judged.
type site struct {
	preset          policy.Preset
	workspace, home string
}

// A memo makes each value once. It is safe for concurrent use.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) get(key K, create func() (V, error)) (V, error) {
	value, found := m.values.Load(key)
	if !found {
		value, _ = m.values.LoadOrStore(key, sync.OnceValues(create))
	}
	return value.(func() (V, error))()
}

// presetOf returns what a policy without `extends` starts from in the way in that made a record.
func presetOf(record *audit.Record) policy.Preset {
	if name, isHook := strings.CutPrefix(record.Source, "hook:"); isHook {
		if host, err := hosts.Find(name); err == nil {
			return host.Preset()
		}
	}
	if record.Source == "mcp" {
		return policy.Coding
	}
	return policy.Default
}

func (r *Review) policy(preset policy.Preset) (*policy.Policy, error) {
	return r.policies.get(preset, func() (*policy.Policy, error) { return r.Load(preset) })
}

// judge is [engine.JudgeRecord] in the record's own workspace.
func (r *Review) judge(record *audit.Record) (_ policy.Judgement, doubt string, _ error) {
	at := site{presetOf(record), record.Basis.Workspace, record.Basis.Home}
	judge, err := r.judges.get(at, func() (*policy.Judge, error) {
		p, err := r.policy(at.preset)
		if err != nil {
			return nil, err
		}
		return engine.JudgeIn(p, at.workspace, at.home)
	})
	if err != nil {
		return policy.Judgement{}, "", err
	}
	judgement, doubt := engine.JudgeRecord(judge, record)
	return judgement, doubt, nil
}

// eachCall has examine look at the calls on all processors, and gives take its findings in the log's order.
func eachCall[T any](
	ctx context.Context, r *Review, withResults bool, examine func(*audit.Record) (T, error), take func(*audit.Record, T) error,
) error {
	filter, calls := r.Filter, 0
	filter.Kind = audit.KindCall
	return r.Store.Pages(ctx, filter, withResults, func(records []audit.Record) error {
		findings := make([]T, len(records))
		var workers errgroup.Group
		for worker, count := 0, runtime.GOMAXPROCS(0); worker < count; worker++ {
			workers.Go(func() (err error) {
				for i := worker; i < len(records) && err == nil; i += count {
					findings[i], err = examine(&records[i])
				}
				return err
			})
		}
		err := workers.Wait()
		for i := 0; i < len(records) && err == nil; i++ {
			err = take(&records[i], findings[i])
		}
		if calls += len(records); r.Progress != nil {
			r.Progress(calls, records[len(records)-1].Time)
		}
		return err
	})
}

// A group is calls that have something in common, with the first few that differ.
type group struct {
	heading  string
	count    int
	examples []string
}

// groups keeps them in the order of their first calls.
type groups struct {
	list  []*group
	index map[string]*group
}

func (g *groups) add(heading string, record *audit.Record) {
	const mostExamples = 3
	if g.index == nil {
		g.index = map[string]*group{}
	}
	found := g.index[heading]
	if found == nil {
		found = &group{heading: heading}
		g.index[heading], g.list = found, append(g.list, found)
	}
	found.count++
	if len(found.examples) == mostExamples {
		return
	}
	example := record.Tool + " " + audit.Cut(string(record.Arguments), 100)
	if !slices.Contains(found.examples, example) {
		found.examples = append(found.examples, example)
	}
}

func (g *groups) largestFirst() []*group {
	slices.SortStableFunc(g.list, func(a, b *group) int { return b.count - a.count })
	return g.list
}
