package policy

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/testenv"
)

func TestIndexLeavesOutNoRuleThatConcernsACall(t *testing.T) {
	name := rapid.SampledFrom([]string{"", "a", "b", "A", "a*", "?", "*", `\a`, `a\`, "读"})
	testenv.Property(t, func(t *rapid.T) {
		rules := rapid.SliceOf(rapid.Custom(func(t *rapid.T) Rule {
			return Rule{Agent: name.Draw(t, "agent"), Tool: name.Draw(t, "tool"), Operation: "network:outbound"}
		})).Draw(t, "rules")
		c := &judging{Request: Request{Agent: name.Draw(t, "agent"), Tool: name.Draw(t, "tool")}}
		index := indexRules(rules)
		candidates := index.candidates(c)
		if !slices.IsSorted(candidates) || len(slices.Compact(slices.Clone(candidates))) != len(candidates) {
			t.Fatal("out of order, or repeated:", candidates)
		}
		for i := range rules {
			bound := boundRule{Rule: &rules[i]}
			if bound.concerns(c) && !slices.Contains(candidates, i) {
				t.Fatalf("left out %+v", rules[i])
			}
		}
	})
}
