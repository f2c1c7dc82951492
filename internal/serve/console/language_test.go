package console_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEverythingIsTranslated(t *testing.T) {
	chinese := string(must(os.ReadFile("web/zh.js")))
	for _, file := range must(filepath.Glob("web/*.js")) {
		for _, text := range regexp.MustCompile(`\bt\(("[^"]+")`).FindAllSubmatch(must(os.ReadFile(file)), -1) {
			if !strings.Contains(chinese, string(text[1])+": ") {
				t.Errorf("%s: zh.js lacks %s", file, text[1])
			}
		}
	}
}

// TestReasonsAreTranslated holds zh-reasons.js to the judge's objections, which would otherwise drift back to English unseen.
func TestReasonsAreTranslated(t *testing.T) {
	chinese := string(must(os.ReadFile("web/zh-reasons.js")))
	objection := regexp.MustCompile(`\.object\([^\n]*?"([^"]* [^"]*\.)"|: +\{[A-Z]\w+, "([^"]+ [^"]+)"\},`)
	gaps := regexp.MustCompile(`%[.\d]*[a-z]|\. |, `)
	for _, folder := range []string{"../../policy", "../../operation", "../../analyze/sql"} {
		files := os.DirFS(folder)
		for _, file := range must(fs.Glob(files, "*.go")) {
			if strings.HasSuffix(file, "_test.go") {
				continue
			}
			for _, format := range objection.FindAllStringSubmatch(string(must(fs.ReadFile(files, file))), -1) {
				for _, words := range gaps.Split(format[1]+format[2], -1) {
					if !strings.Contains(chinese, words) {
						t.Errorf("%s: web/zh-reasons.js lacks %q", file, words)
					}
				}
			}
		}
	}
}
