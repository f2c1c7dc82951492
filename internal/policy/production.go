package policy

import (
	"slices"
	"strings"

	"github.com/tidwall/match"
)

// namesProduction reports whether the list under `production` has the name, in any letter case.
func (p *Policy) namesProduction(name string) bool {
	return slices.ContainsFunc(p.Production, func(pattern string) bool {
		return match.Match(strings.ToLower(name), strings.ToLower(pattern))
	})
}
