package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/testenv/testhost"
)

// A real agent runs what the page tells it to, and the page's own commands run on a terminal.
func TestDocsWalkThroughWithACodingAgent(t *testing.T) {
	if !testhost.Isolated(t) {
		return
	}
	english, chinese := pages(t)["../../docs/start-coding.md"], pages(t)["../../docs/start-coding.zh.md"]
	steps := func(page string) (found []string) {
		for _, match := range regexp.MustCompile("(?ms)^```console(\n.*?)^```|^> [^`\n]*`([^`]+)`").FindAllStringSubmatch(page, -1) {
			found = append(found, match[1]+match[2])
		}
		return found
	}
	if len(steps(english)) < 8 || !slices.Equal(steps(english), steps(chinese)) {
		t.Fatal("the two languages don't have the same steps")
	}
	r := newHostRig(t, testhost.Claude)
	program, _ := exec.LookPath("trilock")
	for _, step := range steps(english) {
		exchanges := strings.Split(step, "\n$ ")[1:]
		if len(exchanges) == 0 {
			r.session(r.Shell(step))
		}
		for _, exchange := range exchanges {
			command, shown, _ := strings.Cut(strings.TrimSpace(exchange), "\n")
			// A terminal echoes an answer when it is typed, which here is before the question.
			answer := regexp.MustCompile(`(?m)[?\]] ([a-z])\n`).FindStringSubmatch(shown)
			typed := ""
			if answer != nil {
				typed, shown = answer[1], "…"+strings.Replace(shown, answer[0], answer[0][:2]+"…", 1)
			}
			script := "PATH=" + isolate.Quote(filepath.Dir(program)) + ":$PATH NO_COLOR=1 TERM=dumb script -qc " + isolate.Quote(command) + " /dev/null"
			if typed != "" {
				script = "echo " + typed + " | " + script
			}
			output := strings.TrimSpace(strings.ReplaceAll(r.sh(script), "\r", ""))
			if !regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*") + "$").MatchString(output) {
				t.Errorf("the page shows\n%s\nand %s prints\n%s", shown, command, output)
			}
		}
	}
}
