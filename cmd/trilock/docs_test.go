package main

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/replay"
)

// pages returns the text of each page of the manual, by its path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range []string{"../../*.md", "../../docs/*.md", "../../examples/*.md"} {
		files, _ := filepath.Glob(pattern)
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			texts[file] = string(text)
		}
	}
	if len(texts) < 20 {
		t.Fatalf("found only %d pages", len(texts))
	}
	return texts
}

func blocks(text, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestDocsPoliciesLoad(t *testing.T) {
	for page, text := range pages(t) {
		for _, block := range blocks(text, "yaml") {
			_, err := engine.ParsePolicy(block)
			if strings.HasPrefix(block, "- ") {
				_, err = replay.ReadExamples(strings.NewReader(block))
			}
			if err != nil {
				t.Errorf("%s: %v in\n%s", page, err, block)
			}
		}
	}
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	for page, text := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

// trilockCommands returns the arguments of each trilock command in a script.
func trilockCommands(script string) (commands [][]string) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil // a synopsis, such as `trilock init claude|codex`
	}
	syntax.Walk(parsed, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 1 && call.Args[0].Lit() == "trilock" {
			commands = append(commands, literals(call)[1:])
		}
		return true
	})
	return commands
}

func literals(call *syntax.CallExpr) (words []string) {
	for _, word := range call.Args {
		text, _ := expand.Literal(&expand.Config{}, word)
		words = append(words, text)
	}
	return words
}

// Each command that the manual gives, in a block or in a sentence, exists with those flags.
func TestDocsCommandsParse(t *testing.T) {
	count := 0
	for page, text := range pages(t) {
		scripts := blocks(text, "sh")
		for _, match := range regexp.MustCompile("(?m)`(trilock [^`]+)`|^(?:\\$ |    )(trilock .*)").FindAllStringSubmatch(text, -1) {
			scripts = append(scripts, match[1]+match[2])
		}
		for _, script := range scripts {
			for _, words := range trilockCommands(script) {
				count++
				command, rest, err := newRootCommand(allCommands()).Find(words)
				if err == nil {
					command.InitDefaultVersionFlag()
					err = command.ParseFlags(rest)
				}
				// A sentence may name a flag without its value.
				if unknown := (*pflag.NotExistError)(nil); errors.As(err, &unknown) || command == nil || !command.HasParent() && !slices.Contains([]string{"--version", "completion"}, words[0]) {
					t.Errorf("%s: trilock %s: %v", page, strings.Join(words, " "), err)
				}
			}
		}
	}
	if count < 100 {
		t.Errorf("found only %d commands", count)
	}
}
