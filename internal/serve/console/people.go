package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
)

// users lists the end users whose name, AGENT/USER, contains a text.
func (c *console) users(r *http.Request, _ viewer) (any, error) {
	usage, err := c.Store.UsersUsage(r.Context(), r.URL.Query().Get("text"))
	return map[string]any{"users": userUses(mostPressing(usage)), "count": len(usage)}, err
}

// A member is someone who can sign in.
type member struct {
	viewer
	// ByProvider says that they are listed only while they are signed in.
	ByProvider bool `json:"by_provider"`
}

type group struct {
	Name approval.Group `json:"name"`
	// Asked names the rules, tools and limits whose requests go to the group.
	Asked   []string `json:"asked"`
	Members []string `json:"members"`
	Waiting int      `json:"waiting"`
}

// groups lists who can sign in, and each group that they or the policy name.
func (c *console) groups(r *http.Request, _ viewer) (any, error) {
	members, noMembers := c.members(r)
	requests, noRequests := c.Store.Requests(r.Context())
	groups := map[approval.Group]*group{}
	named := func(name approval.Group) *group {
		groups[name] = cmp.Or(groups[name], &group{Name: name})
		return groups[name]
	}
	for name, asked := range askers(c.Guard.Policy()) {
		named(name).Asked = slices.Compact(slices.Sorted(slices.Values(asked)))
	}
	for _, request := range requests {
		for _, name := range request.Approvers {
			named(name).Waiting++
		}
	}
	for _, m := range members {
		for _, name := range m.Groups {
			if groups[name] != nil || !m.ByProvider { // a provider has many groups that mean nothing here
				named(name).Members = slices.Compact(append(named(name).Members, m.Name))
			}
		}
	}
	byName := func(a, b *group) int { return cmp.Compare(a.Name, b.Name) }
	return map[string]any{
		"groups": slices.SortedFunc(maps.Values(groups), byName), "members": members, "has_provider": c.provider() != nil,
	}, cmp.Or(noMembers, noRequests)
}

// askers names the tools, rules and limits that ask each group.
func askers(common *engine.Policy) map[approval.Group][]string {
	names := map[approval.Group][]string{}
	for _, policy := range common.WithTeams() {
		for name, tool := range policy.Tools {
			names[tool.Approvers] = append(names[tool.Approvers], name)
		}
		for _, rule := range policy.Rules {
			names[rule.Approvers] = append(names[rule.Approvers], rule.Name)
		}
		for _, limit := range policy.Limits {
			names[limit.Approvers] = append(names[limit.Approvers], limit.Name)
		}
	}
	delete(names, "")
	return names
}

// members has one entry for all keys that give one name the same rights.
func (c *console) members(r *http.Request) (members []member, err error) {
	credentials, err := c.Store.Credentials(r.Context())
	for _, credential := range credentials {
		if credential.Kind == state.KindAgent {
			continue
		}
		next := member{viewerOf(credential), credential.Kind == state.KindSignIn}
		same := func(m member) bool {
			return m.Name == next.Name && m.ReadOnly == next.ReadOnly &&
				m.ByProvider == next.ByProvider && slices.Equal(m.Groups, next.Groups)
		}
		if !slices.ContainsFunc(members, same) {
			members = append(members, next)
		}
	}
	return members, err
}
