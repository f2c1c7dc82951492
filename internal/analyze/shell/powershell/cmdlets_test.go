package powershell

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/testenv"
	"github.com/trilock-project/trilock/internal/wordlist"
)

func entries() (all []*cmdlet) {
	for line := range strings.Lines(tableText) {
		if !strings.ContainsAny(line[:1], "\t\n#") {
			names, _, _ := strings.Cut(strings.TrimSuffix(line, ":\n"), ": ")
			first, _, _ := strings.Cut(names, "|")
			all = append(all, lookup(strings.ReplaceAll(first, "*", "x")))
		}
	}
	return all
}

func TestEachFormUsesKnownWords(t *testing.T) {
	for _, c := range entries() {
		if last := c.forms[len(c.forms)-1]; last[0][0] == '[' {
			t.Errorf("%s may have no form that applies", c.name)
		}
		for _, word := range slices.Concat(c.forms...) {
			_, key, isParameter := strings.Cut(word, "$")
			if p, _ := c.parameter(key); isParameter && word[0] != '[' && p.key != key || word[0] == '@' && action(word[1:]) == nil {
				t.Errorf("%s has no %s", c.name, word)
			}
		}
	}
}

const realCmdlets = `@{
	Aliases = @(Get-Alias | ForEach-Object { @{Name = $_.Name; Means = $_.Definition} })
	Parameters = @(foreach ($name in [Console]::In.ReadToEnd() -split ' ') {
		foreach ($p in (Get-Command $name -CommandType Cmdlet, Function -ErrorAction Ignore).Parameters.Values) {
			@{Cmdlet = $name; Names = @($p.Name) + $p.Aliases; Switch = $p.SwitchParameter; Positions = @($p.ParameterSets.Values.Position)}
		}
	})
} | ConvertTo-Json -Depth 4`

func TestTheTableAgreesWithTheRealCmdlets(t *testing.T) {
	var names []string
	for _, c := range entries() {
		if c.parameters != nil && c.name[0] != '[' {
			names = append(names, c.name)
		}
	}
	var real struct {
		Aliases    []struct{ Name, Means string }
		Parameters []struct {
			Cmdlet    string
			Names     []string
			Switch    bool
			Positions []int
		}
	}
	output := testenv.PowerShell(t, t.TempDir(), realCmdlets, strings.Join(names, " "))
	if err := json.Unmarshal(output, &real); err != nil || len(real.Aliases) < 50 || len(real.Parameters) < 500 {
		t.Fatalf("%v: %.500s", err, output)
	}
	for _, alias := range real.Aliases {
		short, full := lookup(alias.Name), lookup(alias.Means)
		if short == nil && !isCmdlet(alias.Name) {
			t.Errorf("%s is taken for a program, and means %s", alias.Name, alias.Means)
		} else if short != nil && (full == nil || !slices.EqualFunc(short.forms, full.forms, slices.Equal)) {
			t.Errorf("%s isn't judged as %s is", alias.Name, alias.Means)
		}
	}
	for _, want := range real.Parameters {
		c := lookup(want.Cmdlet)
		for _, name := range want.Names {
			got, found := c.parameter(name)
			same := slices.ContainsFunc(want.Names, func(name string) bool { return wordlist.Has(strings.Join(got.names, " "), name) })
			if found && (!same || want.Switch != (got.kind == "")) {
				t.Errorf("%s -%s is read as %+v", c.name, name, got)
			}
			positional := slices.DeleteFunc(slices.Clone(c.parameters), func(p parameter) bool { return !p.positional })
			position := slices.IndexFunc(positional, func(p parameter) bool { return p.key == got.key })
			if found && got.positional && !slices.Contains(want.Positions, position) {
				t.Errorf("%s -%s has the positions %v, not %d", c.name, name, want.Positions, position)
			}
		}
	}
}
