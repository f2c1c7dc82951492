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

func TestOnlyACommonLimitIsSharedByTeams(t *testing.T) {
	judge := mustJudge(t, `
unlisted_tools: auto
limits: [{name: all, max: 20, window: 24h}]
teams:
  - {agents: [a, c], policy: {limits: [{name: own, max: 9, window: 24h}]}}
  - {agents: [b], policy: {limits: [{name: own, max: 5, window: 1s}]}}`, newPlace(t))
	for agent, team := range map[string]string{"a": "a", "b": "b", "c": "a"} {
		got := map[string]string{}
		for _, tally := range judge.Judge(Request{Agent: agent, Tool: "refund"}).Tallies {
			got[tally.Name] = tally.Team
		}
		if len(got) != 2 || got["all"] != "" || got["own"] != team {
			t.Errorf("%s counts under %q", agent, got)
		}
	}
}

func TestTwoTeamsCannotBeginWithOneAgent(t *testing.T) {
	_, err := Parse([]byte("teams: [{agents: [a], policy: {}}, {agents: [a, b], policy: {}}]"), "", Default)
	if !strings.Contains(fmt.Sprint(err), `two teams list "a"`) {
		t.Errorf("got %v", err)
	}
}
