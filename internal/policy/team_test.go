package policy

import (
	"fmt"
	"strings"
	"testing"
)

func TestATeamKeepsTheCommonApproversAndATrustedProjectsRules(t *testing.T) {
	own := mustParse(t, `
unlisted_tools: auto
tools: {refund: {level: confirm, approvers: finance}}
teams: [{agents: [shop], policy: {rules: [{name: ours, tool: refund, then: ask, approvers: shop}]}}]`)
	p, err := own.WithProject([]byte("rules: [{name: careful, tool: deploy, then: ask}]"), ProjectFileName, true)
	if err != nil {
		t.Fatal(err)
	}
	judge, err := NewJudge(p, newPlace(t))
	if err != nil {
		t.Fatal(err)
	}
	if got := judge.Judge(Request{Agent: "shop", Tool: "refund"}).Approvers.Names(); len(got) != 2 {
		t.Errorf("the approvers are %q", got)
	}
	if got := judge.Judge(Request{Agent: "shop", Tool: "deploy"}); got.Rule != "careful" {
		t.Errorf("got %s [%s]", got.Verdict, got.Rule)
	}
}

func TestTeamsThatShareALimitsTotalsShareItsWindow(t *testing.T) {
	const teams = `teams:
  - {agents: [a], policy: {limits: [{name: day, max: 9, window: 24h}]}}
  - {agents: [b], policy: {limits: [{name: day, max: 5, window: %s}]}}`
	mustParse(t, fmt.Sprintf(teams, "24h"))
	if _, err := Parse(fmt.Appendf(nil, teams, "1s"), "", Default); !strings.Contains(fmt.Sprint(err), "the same window") {
		t.Errorf("got %v", err)
	}
}
