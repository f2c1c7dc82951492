package syntax

import (
	"encoding/json"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/testenv"
)

var mutations = flag.Int("mutations", 3000, "how many changed commands to compare with pwsh")

func samples(t testing.TB) (commands []string) {
	for _, file := range []string{"../../../../policy/testdata/powershell.txt", "../../testdata/powershell.txt"} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		commands = append(commands, strings.Split(strings.ReplaceAll(strings.ReplaceAll(string(text), "\n", "\x00"), "⏎", "\n"), "\x00")...)
	}
	return commands
}

// mutated puts pieces that mean something to a tokenizer into commands.
func mutated(commands []string, count int) (changed []string) {
	pieces := append(strings.Fields("' \" ` $ $( ) ( { } @ @( @{ # <# #> ; | & , . : :: [ ] - -- > >> 2> = + $x ${x} “ ’ – \\ "+
		"'' \"\" `\" ;x; 1 * ? % ! .. && ||"), " ", "\n", "\r", "\u00a0", "\u2028", "`\n", "@'\n", "\n'@", "@\"\n", "\n\"@")
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		command := []rune(commands[random.IntN(len(commands))])
		for range 1 + random.IntN(3) {
			at := random.IntN(len(command) + 1)
			command = slices.Replace(command, at, min(at+random.IntN(2), len(command)), []rune(pieces[random.IntN(len(pieces))])...)
		}
		changed = append(changed, string(command))
	}
	return changed
}

// effects lists a tree's commands, redirections, calls and assignments, as realEffects does.
func effects(n *Node) (found []string) {
	word := func(n *Node) string {
		if text, plain := n.Plain(); plain {
			return text
		} else if n.Kind == Parameter {
			return "-" + n.Text
		}
		return "?"
	}
	switch n.Kind {
	case Command:
		var words []string
		for _, part := range n.Parts {
			if part.Kind != Redirect {
				words = append(words, word(part))
			}
		}
		found = append(found, strings.Join(words, "␟"))
	case Redirect:
		found = append(found, ">"+word(n.Parts[0]))
	case Method, Static:
		found = append(found, "."+n.Text[strings.LastIndex(n.Text, ":")+1:])
	case Assign:
		found = append(found, "=")
	}
	for _, part := range n.Parts {
		found = append(found, effects(part)...)
	}
	return found
}

// realEffects only parses. It prints a line for each command: null if that has an error, and so would run nothing.
const realEffects = `using namespace System.Management.Automation.Language
function word($n) {
	if ($n -is [StringConstantExpressionAst]) { $n.Value } elseif ($n -is [ConstantExpressionAst]) { $n.Extent.Text }
	elseif ($n -is [CommandParameterAst]) { '-' + $n.ParameterName } else { '?' }
}
foreach ($text in [Console]::In.ReadToEnd() | ConvertFrom-Json -DateKind String) {
	$errors = $null
	$tree = [Parser]::ParseInput($text, [ref]$null, [ref]$errors)
	if ($errors) { 'null'; continue }
	ConvertTo-Json -Compress @(foreach ($n in $tree.FindAll({ $true }, $true)) {
		if ($n -is [CommandAst]) { @(foreach ($e in $n.CommandElements) { word $e }) -join '␟' }
		elseif ($n -is [FileRedirectionAst]) { '>' + (word $n.Location) }
		elseif ($n -is [InvokeMemberExpressionAst]) { '.' + (word $n.Member) }
		elseif ($n -is [AssignmentStatementAst]) { '=' }
	})
}`

func TestWhatParsesReadsAsInTheRealParser(t *testing.T) {
	var commands []string
	var ours [][]string
	for _, command := range append(samples(t), mutated(samples(t), *mutations)...) {
		if tree, err := Parse(command); err == nil && !strings.Contains(command, "`e") { // which versions read differently
			commands, ours = append(commands, command), append(ours, effects(tree))
		}
	}
	input, _ := json.Marshal(commands)
	lines := strings.Split(strings.TrimSpace(string(testenv.PowerShell(t, t.TempDir(), realEffects, string(input)))), "\n")
	compared := 0
	for i, line := range lines {
		var theirs []string
		if err := json.Unmarshal([]byte(line), &theirs); err != nil {
			t.Fatal(err)
		}
		if theirs == nil {
			continue
		}
		compared++
		slices.Sort(theirs)
		if slices.Sort(ours[i]); !slices.Equal(ours[i], theirs) {
			t.Errorf("%q:\n ours %q\n pwsh %q", commands[i], ours[i], theirs)
		}
	}
	if t.Logf("compared %d", compared); len(lines) != len(commands) || compared < *mutations/4 {
		t.Errorf("compared only %d of %d", compared, len(commands))
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for _, opening := range []string{"(", "$(", "@(", "{", "!", "$a=", "[a]", "@{a=", "if(1){", "a (", "$a[", "$a.b("} {
		if _, err := Parse(strings.Repeat(opening, 100_000)); !errors.Is(err, ErrTooDeep) {
			t.Errorf("%s: %v", opening, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, command := range samples(f) {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		if tree, err := Parse(command); (tree == nil) == (err == nil) {
			t.Errorf("got %v and %v", tree, err)
		}
	})
}
