package undo

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// BenchmarkCheckpoint times a warm checkpoint and `git status` in turns on one tree, and reports the
// longest that a call waited while the first checkpoint was made.
func BenchmarkCheckpoint(b *testing.B) {
	for _, files := range []int{2_000, 20_000, 200_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			p := newProject(b)
			for i := range files {
				p.write(fmt.Sprintf("src/part%d/package%d/file%d.go", i/400, i/16, i), strings.Repeat(fmt.Sprintln("// line of", i), 60))
			}
			p.sh("git init -q; git config gc.auto 0; git add .; git commit -qm all; git gc -q; sleep 1; git status")
			var longest, checkpoints, statuses time.Duration
			checkpoint := func() (time.Duration, []Gap) {
				start := time.Now()
				key, gaps := p.begin()
				took := time.Since(start)
				p.finish(key)
				return took, gaps
			}
			for complete := false; !complete; {
				took, gaps := checkpoint()
				longest, complete = max(longest, took), len(gaps) == 0
			}
			for b.Loop() {
				took, _ := checkpoint()
				checkpoints += took
				start := time.Now()
				p.must(p.command("git", "status").Run())
				statuses += time.Since(start)
			}
			b.ReportMetric(float64(checkpoints)/float64(b.N), "ns/op")
			b.ReportMetric(float64(checkpoints)/float64(statuses), "x-git-status")
			b.ReportMetric(longest.Seconds(), "s-first")
		})
	}
}

// BenchmarkNamedTarget times saving one file before an edit, and noting the edit after it.
func BenchmarkNamedTarget(b *testing.B) {
	p := newProject(b)
	var saving, noting time.Duration
	for i := 0; b.Loop(); i++ {
		start := time.Now()
		key, _ := p.begin("a.go")
		saving += time.Since(start)
		p.write("a.go", strings.Repeat("// a line of the file\n", 400)+fmt.Sprint(i))
		start = time.Now()
		p.finish(key)
		noting += time.Since(start)
	}
	b.ReportMetric(float64(saving)/float64(b.N), "ns/op")
	b.ReportMetric(float64(noting)/float64(b.N), "ns-after")
}
