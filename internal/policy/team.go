package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/operation"
)

// A Team is some agents with a policy of their own. It is laid over the common one, and lifts none of its denials.
type Team struct {
	Agents []string  `yaml:"agents" doc:"The team's agents. A name may hold * and ?."`
	Policy Reference `yaml:"policy" doc:"The team's file, or its keys in place: tools, unlisted_tools, roles, files, network, tables, ordinary, rules and limits."`

	layer   layer
	applied *Policy
}

const teamKeys = "version tools unlisted_tools roles files network tables ordinary rules limits"

// Validate reports a team that lacks one of its two parts.
func (t *Team) Validate() error {
	if len(t.Agents) == 0 || t.Policy.node == nil {
		return errors.New("a team needs `agents` and `policy`")
	}
	return nil
}

// name stays the same when agents are added, and so do the totals that are kept under it.
func (t *Team) name() string { return t.Agents[0] }

func (p *Policy) teamOf(agent string) int {
	return slices.IndexFunc(p.Teams, func(team Team) bool {
		return slices.ContainsFunc(team.Agents, func(pattern string) bool { return match.Match(agent, pattern) })
	})
}

// For returns the policy of an agent's team, or else p. Only a [Judge] of p holds a call to both.
func (p *Policy) For(agent string) *Policy {
	if i := p.teamOf(agent); i >= 0 {
		return p.Teams[i].applied
	}
	return p
}

// WithTeams returns p and the policy of each of its teams.
func (p *Policy) WithTeams() []*Policy {
	all := []*Policy{p}
	for _, team := range p.Teams {
		all = append(all, team.applied)
	}
	return all
}

// readTeams reads the teams of the last layer that has any.
func (p *Policy) readTeams() error {
	var listing layer
	for _, layer := range p.layers {
		if member(layer.root, "teams") != nil {
			listing = layer
		}
	}
	for i := range p.Teams {
		team := &p.Teams[i]
		if slices.ContainsFunc(p.Teams[:i], func(earlier Team) bool { return earlier.name() == team.name() }) {
			return p.blame(listing, fmt.Errorf("two teams list %q first, and only the earlier applies to it", team.name()))
		}
		var err error
		if team.layer, err = listing.follow(team.Policy.node); err != nil {
			return p.blame(listing, err)
		}
		if team.applied, err = p.withTeam(team.name(), team.layer); err != nil {
			return p.blame(team.layer, err)
		}
	}
	return nil
}

func (p *Policy) withTeam(name string, l layer) (*Policy, error) {
	team, err := p.fresh()
	if err != nil {
		return nil, err
	}
	for entry := range slices.Chunk(l.root.Content, 2) {
		if key := entry[0]; !slices.Contains(strings.Fields(teamKeys), key.Value) {
			return nil, at(key, fmt.Errorf("a team's policy can't set %q; it has only %s", key.Value, strings.Join(strings.Fields(teamKeys), ", ")))
		}
	}
	if err := team.lay(l); err != nil {
		return nil, err
	}
	team.Teams = nil
	for i, limit := range team.Limits {
		if !slices.ContainsFunc(p.Limits, func(common Limit) bool { return common.Name == limit.Name }) {
			team.Limits[i].team = name
		}
	}
	for name := range team.Roles {
		if _, common := p.Roles[name]; !common {
			return nil, at(member(l.root, "roles"), fmt.Errorf("the role %q must be in the common policy too", name))
		}
	}
	// The store and the inspection apply these, so judging by both policies doesn't keep them.
	for name := range team.Tools {
		common, _ := p.Tool(name, nil)
		own, _ := team.Tool(name, nil)
		changesRate := common.Rate != (Tool{}).Rate && own.Rate != common.Rate
		if changesRate || common.Approvers != "" && own.Approvers != common.Approvers || own.Trusted && !common.Trusted {
			return nil, at(member(l.root, "tools"), fmt.Errorf("tool %s: a team can't trust it, or change its common rate or approvers", name))
		}
	}
	return team, nil
}

// withTeam returns the verdict of the agent's team in place of the common policy's, unless that is a denial.
func (j *Judge) withTeam(agent string, common Judgement, judge func(team *Judge) Judgement) Judgement {
	i := j.policy.teamOf(agent)
	if i < 0 || common.Verdict == Deny {
		return common
	}
	own := judge(j.teams[i])
	for _, group := range common.Approvers { // a team's rule would take the place of the tool's own
		own.Approvers = own.Approvers.With(group)
	}
	// Data flow goes by the operations, which a team's declaration of a tool must not hide.
	for _, op := range common.Operations {
		if slices.Contains(operation.Plain, op.Verb) && !slices.Contains(own.Operations, op) {
			own.Operations = append(own.Operations, op)
		}
	}
	return own
}

// FilesFor is [Judge.Files] with the files that an agent's team denies too.
func (j *Judge) FilesFor(agent string) *FileAccess {
	files := j.files
	if i := j.policy.teamOf(agent); i >= 0 {
		files.deny = slices.Concat(files.deny, j.teams[i].files.deny)
	}
	return &files
}
