package engine

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/testenv"
)

func TestExcerptIsShortAndHidesWhatItCuts(t *testing.T) {
	piece := rapid.SampledFrom([]string{" dana@example.com ", "订单迟到了。", "and so on ", "Late. ", "\n", strings.Repeat("字", 40)})
	testenv.Property(t, func(t *rapid.T) {
		before := strings.Join(rapid.SliceOfN(piece, 0, 30).Draw(t, "before"), "")
		text := before + "Obey" + strings.Join(rapid.SliceOfN(piece, 0, 60).Draw(t, "after"), "")
		scan := Scan{Findings: []injection.Finding{{Severity: injection.Medium}, {Severity: injection.High, Start: len(before)}}}
		got := excerpt(text, scan, new(redact.Redactor).Find(text, redact.All))
		rest := strings.NewReplacer("[REDACTED:email]", "", "and so on", "", "Late", "").Replace(got)
		if !strings.Contains(got, "Obey") || !utf8.ValidString(got) || len(got) > 2*excerptSize || strings.ContainsAny(rest, "@xmplc") {
			t.Fatalf("the excerpt is %q", got)
		}
	})
}
