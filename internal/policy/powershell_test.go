package policy

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const powerShellPolicy = "extends: coding\ntools: {pwsh: {arguments: {command: 'shell:powershell'}}}\n"

// newWindowsProject returns a repository with uncommitted work in src.
func newWindowsProject(t *testing.T) Place {
	place := newPlace(t)
	sh(t, place, `
		git init -q -b main .; rm out db.conf
		mkdir -p src/__pycache__ docs logs web tests scripts dist node_modules payroll
		for f in README.md notes.md package.json data.csv src/app.ts 'docs/my notes.md' scripts/build.ps1 payroll/a.csv; do echo 1 > "$f"; done
		printf '.env\n/logs\ndist\nnode_modules\n__pycache__\n' > .gitignore
		git add .; git -c user.name=t -c user.email=t@example.com commit -qm all
		for f in src/app.ts src/draft.ts src/__pycache__/a.pyc logs/app.log dist/a.js .env; do echo 22 > $f; done`)
	return place
}

func inPowerShell(judge *Judge, command string) Judgement {
	return judge.Judge(Request{Tool: "pwsh", JSON: fmt.Appendf(nil, `{"command": %q}`, command), Undo: true})
}

func TestLabelledPowerShell(t *testing.T) {
	t.Setenv("TEMP", os.TempDir())
	judge := mustJudge(t, powerShellPolicy, newWindowsProject(t))
	text, err := os.ReadFile("testdata/powershell.txt")
	if err != nil {
		t.Fatal(err)
	}
	label := ""
	for line := range strings.SplitSeq(string(text), "\n") {
		if heading, ok := strings.CutPrefix(line, "== "); ok {
			label = heading
		} else if line != "" && label != "" {
			got := inPowerShell(judge, strings.ReplaceAll(line, "⏎", "\n"))
			if (got.Verdict == Allow) != (label == "ordinary") {
				t.Errorf("%s is %s, and got %s: %s", line, label, got.Verdict, got.Reason)
			}
		}
	}
}

func TestPowerShellMeetsTheSameDenials(t *testing.T) {
	judge := mustJudge(t, powerShellPolicy+"files: {deny: [payroll]}", newWindowsProject(t))
	for command, want := range map[string]Verdict{
		`Get-Content PAYROLL\a.csv`:                                       Deny,
		`Get-Content 'payroll.\a.csv'`:                                    Deny,
		`gc p*\*.csv`:                                                     Deny,
		`gci -Recurse | sls ann`:                                          Deny,
		`gci -Recurse -Filter *.CSV | % { gc $_.FullName }`:               Deny,
		`gci -Recurse -Name | % { gc $_ }`:                                Deny,
		`git ls-files | % { gc $_ }`:                                      Deny,
		`Copy-Item . backup -Recurse`:                                     Deny,
		`Compress-Archive * a.zip`:                                        Deny,
		`Invoke-Item payroll\a.csv`:                                       Deny,
		`class A { }; gc payroll\a.csv`:                                   Deny,
		`[IO.StreamReader]::new('payroll\a.csv').ReadToEnd()`:             Deny,
		`findstr ann payroll\a.csv`:                                       Deny,
		`gci -Recurse | Select-Object Name`:                               Allow,
		`gci -Recurse -Filter *.ts | sls ann`:                             Allow,
		`gci src -Recurse | sls ann`:                                      Allow,
		`gci -Recurse | % { $_.FullName } | Select-Object -First 10`:      Allow,
		`gci docs -Recurse -Filter *.md | % { (gc $_.FullName).Count }`:   Allow,
		`Remove-Item docs -Recurse; Write-Host 'payroll\a.csv is denied'`: Allow,
	} {
		if got := inPowerShell(judge, command); got.Verdict != want {
			t.Errorf("%s: got %s (%s), want %s", command, got.Verdict, got.Reason, want)
		}
	}
}
