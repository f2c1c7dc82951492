package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// loadFiles saves the files in a new folder, and loads main.yaml.
func loadFiles(t *testing.T, files map[string]string) (*Policy, error) {
	folder := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(folder, "main.yaml"), Default)
}

func TestAFileAndItsTeamsKeepTheDenialsBelowThem(t *testing.T) {
	loaded, err := loadFiles(t, map[string]string{
		"base.yaml": "extends: default\nfiles: {deny: [payroll], outside: ask}\ntools: {wipe: {level: deny}}\n" +
			"rules: [{name: no-pay, tool: pay, then: deny}]\nalerts: {console_url: 'https://inside.example'}",
		"main.yaml": `
extends: base.yaml
files: {deny: [hr], write: [src]}
rules: [{name: big, tool: refund, then: ask}]
tools: {read: {level: auto, arguments: {path: "file:read"}}, write: {level: auto, arguments: {path: "file:write"}}}
teams:
  - {agents: ["shop-*"], policy: shop.yaml}
  - {agents: [other], policy: {tools: {read: {level: deny}}}}`,
		"shop.yaml": "\ufefffiles: {deny: [orders], read: [/]}\r\nrules: []\r\n" +
			"tools: {wipe: {level: auto}, list: {level: auto}, refund: {level: auto}, read: {arguments: {note: text}}}\r\n",
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ agent, tool, path, want string }{
		{"bot", "read", "payroll/a", RuleFilesDeny}, {"bot", "read", "hr/a", RuleFilesDeny}, {"bot", "pay", "", "no-pay"},
		{"bot", "write", "src/a", RuleAllowed}, {"bot", "write", "a", RuleFilesOutside},
		{"bot", "list", "", RuleUnlistedTool}, {"bot", "read", "orders", RuleAllowed}, {"bot", "read", "/srv/a", RuleFilesOutside},
		{"shop-1", "list", "", RuleAllowed}, {"shop-1", "read", "orders", RuleFilesDeny}, {"shop-1", "read", "/srv/a", RuleAllowed},
		{"shop-1", "wipe", "", RuleToolLevel}, {"shop-1", "pay", "", "no-pay"}, {"shop-1", "read", "payroll/a", RuleFilesDeny},
		{"shop-1", "refund", "", "big"}, {"other", "read", "a", RuleToolLevel},
	} {
		sent, err := loaded.Shareable(test.agent)
		if err != nil || strings.Contains(string(sent), "inside.example") || test.agent == "bot" && strings.Contains(string(sent), "orders") {
			t.Fatalf("%s is sent %s, %v", test.agent, sent, err)
		}
		remote, err := ParseShared(sent)
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range []*Policy{loaded, remote} {
			judge, err := NewJudge(p, newPlace(t))
			if err != nil {
				t.Fatal(err)
			}
			orders := filepath.Join(judge.Files().Workspace, "orders")
			if judge.FilesFor(test.agent).Denied(orders) != (test.agent == "shop-1") {
				t.Errorf("a sandbox of %s gets the wrong denied files", test.agent)
			}
			got := judge.Judge(Request{Agent: test.agent, Tool: test.tool, JSON: []byte(`{"note": "", "path": "` + test.path + `"}`)})
			if got.Rule != test.want {
				t.Errorf("%v under %s: got %s", test, p.Editable(), got.Rule)
			}
		}
	}
}

func TestAFaultInAnotherFileIsNamed(t *testing.T) {
	const team = "tools: {pay: {rate: 1/hour}}\nteams: [{agents: [a], policy: other.yaml}]"
	for _, test := range []struct{ main, other, want string }{
		{"extends: missing.yaml", "", "missing.yaml: no such file"},
		{"extends: codng", "", `did you mean "coding"`},
		{"extends: other.yaml", "extends: main.yaml", "does one extend itself?"},
		{"extends: other.yaml", "version: 1\ntool: {}", `other.yaml:2: unknown key "tool"`},
		{"teams: [{agents: [a]}]", "", "a team needs"},
		{team, "mode: observe", `other.yaml:1: a team's policy can't set "mode"`},
		{team, "tools: {pay: {rate: 9/hour}}", "tool pay: a team can't"},
		{team, "tools: {web: {trusted: true}}", "tool web: a team can't"},
		{team, "roles: {boss: {}}", `"boss" must be in the common policy`},
	} {
		_, err := loadFiles(t, map[string]string{"main.yaml": test.main, "other.yaml": test.other})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %s", test.main, err, test.want)
		}
	}
	if _, err := ParseShared([]byte(`{"extends": "/etc/hostname"}`)); err == nil || !strings.Contains(err.Error(), "only a policy that is read from a file") {
		t.Errorf("a server named a file here: %v", err)
	}
}
