package policy

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func mustParse(t testing.TB, text string) *Policy {
	t.Helper()
	policy, err := Parse([]byte(text), "", Default)
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestErrorsNameTheLineAndTheNearestWord(t *testing.T) {
	for text, want := range map[string]string{
		"version: 1\ntool: {}":                                   `p.yaml:2: unknown key "tool"; did you mean "tools"?`,
		"tools:\n  a:\n    level: Auto":                          `p.yaml:3: unknown value "Auto"; did you mean "auto"?`,
		"tools:\n  a: {does: [api:gett]}":                        `p.yaml:2: unknown value "api:gett"; did you mean "api:get"?`,
		"tools:\n  a: {arguments: {q: sql:postgresql}}":          `did you mean "sql:postgres"?`,
		"tools:\n  a: {arguments: {'a..b': url}}":                `p.yaml:2: "a..b" is not an argument's name`,
		"tools:\n  a: {rate: 5/fortnight}":                       `p.yaml:2: `,
		"tools:\n  a: {schema: {properties: {n: {maximun: 3}}}}": `"maximun" is not a JSON Schema keyword`,
		"tools:\n  a: {level: ask}":                              `"ask"; write one of auto, confirm, deny`,
		"tools:\n  a: auto":                                      `p.yaml:2: expected keys and values`,
		"extends: codeing":                                       `did you mean "coding"?`,
		"\nrole: develper":                                       `p.yaml:2: unknown role "develper"; did you mean "developer"?`,
		"files:\n  deny: [“payroll/**”]":                         `p.yaml:2: the quotation marks in “payroll/**”`,
		"tools:\n  ‘wipe’: {level: deny}":                        `p.yaml:2: the quotation marks`,
		"tables: {deny: ['`pay`']}":                              `the quotation marks`,
		"files: {deny: [secrets，payroll]}":                       `is read as one entry`,
		"tables:\n  deny:\n    - secrets, payroll":               `p.yaml:3: "secrets, payroll" is read as one entry`,
		"files:\n  deny:\n    - payroll\u00a0":                   `"payroll\u00a0" begins or ends with an invisible character`,
		"files: {deny: [\"\u200bpayroll\"]}":                     `invisible character`,
		"files:\n  deny:\n    - a\n     - b":                     `p.yaml:3: "a - b" runs over several lines`,
		"files:\n  deny:\n    - a\n      b":                      `runs over several lines`,
		"files: {deny: ['payroll/＊＊']}":                          `full-width sign`,
		"files: {deny: [工资／一月.csv]}":                             `full-width sign`,
		"files: {deny: [hr, '!hr/public']}":                      `can't begin with !`,
		"version: 2":                                             `p.yaml:1: version 2 is not supported`,
		"role: reader\nrole: admin":                              `p.yaml:2: "role" is already set on line 1`,
		"files: {read: .}":                                       `expected a list`,
		"files: {deny: ['$HOME/x']}":                             `write ~ for the home folder`,
		"files: {outside: allow}":                                `files.outside is deny or ask`,
		"network:\n  allow:\n    - https://a.example/x":          `p.yaml:3: `,
		"quotas:\n  tokens_per_hour:":                            `p.yaml:2: a value is missing`,
		"quotas: {tokens_per_hour: lots}":                        `expected a whole number, not "lots"`,
		"rules:\n- {name: r, when: 'arg.x > 1', then: deny}":     `p.yaml:2: rule r: unknown name arg`,
		"rules:\n- {name: r, tool: a, then: allow}":              `an allow rule needs a target`,
		"rules:\n- {name: r, then: ask}\n- {name: r, then: ask}": `p.yaml:3: two rules are named "r"`,
		"role: reader\n---\nrole: admin":                         `one YAML document`,
		"# nothing yet\n":                                        `the policy is empty`,
		strings.Repeat("#", MaxSize+1):                           `over the limit`,
	} {
		if _, err := Parse([]byte(text), "p.yaml", Default); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestOddNamesThatAreMeantLoad(t *testing.T) {
	mustParse(t, "files:\n  deny:\n    - 'a, b'\n    - Reports - 2026\n    - x.{a,b}\n    - Ada's\n    - '「甲」乙'\n"+
		"rules:\n- name: r\n  then: ask\n  reason: “One”, and\n    two")
}

func TestADenialWrittenAsInAGitignoreHolds(t *testing.T) {
	judge := mustJudge(t, "tools: {r: {level: auto, arguments: {path: 'file:read'}}}\nfiles: {deny: [/payroll/, '/*.csv', /etc]}", newPlace(t))
	for path, want := range map[string]Verdict{"payroll/a": Deny, "a.csv": Deny, "src/payroll/a": Allow, "src/a.csv": Allow, "etc/a": Allow} {
		if got := judge.Judge(request(`r {"path": "` + path + `"}`)); got.Verdict != want {
			t.Errorf("%s: got %s", path, got.Verdict)
		}
	}
}

func TestOnlyACutThatLoosensCounts(t *testing.T) {
	const start = "tools: {a: {schema: {type: object}}}\nrules:\n- {name: a, when: 'args.n > 1', then: deny}\n"
	for end, want := range map[string]bool{
		"- {name: b, tool: b, then: ask}\n": true,
		"files: {deny: [payroll]}\n":        true,
		"files: {write: [src]}\n":           true,
		"role: reader\n":                    true,
		"\n# a note\n":                      false,
		"files: {read: [., /opt]}\n":        false,
		"- {name: b, operation: 'git:push:force', target: x, then: allow}\n": false,
	} {
		if got := IsCutFrom(start+end, start, "", Default); got != want {
			t.Errorf("without %q: got %v", end, got)
		}
	}
}

func TestAFileChangesItsPresetKeyByKey(t *testing.T) {
	policy := mustParse(t, `
extends: coding
roles: {admin: {permissions: [file:read]}}
files: {read: [docs]}
network:
quotas: {tokens_per_hour: null}
`)
	if admin := policy.Roles["admin"]; !admin.Confirm || len(admin.Permissions) != 1 {
		t.Errorf("admin = %+v", admin)
	}
	if files := policy.Files; !slices.Equal(files.Read, []Path{"docs"}) || !slices.Equal(files.Write, []Path{"."}) || files.Outside != Ask {
		t.Errorf("files = %+v", files)
	}
	if len(policy.Network.Allow) != 3 || policy.Quotas.TokensPerHour != nil || policy.Quotas.ToolCallsPerHour == nil {
		t.Errorf("network = %v, quotas = %+v", policy.Network, policy.Quotas)
	}
}

func TestAPolicyAsEditorsSaveIt(t *testing.T) {
	want := mustParse(t, Starter)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(Starter)
	for name, text := range map[string]string{
		"BOM": "\ufeff" + Starter, "CRLF": strings.ReplaceAll(Starter, "\n", "\r\n"), "UTF-16": utf16, "markers": "---\n" + Starter + "\n---\n",
	} {
		if have := mustParse(t, text); !reflect.DeepEqual(have.Tools, want.Tools) || !reflect.DeepEqual(have.Files, want.Files) || len(have.Rules) != 1 {
			t.Errorf("%s gives another policy", name)
		}
	}
}

func TestStarterIsShortAndItsCommentedLinesWork(t *testing.T) {
	if lines := strings.Count(Starter, "\n"); lines >= 40 {
		t.Errorf("%d lines", lines)
	}
	_, body, _ := strings.Cut(Starter, "\n")
	policy := mustParse(t, strings.NewReplacer("\n# ", "\n", "\n  # ", "\n  ").Replace(body))
	if policy.Extends != Strict || len(policy.Models) != 1 || len(policy.Files.Deny) != 1 {
		t.Errorf("got %+v", policy)
	}
}

func TestLoadIgnoresTheCurrentFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", filepath.Join(home, "config"))
	t.Chdir(t.TempDir())
	if err := os.WriteFile(FileName, []byte("role: admin"), 0o600); err != nil {
		t.Fatal(err)
	}
	if policy, err := Load("", Coding); err != nil || policy.Role != "developer" || policy.Extends != Coding {
		t.Fatalf("got %+v, %v", policy, err)
	}
	file, err := WriteStarter("")
	if err != nil {
		t.Fatal(err)
	}
	if policy, err := Load("", Default); err != nil || policy.File() != file {
		t.Fatalf("got %+v, %v", policy, err)
	}
	if _, err := Load("missing.yaml", Default); err == nil {
		t.Fatal("a named file that is missing fell back to another policy")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(Starter)
	f.Add("tools: &a {x: {schema: *a}}\nroles: *a")
	f.Add("rules: [{name: a, operation: file:read, target: '[', then: ask}]")
	f.Fuzz(func(t *testing.T, text string) {
		policy, err := Parse([]byte(text), "", Default)
		if err != nil {
			return
		}
		if _, known := policy.Roles[policy.Role]; !known || policy.Files.Outside == Allow {
			t.Errorf("loaded an unusable policy from %q", text)
		}
	})
}
