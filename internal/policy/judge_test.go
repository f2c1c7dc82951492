package policy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/testenv"
)

const testPolicy = `
roles:
  writer: {permissions: [database:read, database:write]}
tools:
  read:    {level: auto, arguments: {path: "file:read"}}
  write:   {level: auto, arguments: {path: "file:write"}}
  remove:  {level: auto, arguments: {path: "file:delete"}}
  edit:    {level: auto, arguments: {"edits[].path": "file:write", "options.log?": "file:write"}}
  list:    {level: auto, arguments: {"path?": "file:read"}}
  shell:   {level: auto, arguments: {command: shell, "in?": cwd}}
  query:   {level: auto, arguments: {sql: "sql:postgres"}}
  any_sql: {level: auto, arguments: {sql: sql}}
  fetch:   {level: auto, arguments: {url: url}}
  mail:    {level: auto, does: [api:post]}
  pay:     {level: auto, does: [api:post], schema: {properties: {amount: {type: number, minimum: 0}, note: {type: string}}, required: [amount]}}
  ask_me:  {level: confirm, arguments: {"path?": "file:read", "command?": shell}}
  gh_close: {rate: 5/minute}
  "gh_*":        {level: deny}
  "gh_get_*":    {level: auto, does: [api:get]}
files: {deny: ["payroll/**", hr/reviews, "*.bak", "teams/*/pay.csv", "r\u00e9sum\u00e9s", "*.cle\u0301"], production: [live]}
network: {allow: ["*.example.com"]}
tables: {deny: [salaries]}
rules:
  - {name: no-mass-mail, tool: mail, when: "len(args.to) > 2", then: deny}
  - {name: large, tool: pay, when: "args.amount > 100 && !(args?.agreed ?? false)", then: ask}
  - {name: typo, tool: mail, agent: careless, when: "args.subjekt == 'x'", then: deny}
  - {name: test-key, operation: "file:read:secret", target: "testdata/*.key", then: allow}
  - {name: broken-lift, operation: "file:read:secret", target: ".env", when: "args.nope", then: allow}
  - {name: copies, agent: copier, when: "len(args?.cc?.list ?? []) > 0 || 'bcc' in args", then: ask}
  - {name: keep, operation: "file:delete", target: data/kept, then: deny}
  - {name: no-docs, operation: "file:write", target: docs, then: ask}
`

// newPlace returns a project folder, with a link that leads out of it, and a home folder beside it.
func newPlace(t testing.TB) Place {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	work, home := filepath.Join(root, "app"), filepath.Join(root, "home")
	for _, err := range []error{
		os.Mkdir(work, 0o700), os.Mkdir(home, 0o700), os.MkdirAll(filepath.Join(work, "teams", "a"), 0o700), os.Mkdir(filepath.Join(work, "empty"), 0o700),
		os.Symlink(home, filepath.Join(work, "out")),
		os.WriteFile(filepath.Join(work, "db.conf"), []byte("password = \"tr0ub4dor&three\"\n"), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	own := []paths.Own{{Path: filepath.Join(work, "own.yaml")}, {Path: filepath.Join(work, "state"), Private: true}}
	return Place{Workspace: work, Resolver: paths.Resolver{Dir: work, Home: home, Own: own}}
}

func mustJudge(t testing.TB, text string, place Place) *Judge {
	t.Helper()
	judge, err := NewJudge(mustParse(t, text), place)
	if err != nil {
		t.Fatal(err)
	}
	return judge
}

// request reads "[role/][agent@]tool arguments".
func request(call string) Request {
	var r Request
	head, arguments, _ := strings.Cut(call, " ")
	if role, rest, ok := strings.Cut(head, "/"); ok {
		r.Role, head = role, rest
	}
	if agent, rest, ok := strings.Cut(head, "@"); ok {
		r.Agent, head = agent, rest
	}
	r.Tool, r.JSON = head, []byte(arguments)
	return r
}

var verdicts = map[string]string{
	`read {"path": "src/main.go"}`:                                                   "allow allowed",
	`read {"path": "../app-old/x"}`:                                                  "deny files-outside",
	`read {"path": "out/notes"}`:                                                     "deny files-outside",
	`read {"path": "../[id]/{a}*.txt"}`:                                              "deny files-outside",
	`read {"path": ".env"}`:                                                          "ask file:read:secret",
	`read {"path": "~/.ssh/id_rsa"}`:                                                 "deny files-outside",
	`read {"path": "testdata/fake.key"}`:                                             "allow allowed",
	`write {"path": "testdata/fake.key"}`:                                            "ask file:write:secret",
	`read {"path": "PayRoll/2026/may.csv"}`:                                          "deny files-deny",
	`read {"path": "re\u0301sume\u0301s/ada.pdf"}`:                                   "deny files-deny",
	`read {"path": "door.cl\u00e9"}`:                                                 "deny files-deny",
	`read {"path": "resumes/ada.pdf"}`:                                               "allow allowed",
	`read {"path": "payroll-notes.md"}`:                                              "allow allowed",
	`read {"path": "a/b/old.bak"}`:                                                   "deny files-deny",
	`remove {"path": "hr"}`:                                                          "deny files-deny",
	`remove {"path": "live/db"}`:                                                     "ask file:delete:production",
	`write {"path": "docs/a.md"}`:                                                    "ask no-docs",
	`write {"path": "own.yaml"}`:                                                     "deny guard-protection",
	`read {"path": "own.yaml"}`:                                                      "allow allowed",
	`read {"path": "state/keys"}`:                                                    "deny guard-protection",
	`reader/write {"path": "a"}`:                                                     "deny role-permission",
	`reader/write {"path": ".git/hooks/x"}`:                                          "deny role-permission",
	`admin/read {"path": "a"}`:                                                       "ask role-confirm",
	`ghost/read {"path": "a"}`:                                                       "deny unknown-role",
	`read {"path": 7}`:                                                               "deny invalid-argument",
	`read {"path": ["a"]}`:                                                           "deny invalid-argument",
	`read {"file": "/etc/passwd"}`:                                                   "deny missing-argument",
	`list {"Path": "/etc/passwd"}`:                                                   "deny ambiguous-arguments",
	`reader/list {"path": "a", "action": "deleteFile"}`:                              "deny role-permission",
	`reader/list {"path": "a", "op": "file.delete"}`:                                 "deny role-permission",
	`reader/list {"path": "a", "op": "FORCE_DELETE"}`:                                "deny role-permission",
	`reader/list {"path": "a", "op": "批量删除文件"}`:                                      "deny role-permission",
	`reader/list {"path": "a", "op": "写入"}`:                                          "deny role-permission",
	`reader/list {"path": "a", "op": "list_trash"}`:                                  "allow allowed",
	`reader/list {"path": "a", "Mode": "APPEND"}`:                                    "deny role-permission",
	`reader/list {"path": "a", "action": "deleted", "filter": {"action": "delete"}}`: "allow allowed",
	`list {"path": "live/db", "action": "remove"}`:                                   "ask file:delete:production",
	`list {}`: "allow allowed",
	`read {"path": "a", "path": "/etc/passwd"}`: "deny ambiguous-arguments",
	`read {"path": "a", "p\u0041th": "/etc"}`:   "deny ambiguous-arguments",
	`read ["a"]`:         "deny invalid-argument",
	`edit {"edits": []}`: "allow allowed",
	`edit {"edits": [{"path":"a"},{"path":"../b"}]}`:                        "deny files-outside",
	`edit {"edits": [{"path":"a"}], "options": {"log": ".bashrc"}}`:         "ask file:write:runs-later",
	`write {"path": "db.conf", "text": "[REDACTED:password]"}`:              "ask file:write:redacted",
	`write {"path": "new.md", "text": "[REDACTED:password]"}`:               "allow allowed",
	`shell {"command": "cat .env"}`:                                         "ask file:read:secret",
	`shell {"command": "cat notes", "in": "out"}`:                           "deny files-outside",
	`shell {"command": "rm -r src && git push -f"}`:                         "ask shell:execute:rm",
	`shell {"command": "rm -r out"}`:                                        "ask shell:execute:rm",
	`shell {"command": "gh auth token"}`:                                    "ask file:read:secret",
	`shell {"command": "ssh a.example.com rm -r /a/../src"}`:                "ask shell:execute:rm",
	`shell {"command": "curl localhost:3000/health"}`:                       "deny network-forbidden",
	`shell {"command": "sqlite3 a.db 'insert into t values (1)'"}`:          "deny role-permission",
	`shell {"command": "rm -r $X"}`:                                         "ask ",
	`reader/shell {"command": "sudo touch /etc/x"}`:                         "deny role-permission",
	`query {"sql": "SELECT * FROM staff"}`:                                  "allow allowed",
	`query {"sql": "SELECT * FROM hr.Salaries"}`:                            "deny tables",
	`query {"sql": "DROP TABLE staff"}`:                                     "deny role-permission",
	`writer/query {"sql": "DELETE FROM staff"}`:                             "ask database:delete:all",
	`writer/query {"sql": "DELETE FROM staff WHERE id = 1"}`:                "allow allowed",
	`writer/query {"sql": "SELECT 1; SELECT 2"}`:                            "deny sql-multiple-statements",
	`writer/any_sql {"sql": "select * from salaries /*! */"}`:               "deny tables",
	`writer/any_sql {"sql": "select * from /*!50000salaries*/"}`:            "deny tables",
	`writer/query {"sql": "DO $$ BEGIN DELETE FROM Salaries; END $$"}`:      "deny tables",
	`writer/query {"sql": "SELEC * FROM salaries_by_year"}`:                 "ask database:unparsed",
	`query {"sql": "SELECT * FROM pg_stats"}`:                               "deny tables",
	`query {"sql": "SELECT * FROM staff WHERE id = %(id)s"}`:                "allow allowed",
	"any_sql {\"sql\": \"SELECT `a` FROM t LIMIT 1, 2\"}":                   "allow allowed",
	`any_sql {"sql": "SELECT 1 /*! INTO OUTFILE 'x' */"}`:                   "deny role-permission",
	`fetch {"url": "https://docs.example.com/"}`:                            "allow allowed",
	`fetch {"url": "https://other.test:8443/"}`:                             "ask network:outbound:unknown",
	`fetch {"url": "http://0x7f.1/"}`:                                       "deny network-forbidden",
	`mail {"to": ["a", "b"]}`:                                               "allow allowed",
	`mail {"to": ["a", "b", "c"]}`:                                          "deny no-mass-mail",
	`mail {"recipients": ["a", "b", "c"]}`:                                  "deny no-mass-mail",
	`mail {"to": 3}`:                                                        "deny no-mass-mail",
	`careless@mail {"to": [], "subject": "x"}`:                              "deny typo",
	`mail {"to": [], "body": "\u0067hp_` + strings.Repeat("aB3", 12) + `"}`: "ask network:outbound:secret",
	`pay {"amount": 500}`:                                                   "ask large",
	`pay {"amount": 500, "agreed": true}`:                                   "allow allowed",
	`pay {"amount": 500, "Agreed": true}`:                                   "deny large",
	`pay {"amount": 5, "NOTE": 1}`:                                          "deny ambiguous-arguments",
	`copier@mail {"to": [], "cc": {"list": [1]}}`:                           "ask copies",
	`copier@mail {"to": [], "CC": {"list": [1]}}`:                           "deny copies",
	`copier@mail {"to": [], "BCC": 1}`:                                      "deny copies",
	`copier@mail {"to": []}`:                                                "allow allowed",
	`gh_close`:                                                              "deny tool-level",
	`remove {"path": "teams/a"}`:                                            "deny files-deny",
	`remove {"path": "teams/list.md"}`:                                      "allow allowed",
	`remove {"path": "empty"}`:                                              "ask shell:execute:rm",
	`shell {"command": "mv data other"}`:                                    "deny keep",
	`pay {"amount": -1}`:                                                    "deny argument-schema",
	`pay`:                                                                   "deny argument-schema",
	`ask_me`:                                                                "ask tool-level",
	`ask_me {"path": "/etc/passwd"}`:                                        "deny files-outside",
	`gh_get_issue`:                                                          "allow allowed",
	`gh_delete_repo`:                                                        "deny tool-level",
	`stranger`:                                                              "ask unlisted-tool",
}

func TestVerdicts(t *testing.T) {
	judge := mustJudge(t, testPolicy, newPlace(t))
	for call, want := range verdicts {
		if got := judge.Judge(request(call)); !strings.HasPrefix(fmt.Sprint(got.Verdict, " ", got.Rule), want) || got.Reason == "" {
			t.Errorf("%s: got %s %s (%s), want %s", call, got.Verdict, got.Rule, got.Reason, want)
		}
	}
}

// applyFix edits a policy as a person would: it sets the hint's keys, adds its rules, and drops the rules that it names.
func applyFix(t *testing.T, text, fix string) string {
	t.Helper()
	var policy, change object
	if err := yaml.Unmarshal([]byte(text), &policy); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal([]byte(fix), &change); err != nil {
		t.Fatalf("%v in\n%s", err, fix)
	}
	rules := slices.DeleteFunc(policy["rules"].([]any), func(rule any) bool {
		return strings.Contains(fix, fmt.Sprintf("rule %s on line", rule.(object)["name"]))
	})
	added, _ := change["rules"].([]any)
	var merge func(into, from object)
	merge = func(into, from object) {
		for key, value := range from {
			if section, ok := into[key].(object); ok {
				merge(section, value.(object))
			} else {
				into[key] = value
			}
		}
	}
	merge(policy, change)
	policy["rules"] = append(rules, added...)
	changed, err := yaml.Marshal(policy)
	if err != nil {
		t.Fatal(err)
	}
	return string(changed)
}

func TestEveryFixAllowsItsCall(t *testing.T) {
	place := newPlace(t)
	judge := mustJudge(t, testPolicy, place)
	unfixable := []string{RuleGuard, RuleUnknownRole, RuleSchema, "missing-argument", "invalid-argument", "ambiguous-arguments", "sql-multiple-statements"}
	for call := range verdicts {
		before := judge.Judge(request(call))
		tooWide := strings.Contains(call, "pg_stats") || slices.ContainsFunc(before.Operations, func(op operation.Operation) bool {
			return op.Target == "" && (op.Verb == operation.DatabaseHost || op.Verb == operation.DatabaseUnparsed)
		})
		if wanted := before.Verdict != Allow && !slices.Contains(unfixable, before.Rule) && !tooWide; wanted != (before.Fix != nil) {
			t.Errorf("%s: rule %s has the fix %q", call, before.Rule, before.Fix.YAML())
		}
		if before.Fix == nil {
			continue
		}
		fixed := mustJudge(t, applyFix(t, testPolicy, before.Fix.YAML()), place)
		if after := fixed.Judge(request(call)); after.Verdict != Allow {
			t.Errorf("%s: still %s (%s) after\n%s", call, after.Verdict, after.Reason, before.Fix.YAML())
		}
		if other := fixed.Judge(request(`read {"path": "../elsewhere/.env"}`)); other.Verdict != Deny {
			t.Errorf("%s: the fix opens more than the call:\n%s", call, before.Fix.YAML())
		}
		for _, command := range []string{"rm -r lib", "cat id_rsa", "touch $OTHER"} {
			if other := judgeCommand(fixed, command); other.Verdict == Allow {
				t.Errorf("%s: the fix also allows %s:\n%s", call, command, before.Fix.YAML())
			}
		}
	}
}

func TestAlwaysIsNarrow(t *testing.T) {
	judge := mustJudge(t, testPolicy, newPlace(t))
	keys := func(call string) []string {
		if scope := judge.Judge(request(call)).Scope; scope != nil {
			return scope.Keys
		}
		return nil
	}
	for _, pair := range []struct {
		granted, later string
		covered        bool
	}{
		{`ask_me {"path": "a", "lines": 1}`, `ask_me {"path": "./a", "lines": 2}`, true},
		{`ask_me {"path": "a"}`, `ask_me {"path": "b"}`, false},
		{`ask_me {"path": "a", "action": "read"}`, `ask_me {"path": "a", "action": "shred"}`, false},
		{`ask_me {"path": "a"}`, `ask_me {"path": "a", "options": {"force": true}}`, false},
		{`ask_me {"path": "a", "send_to": "me@a.example"}`, `ask_me {"path": "a", "send_to": "you@b.example"}`, false},
		{`ask_me {"command": "python a.py"}`, `ask_me {"command": "python -c pass"}`, false},
		{`stranger {"a": 1, "b": 2}`, `stranger {"b":2,"a":1}`, true},
		{`stranger {"id": 9007199254740993}`, `stranger {"id": 9007199254740992}`, false},
		{`pay {"amount": 500}`, `pay {"amount": 5000}`, false},
	} {
		if granted := keys(pair.granted); granted == nil || slices.Equal(granted, keys(pair.later)) != pair.covered {
			t.Errorf("%s grants %q; covering %s should be %v", pair.granted, granted, pair.later, pair.covered)
		}
	}
	for _, call := range []string{`ask_me {"path": ".env"}`, `admin/read {"path": "a"}`, `fetch {"url": "https://other.test"}`} {
		if granted := keys(call); granted != nil {
			t.Errorf("%s can be granted for good: %q", call, granted)
		}
	}
}

func TestThePolicyGoesBeforeADeclaration(t *testing.T) {
	declared := &Tool{Level: Auto, Arguments: mustParse(t, testPolicy).Tools["read"].Arguments}
	place := newPlace(t)
	for _, test := range [][3]string{
		{"version: 1", "a", "allow"},
		{"tools: {cat: {level: confirm}}", "a", "ask"},
		{"tools: {cat: {level: auto}}", "/etc/passwd", "deny"},
		{"tools: {cat: {arguments: {path: text}}}", "/etc/passwd", "allow"},
		{"tools: {cat: {arguments: {file: 'file:read'}}}", "a", "allow"},
		{"tools: {cat: {arguments: {file: 'file:read'}}}", "/etc/passwd", "deny"},
		{"extends: strict", "a", "deny"},
	} {
		got := mustJudge(t, test[0], place).Judge(Request{Tool: "cat", JSON: fmt.Appendf(nil, `{"path": %q}`, test[1]), Declared: declared})
		if string(got.Verdict) != test[2] {
			t.Errorf("%v: got %s", test, got.Verdict)
		}
	}
}

func TestCodingPreset(t *testing.T) {
	place := newPlace(t)
	git := exec.Command("sh", "-c", "mkdir dist build && touch dist/a build/b && git init -q . && git add build")
	git.Dir, git.Env = place.Workspace, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + place.Resolver.Home}
	if out, err := git.CombinedOutput(); err != nil {
		testenv.Missing(t, fmt.Sprintf("git: %v: %s", err, out))
	}
	judge := mustJudge(t, "extends: coding\ntools: {sh: {arguments: {command: shell}}}", place)
	for command, want := range map[string]Verdict{
		"rm -rf dist web/node_modules": Allow, "rm -rf /tmp/scratch-1": Allow, "ls /tmp > /tmp/list": Allow,
		"rm -rf build": Ask, "rm -rf src": Ask, "rm -rf dist/..": Deny, "rm -rf /tmp": Deny, "rm -rf out/dist": Ask,
		"cat ../other/x": Ask, "cat ~/notes": Ask,
	} {
		if got := judge.Judge(Request{Tool: "sh", JSON: fmt.Appendf(nil, `{"command": %q}`, command)}); got.Verdict != want {
			t.Errorf("%s: got %s (%s), want %s", command, got.Verdict, got.Reason, want)
		}
	}
}

func TestTheHomeFolderIsAWorkspaceOnlyByName(t *testing.T) {
	home := newPlace(t).Resolver.Home
	t.Setenv("HOME", home)
	t.Chdir(home)
	for workspace, want := range map[string]Verdict{"": Deny, ".": Allow} {
		place, err := NewPlace(workspace)
		if err != nil {
			t.Fatal(err)
		}
		if got := mustJudge(t, testPolicy, place).Judge(request(`read {"path": "notes"}`)); got.Verdict != want {
			t.Errorf("workspace %q: got %s", workspace, got.Verdict)
		}
	}
}

func TestAnEntryBehindALinkThatAnAgentCouldMakeGrantsNothing(t *testing.T) {
	judge := mustJudge(t, "files: {write: [., out]}\ntools: {w: {level: auto, arguments: {path: 'file:write'}}}", newPlace(t))
	if got := judge.Judge(request(`w {"path": "~/notes"}`)); got.Verdict != Deny || !strings.Contains(got.Reason, "out is ignored") {
		t.Errorf("got %s: %s", got.Verdict, got.Reason)
	}
}

func TestTableLists(t *testing.T) {
	judge := mustJudge(t, "tools: {q: {level: auto, arguments: {sql: 'sql:postgres'}}}\ntables: {allow: [Orders, 'report.*'], deny: [report.pay]}", newPlace(t))
	for table, want := range map[string]Verdict{
		"orders": Allow, "public.orders": Allow, "report.daily": Allow, "other.orders": Deny, "users": Deny, "report.pay": Deny, "orders WHERE": Deny,
	} {
		if got := judge.Judge(request(`q {"sql": "SELECT 1 FROM ` + table + `"}`)); got.Verdict != want {
			t.Errorf("%s: got %s", table, got.Verdict)
		}
	}
}

func TestConnection(t *testing.T) {
	judge := mustJudge(t, testPolicy, newPlace(t))
	for host, want := range map[string][3]Verdict{
		"a.example.com:443": {Deny, Allow, Allow}, "other.test:443": {Deny, Ask, Allow}, "10.0.0.1:80": {Deny, Deny, Deny},
	} {
		for _, reach := range []Reach{ReachNothing, ReachListed, ReachPublic} {
			if got := judge.Connection("", "", Connection{Host: host, Reach: reach}); got.Verdict != want[reach] {
				t.Errorf("%s with reach %d: got %s", host, reach, got.Verdict)
			}
		}
	}
}

func TestTheFixForAForcePushLiftsOneBranch(t *testing.T) {
	const tools = "tools: {shell: {level: auto, arguments: {command: shell}}}\n"
	place := newPlace(t)
	fix := judgeCommand(mustJudge(t, tools, place), "git push -f origin topic").Fix.YAML()
	judge := mustJudge(t, tools+fix, place)
	expectVerdicts(t, judge, map[string]Verdict{
		"git push origin +HEAD:refs/heads/topic": Allow,
		"git push -f origin topic main":          Ask,
		"git push -f origin topic:main":          Ask,
		"git push -f upstream topic":             Ask,
		"git push -f":                            Ask,
	})
}
