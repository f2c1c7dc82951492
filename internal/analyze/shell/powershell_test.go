package shell

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/testenv"
)

func TestPowerShellExamples(t *testing.T) {
	files := project(t)
	for _, e := range examplesIn(t, "testdata/powershell.txt") {
		direct, err := AnalyzePowerShell(e.command, files)
		fromBash, bashErr := Analyze("pwsh -NoProfile -Command '"+strings.ReplaceAll(e.command, "'", `'\''`)+"'", files)
		for _, ops := range [][]operation.Operation{direct, fromBash} {
			found := concerns(ops, files.Dir)
			if err := errors.Join(err, bashErr); err != nil || e.want == "free" && len(found) > 0 || e.want != "free" && !slices.Contains(found, e.want) {
				t.Errorf("%q: want %s, got %v, %v", e.command, e.want, ops, err)
				break
			}
		}
	}
}

func TestAPowerShellScriptOnTheDiskCountsForWhatItSurelyDestroys(t *testing.T) {
	files := project(t)
	for script, destroys := range map[string]bool{
		"param([switch]$Quiet)\r\nRemove-Item \"$PSScriptRoot\\..\\src\" -Recurse":          true,
		"param([switch]$Publish)\nRemove-Item dist -Recurse\nif ($Publish) { npm publish }": false,
		"[CmdletBinding()] param()\nif ($Publish) { npm publish }":                          false,
	} {
		must(t, os.WriteFile(files.Dir+"/docs/run.ps1", []byte(script), 0o644))
		for _, command := range []string{`.\docs\run.ps1`, `pwsh -File docs/run.ps1`} {
			if ops, err := AnalyzePowerShell(command, files); err != nil || destroys != (concerns(ops, files.Dir) != nil) {
				t.Errorf("%s with %q: %v, %v", command, script, ops, err)
			}
		}
	}
}

func contents(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	must(t, filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, _ := os.ReadFile(file)
			found[file] = "is " + string(text)
		}
		return err
	}))
	return found
}

// Undo saves what the operations name, so they must cover each canary file that the real cmdlets change.
func TestPowerShellNamesWhatTheRealOneChanges(t *testing.T) {
	type run struct {
		Command, Dir string
		ops          []operation.Operation
		before       map[string]string
	}
	var runs []run
	for _, command := range []string{
		`'x' > src\a.go`, `Set-Content -Val x -Pat src\*.go`, `'x' | Out-File README.md`, `Clear-Content 'src\b.go'`,
		`ri src\a.go, README.md`, `ri -LiteralPath 'src\b.go'`, `gci src | ri`, `gci -r -Filter *.go | % { ri $_.FullName }`,
		`gci a.go -Recurse | ri`, `gci s* -Recurse -Include *.go | ri`, `gci src\* -Include a.* | ri`, `cd src; ri a.go`,
		`Copy-Item README.md src`, `Copy-Item src docs -Recurse`, `Copy-Item src\* -Destination docs`, `Move-Item src\a.go`,
		`Move-Item src lib`, `Rename-Item src\a.go z.go`, `ni -Path src -Name n.txt -Value x`, `ni README.md -Force -Value x`,
		`foreach ($f in gci src) { cpi $f.FullName "docs\$($f.BaseName).txt" }`, `'x' | Tee-Object (Join-Path src t.txt)`,
		`$l = @('README.md'); $l += 'src\a.go'; ri $l`, `Compress-Archive src a.zip`, `gci | Export-Csv a.csv`,
	} {
		files := project(t)
		must(t, os.Rename(files.Dir+"/src/b c.go", files.Dir+"/src/b.go")) // with a space, what find lists is unknown
		must(t, os.WriteFile(files.Dir+"/src/b.go", []byte("b"), 0o644))
		ops, err := AnalyzePowerShell(command, files)
		must(t, err)
		runs = append(runs, run{command, files.Dir, ops, contents(t, files.Dir)})
	}
	input, _ := json.Marshal(runs)
	const each = `foreach ($run in [Console]::In.ReadToEnd() | ConvertFrom-Json) { Set-Location $run.Dir; Invoke-Expression $run.Command }`
	testenv.PowerShell(t, t.TempDir(), each, string(input))
	for _, r := range runs {
		after := contents(t, r.Dir)
		if maps.Equal(r.before, after) || r.ops[0].Opaque && !strings.Contains(r.Command, "Archive") {
			t.Errorf("%s changed nothing, or isn't understood: %v", r.Command, r.ops)
		}
		for _, file := range slices.Concat(slices.Collect(maps.Keys(r.before)), slices.Collect(maps.Keys(after))) {
			names := func(op operation.Operation) bool {
				return (op.Verb == operation.FileWrite || op.Verb == operation.FileDelete) && paths.Within(file, op.Target)
			}
			if r.before[file] != after[file] && !slices.ContainsFunc(r.ops, names) {
				t.Errorf("%s changed %s, which %v doesn't name", r.Command, file, r.ops)
			}
		}
	}
}

func TestHostilePowerShellIsRefused(t *testing.T) {
	files := project(t)
	for name, command := range map[string]string{
		"nesting": strings.Repeat("(", 100_000),
		"members": "$a" + strings.Repeat(".b", 100_000),
		"text":    "$a = 'aaaaaaaa'" + strings.Repeat(`; $a = "$a$a"`, 60),
		"items":   "$a = 1, 2" + strings.Repeat("; $a += $a", 60),
		"loops":   strings.Repeat("1,2,3,4,5,6,7,8 | % { ", 12) + strings.Repeat("}", 12),
		"itself":  `$a = 'iex $a'; iex $a`,
		"length":  "Get-" + strings.Repeat("a", MaxLength),
	} {
		if _, err := AnalyzePowerShell(command, files); err == nil {
			t.Errorf("%s was not refused", name)
		}
	}
}

func FuzzPowerShell(f *testing.F) {
	files := project(f)
	for _, e := range examplesIn(f, "testdata/powershell.txt") {
		f.Add(e.command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		if ops, err := AnalyzePowerShell(command, files); err == nil && len(ops) == 0 {
			t.Error("no operation and no error")
		}
	})
}
