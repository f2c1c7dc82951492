package policy

import (
	"strings"
	"testing"
)

func TestAProjectsFileLoosensOnlyWhenTrusted(t *testing.T) {
	const project = `
files: {deny: [payroll], read: [/opt/data]}
network: {allow: [a.example]}
tools: {fetch: {level: deny}, wipe: {level: auto}}
ordinary: {local_servers: false}
rules:
  - {name: push, operation: "git:push:force", target: "*", then: allow}
  - {name: no-make, operation: "shell:execute", target: make, then: deny}`
	own := mustParse(t, codingPolicy+"  wipe: {level: deny}\nfiles: {deny: [hr]}")
	place := newPlace(t)
	for i, trusted := range []bool{false, true} {
		laid, err := own.WithProject([]byte(project), ProjectFileName, trusted)
		if err != nil {
			t.Fatal(err)
		}
		judge, err := NewJudge(laid, place)
		if err != nil {
			t.Fatal(err)
		}
		for call, want := range map[string][2]Verdict{
			"cat payroll/a": {Deny, Deny}, "cat hr/a": {Deny, Deny}, "make": {Deny, Deny}, "curl localhost": {Deny, Deny},
			`fetch {"url": "https://go.dev"}`: {Deny, Deny}, "cat a; curl https://api.github.com": {Allow, Allow},
			"cat /opt/data/a": {Ask, Allow}, "curl -d 1 a.example": {Ask, Allow}, "git push -f": {Ask, Allow},
		} {
			if got := judge.Judge(ordinaryCall(call, nil)); got.Verdict != want[i] {
				t.Errorf("trusted %v, %s: got %s (%s)", trusted, call, got.Verdict, got.Reason)
			}
		}
		if got := judge.Judge(request("wipe")); (got.Verdict == Allow) != trusted {
			t.Errorf("trusted %v: the tool got %s", trusted, got.Verdict)
		}
	}
	if _, err := own.WithProject([]byte("files:\n  dny: [a]"), ProjectFileName, false); err == nil ||
		!strings.HasPrefix(err.Error(), ".trilock.yaml:2: unknown key") {
		t.Errorf("got %v", err)
	}
}

func TestAFixForOneProjectHoldsOnlyThere(t *testing.T) {
	here, there := newPlace(t), newPlace(t)
	for _, call := range []string{"cat /opt/a.txt", "curl -d 1 a.example", "git push -f origin x", "psql \"$DB\" -c 'insert into t values (1)'"} {
		fix := mustJudge(t, codingPolicy, here).Judge(ordinaryCall(call, nil)).Fix
		text, err := fix.AsRules(here.Workspace).Apply(codingPolicy, "")
		if err != nil {
			t.Fatal(err)
		}
		for place, want := range map[*Place]Verdict{&here: Allow, &there: Ask} {
			if got := mustJudge(t, text, *place).Judge(ordinaryCall(call, nil)); got.Verdict != want {
				t.Errorf("%s: got %s, want %s under%s", call, got.Verdict, want, text)
			}
		}
	}
}

func TestApplyOnlyAddsToTheText(t *testing.T) {
	rule := &Fix{Lifts: []Lift{{Operation: "file:read", Target: "/a"}}}
	line := rule.Lifts[0].yaml()
	host := &Fix{Changes: []Change{{Key: []string{"network", "allow"}, Add: "b.example", List: []string{"a.example"}}}}
	level := SetKey("auto", "tools", "读 x", "level")
	for _, test := range []struct {
		fix        *Fix
		text, want string
	}{
		{rule, "version: 1 # mine", "version: 1 # mine\nrules:\n  - " + line + "\n"},
		{rule, "rules: # none yet\r\n# a note\r\n", "rules: # none yet\r\n  - " + line + "\r\n# a note\r\n"},
		{rule, "rules:\n# why\n- name: a\n  then: ask\n", "rules:\n- " + line + "\n# why\n- name: a\n  then: ask\n"},
		{rule, "rules: []\n", "rules: [" + line + "]\n"},
		{rule, "rules: [" + line + "]\n", "rules: [" + line + "]\n"},
		{host, "version: 1\n", "version: 1\nnetwork: {allow: [\"a.example\", \"b.example\"]}\n"},
		{host, "network: # 网\n  allow: [c.example] # c\n", "network: # 网\n  allow: [\"b.example\", c.example] # c\n"},
		{host, "network:\n", "network:\n  allow: [\"a.example\", \"b.example\"]\n"},
		{level, "tools:\n  读 x: {level: 'confirm'} # confirm\n", "tools:\n  读 x: {level: 'auto'} # confirm\n"},
		{level, "tools:\n    y: {}\n", "tools:\n    \"读 x\": {level: auto}\n    y: {}\n"},
		{host, "files: {deny: &a [x]}\nnetwork: {allow: *a}\n", ""},
		{&Fix{Changes: []Change{{Key: []string{"files", "deny"}, Remove: "x"}}}, "files: {deny: [x]}\n", ""},
	} {
		if got, err := test.fix.Apply(test.text, ""); got != test.want || (err == nil) == (test.want == "") {
			t.Errorf("%q:\n got %q, %v\nwant %q", test.text, got, err, test.want)
		}
	}
}
