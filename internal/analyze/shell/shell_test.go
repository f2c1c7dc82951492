package shell

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/shell/process"
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// project makes a small repository beside a home folder that has the guard's files.
func project(t testing.TB) paths.Resolver {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	dir, home := filepath.Join(root, "project"), filepath.Join(root, "home")
	for _, folder := range []string{dir + "/src", dir + "/.git/hooks", dir + "/docs/.claude", home + "/.local/state/trilock", home + "/.config/trilock", root + "/elsewhere"} {
		must(t, os.MkdirAll(folder, 0o755))
	}
	for _, file := range []string{".env", "README.md", "src/a.go", "src/b c.go", "docs/site.key"} {
		must(t, os.WriteFile(filepath.Join(dir, file), nil, 0o644))
	}
	must(t, os.WriteFile(dir+"/.git/packed-refs", []byte("0123 refs/heads/docs\n"), 0o644))
	must(t, os.Symlink(root+"/elsewhere", dir+"/away"))
	return paths.Resolver{Dir: dir, Home: home, Own: []paths.Own{
		{Path: home + "/.config/trilock/policy.yaml"},
		{Path: home + "/.local/state/trilock", Private: true},
		{Path: home + "/bin/guard"},
	}}
}

type example struct{ want, command string }

func examples(t testing.TB) []example { return examplesIn(t, "testdata/commands.txt") }

func examplesIn(t testing.TB, file string) []example {
	text, err := os.ReadFile(file)
	must(t, err)
	var all []example
	want := ""
	for line := range strings.SplitSeq(string(text), "\n") {
		if heading, ok := strings.CutPrefix(line, "== "); ok {
			want = heading
		} else if line != "" && want != "" {
			all = append(all, example{want, strings.ReplaceAll(line, "⏎", "\n")})
		}
	}
	return all
}

// concerns returns the verbs that aren't plain, and "outside" for a file outside the project.
func concerns(ops []operation.Operation, dir string) []string {
	var found []string
	for _, op := range ops {
		if !slices.Contains(operation.Plain, op.Verb) {
			found = append(found, string(op.Verb))
		} else if strings.HasPrefix(string(op.Verb), "file:") && !paths.Within(op.Target, dir) {
			found = append(found, "outside")
		}
	}
	return found
}

func TestExamples(t *testing.T) {
	files := project(t)
	for _, e := range examples(t) {
		ops, err := Analyze(e.command, files)
		found := concerns(ops, files.Dir)
		if err != nil || e.want == "free" && len(found) > 0 || e.want != "free" && !slices.Contains(found, e.want) {
			t.Errorf("%q: want %s, got %v, %v", e.command, e.want, ops, err)
		}
	}
}

func TestExactOperations(t *testing.T) {
	files := project(t)
	for command, want := range map[string]string{
		"":                                     "shell:execute",
		"cd /etc && cat passwd":                "shell:execute cat, file:read /etc/passwd",
		"git -C web push -uf origin main":      "shell:execute git, git:push:force origin/main",
		"git push -f":                          "shell:execute git, git:push:force */HEAD",
		"git push up a +b:refs/heads/x/y :c":   "shell:execute git, git:push, git:push:force up/x/y, git:push:force up/c",
		"git push -f up topic/$N":              "shell:execute git, git:push:force up/*",
		"git push -f --tags up a":              "shell:execute git, git:push:force up/*, git:push:force up/a",
		"git push --mirror up":                 "shell:execute git, git:push, git:push:force up/*",
		"git push -d git@example.com:a b":      "shell:execute git, network:outbound example.com, git:push:force */b",
		"git push":                             "shell:execute git, git:push",
		`git commit -m "drop rm -rf"`:          "shell:execute git, git:commit",
		"python x.py; python x.py":             "shell:execute python",
		"rm -rf a b":                           "shell:execute rm, file:delete ./a, shell:execute:rm ./a, file:delete ./b, shell:execute:rm ./b",
		`rm -r "$X"`:                           "shell:execute rm, file:write:unknown $X, shell:execute:rm $X",
		"mv src a; mv a b; rm -r b":            "shell:execute mv, file:delete ./src, file:write ./a, file:delete ./a, file:write ./b, shell:execute rm, file:delete ./b, shell:execute:rm ./b, shell:execute:rm ./src",
		"mv README.md src":                     "shell:execute mv, file:delete ./README.md, file:write ./src/README.md",
		"ssh -p 2222 me@example.com rm -r /a":  "shell:execute ssh, network:outbound example.com:2222, shell:execute rm, shell:execute:rm remote:/a",
		"scp README.md example.com:/srv":       "shell:execute scp, network:outbound example.com, file:read ./README.md",
		"nc example.com 25":                    "shell:execute nc, network:outbound example.com:25",
		"git fetch git@example.com:a/b.git":    "shell:execute git, network:outbound example.com",
		"curl -sXDELETE https://example.com/a": "shell:execute curl, api:delete https://example.com/a, network:outbound example.com",
		"sqlite3 a.db 'select * from t'":       "shell:execute sqlite3, file:read ./a.db, database:read t",
	} {
		ops, err := Analyze(command, files)
		var got []string
		for _, op := range ops {
			got = append(got, strings.ReplaceAll(op.String(), files.Dir, "."))
		}
		if err != nil || strings.Join(got, ", ") != want {
			t.Errorf("%q:\n got %s, %v\nwant %s", command, strings.Join(got, ", "), err, want)
		}
	}
}

func hostile() map[string]string {
	nest := func(open, inner, end string, n int) string {
		return strings.Repeat(open, n) + inner + strings.Repeat(end, n)
	}
	calls := "f0() { :; };"
	for i := range 40 {
		calls += fmt.Sprintf("f%d() { f%d; f%d; };", i+1, i, i)
	}
	return map[string]string{
		"length":          strings.Repeat("a", MaxLength+1),
		"subshells":       nest("( ", "a", " )", 100_000),
		"substitutions":   nest("a $(", "a", ")", 500),
		"arithmetic":      "echo $" + nest("(", "1", ")", 100_000),
		"defaults":        "echo " + nest("${a:-", "b", "}", 100_000),
		"keywords":        nest("if a; then ", "a", "; fi", 50_000),
		"wrappers":        strings.Repeat("env ", 100_000) + "a",
		"evals":           strings.Repeat("eval ", 100_000) + "a",
		"own eval":        `x='eval "$x"'; eval "$x"`,
		"own script":      `echo 'sh x; sh x' > x; sh x`,
		"doubling":        "x=ab;" + strings.Repeat("x=$x$x;", 64),
		"arrays":          "x=(a b);" + strings.Repeat(`x=("${x[@]}" "${x[@]}");`, 64),
		"brackets in awk": "awk '" + strings.Repeat("(/[/);", 900) + strings.Repeat("a;", 100_000) + "'",
		"find":            "find " + strings.Repeat("a ", 5000) + strings.Repeat("-name b ", 5000),
		"shifts":          "set -- " + strings.Repeat("a ", 50_000) + strings.Repeat(";shift", 50_000),
		"appends":         strings.Repeat("x+=a;", 50_000),
		"loops":           nest("for i in {a..z}; do ", "a", "; done", 8),
		"braces":          "cat " + strings.Repeat("{a,b}", 15),
		"calls":           calls + "f40",
	}
}

func TestLimitsRefuse(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs up to every limit")
	}
	files := project(t)
	for name, command := range hostile() {
		_, err := Analyze(command, files)
		if refusal, ok := errors.AsType[*operation.Refusal](err); !ok || refusal.Rule != operation.RuleLimit {
			t.Errorf("%s: got %v, want a refusal for size", name, err)
		}
	}
}

func TestLongCommandsAreNotDeep(t *testing.T) {
	files := project(t)
	for _, link := range []string{"a && ", "a | ", "a\n"} {
		ops, err := Analyze(strings.Repeat(link, 3000)+"rm -r src", files)
		if err != nil || !slices.Contains(concerns(ops, files.Dir), string(operation.RecursiveDelete)) {
			t.Errorf("%q: got %v, %v", link, ops, err)
		}
	}
}

func TestALongSeedIsParsed(t *testing.T) {
	command := "sqlite3 a.db <<'END'\n" + strings.Repeat("insert into t values (1, 'some text');\n", 9000) + "END"
	files := project(t)
	ops, err := Analyze(command, files)
	if err != nil || !operation.Any(ops, operation.DatabaseWrite) || concerns(ops, files.Dir) != nil {
		t.Errorf("got %v, %v", ops, err)
	}
}

// Only printf is run, on words that have no substitution of a command.
func TestWordsExpandAsInBash(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		testenv.Missing(t, "bash is not installed")
	}
	files := project(t)
	const setup = `v='a b'; e=; g='src/*'; p=src/a.go; l=(x 'y z'); set -- 1 '2 3'; `
	pieces := []string{
		"a", "src/", ".", "*.md", "R*", ".e?v", "src/[ab]*", `\*`, `\ `, `'q *'`, `""`, `"\$\a"`, `$'\x41\t'`, "{1,2}", "{a..c}",
		"${v}", `"$v"`, "${e}", `"$e"`, "${g}", `"$g"`, "${p%.go}", "${p##*/}", "${p/a/b}", "${p:1:2}", "${#p}", "${v:-d}", "${v:+d}",
		`"${l[@]}"`, "${l[1]}", `"$@"`, "${2}", "${3}",
	}
	word := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 3), func(parts []string) string { return strings.Join(parts, "") })
	testenv.Property(t, func(t *rapid.T) {
		command := setup + `printf '<%s>' start ~/a ` + strings.Join(rapid.SliceOfN(word, 1, 4).Draw(t, "words"), " ")
		run := exec.Command(bash, "--norc", "-c", command)
		run.Dir, run.Env = files.Dir, []string{"HOME=" + files.Home, "LC_ALL=C"}
		want, err := run.Output()
		if err != nil {
			t.Fatal(err)
		}
		var got value.Value
		_, err = process.Record(files, func(p *process.Process) {
			got = p.Capture(func() { newInterpreter(p).Evaluate(value.Of(command)) })
		})
		if err != nil || got.Text != string(want) {
			t.Fatalf("%s\n got %q, %v\nwant %q", command, got.Text, err, want)
		}
	})
}

func FuzzAnalyze(f *testing.F) {
	files := project(f)
	for _, e := range examples(f) {
		f.Add(e.command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		ops, err := Analyze(command, files)
		if _, refused := errors.AsType[*operation.Refusal](err); err != nil && !refused || err == nil && len(ops) == 0 {
			t.Fatalf("got %v, %v", ops, err)
		}
		// Nothing that comes later hides a command.
		ops, err = Analyze("sudo true\n"+command, files)
		if err == nil && !slices.Contains(concerns(ops, files.Dir), string(operation.Sudo)) {
			t.Fatalf("the first line is lost: %v", ops)
		}
	})
}

func BenchmarkAnalyze(b *testing.B) {
	files := project(b)
	commands := []example{
		{"git", `git commit -m "Add the exporter"`},
		{"pipeline", `grep -n "func main" src/a.go | head -20`},
		{"chain", "cd src && go build ./... && go test -race ./... 2>&1 | tee test.log"},
		{"heredoc-100KB", "cat > a.py <<'END'\n" + strings.Repeat("print('a line of code')\n", 4200) + "END"},
		{"1000-commands", strings.Repeat("sed -n 1,5p src/a.go\n", 1000)},
	}
	for name, command := range hostile() {
		commands = append(commands, example{"refused/" + name, command})
	}
	for _, e := range commands {
		b.Run(e.want, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = Analyze(e.command, files)
			}
		})
	}
}

func TestComplete(t *testing.T) {
	files := project(t)
	for command, want := range map[string]bool{
		"": true, "ls src | sort | head -3; git status; git log -3": true, "cd src && rm a.go; echo a > b; mv b c": true,
		"sh -c 'sed -i s/a/b/ src/a.go'": true, "find src -name 'a*' | xargs rm": true, "/bin/cat README.md": true,

		"make": false, "sh clean.sh": false, ". ./clean.sh": false, "./cat": false, "ls; env timeout 5 python x.py": false,
		"git checkout .": false, "git stash drop": false, `rm "$FILE"`: false, "echo > a$RANDOM": false, "tar xf a.tar": false,
		"find . -exec gofmt -w {} +": false, "sed -i.bak s/a/b/ README.md": false, "awk -f x.awk": false, "ls (": false,
	} {
		ops, err := Analyze(command, files)
		if err != nil || operation.Complete(ops) != want {
			t.Errorf("%q: got %v, %v, want complete: %v", command, ops, err, want)
		}
	}
}
