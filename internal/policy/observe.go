package policy

import (
	"slices"

	"github.com/trilock-project/trilock/internal/operation"
)

// A Mode says whether a policy or a rule stops calls, or only records what it would do.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"
	Observe Mode = "observe"
)

// Words lists the modes.
func (Mode) Words() []string { return []string{"enforce", "observe"} }

// ObserveWarning is shown wherever a policy that observes is put to work.
const ObserveWarning = "OBSERVE MODE: calls that the policy would stop are recorded, and they run. Nothing is hidden from the model."

// Observes reports whether the whole policy only records what it would do.
func (p *Policy) Observes() bool { return p.Mode == Observe }

// ObservingRules names the rules that only record what they would do.
func (p *Policy) ObservingRules() (names []string) {
	for _, policy := range p.WithTeams() {
		for _, rule := range policy.Rules {
			if rule.Mode == Observe && !slices.Contains(names, rule.Name) {
				names = append(names, rule.Name)
			}
		}
	}
	return names
}

// RefusesFlaggedInput reports whether a message must be scanned before a model may see it.
func (p *Policy) RefusesFlaggedInput() bool { return p.Injection.FlaggedInput == Deny && !p.Observes() }

// Hiding returns the `redact` section as it is in force. A policy that observes hides nothing from the agent or its user.
func (p *Policy) Hiding() Redaction {
	section := p.Redact
	if p.Observes() {
		section.Results, section.Answers, section.StandIns = 0, 0, false
	}
	return section
}

// Judge decides on a call. It reads the file system to resolve paths, and changes nothing.
func (j *Judge) Judge(request Request) Judgement {
	judgement := j.judge(request, true)
	if judgement.Verdict != Allow && j.observesAny() {
		unenforced := judgement
		if judgement = j.judge(request, false); judgement.Verdict != unenforced.Verdict {
			judgement.observe(unenforced.Verdict, unenforced.Rule, unenforced.Reason, unenforced.Fix)
		}
	}
	judgement.observes = j.policy.Observes() && !request.IsCode
	if request.Declared != nil {
		judgement.declared = request.Declared.Level
	}
	return judgement
}

func (j *Judge) observesAny() bool {
	observes := func(other *Judge) bool { return other != nil && other.observesAny() }
	return j.observes || observes(j.untrusted) || slices.ContainsFunc(j.teams, observes)
}

// heldRules returns the rules that hold although the policy observes, or nil if it enforces all.
// A call past a limit can't be read, and so might touch the guard.
func (p *Policy) heldRules() []string {
	if !p.Observes() {
		return nil
	}
	held := []string{RuleGuard, string(operation.MentionGuard), operation.RuleLimit, RuleError}
	for _, rule := range p.Rules {
		if rule.Mode == Enforce {
			held = append(held, rule.Name)
		}
	}
	return held
}

// Object is [Judgement.Overrule] for a verdict that a policy which observes only records.
func (j *Judgement) Object(verdict Verdict, rule, reason string, fix *Fix) {
	if j.observes {
		j.observe(verdict, rule, reason, fix)
	} else {
		j.Overrule(verdict, rule, reason, fix)
	}
}

// observe notes a verdict that isn't enforced. A call that runs unasked takes its grounds.
func (j *Judgement) observe(verdict Verdict, rule, reason string, fix *Fix) {
	if !verdict.Beats(j.Verdict) || j.Would.Beats(verdict) {
		return
	}
	j.Would = verdict
	if j.Verdict == Allow {
		j.Rule, j.Reason, j.Fix = rule, reason, fix
	}
}
