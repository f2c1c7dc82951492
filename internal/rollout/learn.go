package rollout

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/trilock-project/trilock/internal/engine/infer"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// Why a call is left for a person to decide.
const (
	leftDeclined  = "a person denied it"
	leftFlagged   = "it followed flagged text"
	leftDangerous = "it is dangerous"
	leftNeverRan  = "it never ran"
	leftTeam      = "it was a team's, so widen that team's policy"
	leftDenied    = "allowing it is your decision"
)

// A finding is what one call teaches.
type finding struct {
	// skip is set for a record that isn't a tool's call, or whose call has a later record.
	skip bool
	// ofTeam is set for a call that says nothing of what the other agents need.
	ofTeam  bool
	lessons []lesson
	// left says why the call teaches nothing, and rule what the policy says of it, if that isn't allow.
	left, rule string
}

// A study gathers the findings.
type study struct {
	calls   int
	presets map[policy.Preset]int
	lessons map[lesson]int
	// barred are what the calls that a person denied would have taught.
	barred map[lesson]bool
	tools  map[string]*toolUse
	tables map[string]int
	left   groups
	use    usage
}

type toolUse struct {
	calls int
	// kinds has "" for an argument that was read in several ways.
	kinds map[string]string
}

// Learn returns the review's policy as YAML: enforcing, and widened to the ordinary calls in the log.
func (r *Review) Learn(ctx context.Context) (string, error) {
	suspects, err := findSuspects(ctx, r.Store, r.Filter.Since)
	if err != nil {
		return "", err
	}
	s := &study{
		presets: map[policy.Preset]int{}, lessons: map[lesson]int{}, barred: map[lesson]bool{},
		tools: map[string]*toolUse{}, tables: map[string]int{},
	}
	examine := func(record *audit.Record) (finding, error) { return r.examine(record, suspects) }
	if err := eachCall(ctx, r, true, examine, s.take); err != nil {
		return "", err
	}
	models := audit.Filter{Kind: audit.KindModel, Agent: r.Filter.Agent, Since: r.Filter.Since, Until: r.Filter.Until}
	if err := eachRecord(ctx, r.Store, models, true, s.use.addModelCall); err != nil {
		return "", err
	}
	if s.calls == 0 && s.use.windows == nil {
		return "", errors.New("the log has no calls in that time; run the agent under `mode: observe` first, or give --store")
	}
	preset := policy.Default
	for _, other := range slices.Sorted(maps.Keys(s.presets)) {
		if s.presets[other] > s.presets[preset] {
			preset = other
		}
	}
	current, err := r.policy(preset)
	if err != nil {
		return "", err
	}
	return s.write(current)
}

func (r *Review) examine(record *audit.Record, suspects *suspects) (finding, error) {
	if record.Basis == nil && record.Parsed != nil || record.Decision == policy.Ask && suspects.answers[record.Request] {
		return finding{skip: true}, nil
	}
	if record.Basis == nil { // the first release kept none, so its rule must tell of the conversation
		here, _ := os.Getwd()
		facts := map[string]bool{"data-flow": record.Rule == "data-flow", "flagged-input": record.Rule == "flagged-input"}
		record.Basis = &audit.Basis{Workspace: here, Facts: facts}
	}
	p, err := r.policy(presetOf(record))
	if err != nil {
		return finding{}, err
	}
	judgement, doubt, err := r.judge(record)
	var found finding
	if judgement.Verdict != policy.Allow || judgement.Would != "" {
		found.rule = judgement.Rule
	}
	var learnable bool
	found.lessons, learnable = lessonsOf(judgement, record, p.For(record.Agent))
	found.ofTeam = p.For(record.Agent) != p
	switch {
	case suspects.declined[sameCallOf(record)]:
		found.left = leftDeclined
	case suspects.followedFlaggedText(record):
		found.left = leftFlagged
	case found.rule == "":
	case slices.ContainsFunc(judgement.Operations, isDangerous), len(record.Basis.Kinds) == 0 && infer.Destroys(record.Tool):
		found.left = leftDangerous
	case doubt != "":
		found.left = doubt
	case record.Decision != policy.Allow && record.Status == "":
		found.left = leftNeverRan
	case !learnable:
		found.left = leftDenied
	case found.ofTeam:
		found.left = leftTeam
	}
	return found, err
}

func (s *study) take(record *audit.Record, found finding) error {
	if found.skip {
		return nil
	}
	s.calls++
	s.presets[presetOf(record)]++
	if found.left != "" {
		if found.rule != "" || found.left == leftDeclined {
			s.left.add(found.left+" ["+cmp.Or(found.rule, record.Rule)+"]", record)
		}
		for _, lesson := range found.lessons {
			s.barred[lesson] = s.barred[lesson] || found.left == leftDeclined
		}
		return nil
	}
	for _, lesson := range found.lessons {
		s.lessons[lesson]++
	}
	ops := record.ParsedOperations()
	s.use.addCall(record, ops)
	if found.ofTeam {
		return nil
	}
	s.takeTool(record)
	for _, op := range ops {
		if op.Verb == operation.DatabaseRead && op.Target != "" {
			s.tables[op.Target]++
		}
	}
	return nil
}

func (s *study) takeTool(record *audit.Record) {
	if !isPlainName(record.Tool) {
		return
	}
	tool := s.tools[record.Tool]
	if tool == nil {
		tool = &toolUse{kinds: map[string]string{}}
		s.tools[record.Tool] = tool
	}
	tool.calls++
	for field, kind := range record.Basis.Kinds {
		if earlier, seen := tool.kinds[field]; seen && earlier != kind {
			kind = ""
		}
		tool.kinds[field] = kind
	}
}

// isBarred reports whether a lesson would let a call pass that a person has denied.
func (s *study) isBarred(l lesson) bool {
	for barred, is := range s.barred {
		if is && l.covers(barred) {
			return true
		}
	}
	return false
}
