package policy

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Shareable returns the policy as JSON for an agent's guard on another machine. The files that it
// leads to stand in place, and other teams and the server's own sections are left out.
func (p *Policy) Shareable(agent string) ([]byte, error) {
	var shared map[string]any
	for _, layer := range p.layers {
		var sections map[string]any
		if err := layer.root.Decode(&sections); err != nil {
			return nil, err
		}
		for own := range strings.FieldsSeq(serversOwn) {
			delete(sections, own)
		}
		if shared != nil {
			sections["extends"] = shared
		}
		shared = sections
	}
	if i := p.teamOf(agent); i >= 0 {
		var sections map[string]any
		if err := p.Teams[i].layer.root.Decode(&sections); err != nil {
			return nil, err
		}
		shared["teams"] = []any{map[string]any{"agents": []string{"*"}, "policy": sections}}
	}
	return json.Marshal(shared)
}

// ParseShared reads what [Policy.Shareable] wrote.
func ParseShared(source []byte) (*Policy, error) {
	policy, err := Parse(source, "", Default)
	if err != nil {
		return nil, fmt.Errorf("the server's %w", err)
	}
	policy.shared = true
	policy.Files.Deny = policy.For("").Files.Deny // a sandbox hides the team's denied files too
	return policy, nil
}
