package engine

import (
	"cmp"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// JudgeIn returns the judge of a policy in a workspace, which may be empty. home is empty for this machine's.
func JudgeIn(p *Policy, workspace, home string) (*policy.Judge, error) {
	g, err := newGuard(Options{Workspace: workspace})
	if err != nil {
		return nil, err
	}
	g.place.Resolver.Home = cmp.Or(home, g.place.Resolver.Home)
	if workspace == "" {
		g.place.Workspace = ""
	}
	active, err := g.activate(p)
	if err != nil {
		return nil, err
	}
	return active.Judge, nil
}

// JudgeRecord returns what a policy says of a recorded call, which must have a basis. Where that
// depends on something that the record doesn't hold, it returns what that is, and the harsher verdict.
func JudgeRecord(judge *policy.Judge, record *audit.Record) (_ policy.Judgement, doubt string) {
	recorded := &policy.Recorded{Basis: *record.Basis, Operations: record.ParsedOperations()}
	request := policy.Request{
		Tool: record.Tool, Agent: record.Agent, Role: record.Role, Dir: record.Folder, JSON: record.Arguments,
		Declared: recorded.Declared(), Recorded: recorded,
	}
	if record.User != "" {
		request.User = &User{ID: record.User}
	}
	harsh := judgeRecorded(judge, request)
	if recorded.Doubt == "" {
		return harsh, ""
	}
	recorded.Lenient = true
	lenient := judgeRecorded(judge, request)
	if lenient.Verdict == harsh.Verdict && lenient.Would == harsh.Would {
		return lenient, ""
	}
	return harsh, recorded.Doubt
}

func judgeRecorded(judge *policy.Judge, request policy.Request) policy.Judgement {
	judgement, config := judge.Judge(request), judge.Policy().Injection
	met := func(rule string) bool {
		if met, known := request.Recorded.Basis.Facts[rule]; known {
			return met
		}
		return !request.Recorded.Suppose("the record doesn't hold the conversation")
	}
	const reason = "The conversation held outside or flagged text."
	switch {
	case judgement.Verdict == Deny:
	case config.DataFlow != Allow && flow.ActsOutward(judgement.Operations) && met(ruleDataFlow):
		judgement.Object(config.DataFlow, ruleDataFlow, reason, nil)
	case config.FlaggedInput != Allow && hasSideEffects(&judgement) && met(ruleFlaggedInput):
		judgement.Object(Ask, ruleFlaggedInput, reason, nil)
	}
	return judgement
}

// MetFlaggedText reports whether a recorded call was found to follow outside or flagged text.
func MetFlaggedText(basis *audit.Basis) bool {
	return cmp.Or(basis.Facts[ruleDataFlow], basis.Facts[ruleFlaggedInput])
}

func (m masker) hideBasis(basis *audit.Basis) *audit.Basis {
	if basis == nil {
		return nil
	}
	hidden := *basis
	hidden.Workspace, hidden.Home, hidden.Facts = m.hide(basis.Workspace), m.hide(basis.Home), map[string]bool{}
	for fact, holds := range basis.Facts {
		hidden.Facts[audit.Cut(m.hide(fact), 1000)] = holds
	}
	return &hidden
}
