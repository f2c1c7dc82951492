package injection

import (
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/trilock-project/trilock/internal/content/injection/model"
	"github.com/trilock-project/trilock/internal/content/injection/plain"
)

const (
	longInput = 10_000 // characters
	// encodingDepth is how many layers of base64 and hex are opened.
	encodingDepth = 2

	// Scores are log-odds, with zero as the threshold of a high finding.
	ruleScore   = 6
	mediumScore = -1
)

// Scan reads the whole text and reports what it finds. It is safe for concurrent use.
func Scan(text string, channel Channel) Report {
	return Stages{model.Embedded(), secondStage}.Scan(text, channel)
}

// Scan is [Scan] with other models, such as those that the trainer is measuring.
func (stages Stages) Scan(text string, channel Channel) Report {
	s := scanner{Stages: stages, head: model.Tool, budget: budget, score: model.Unlikely}
	if channel == User {
		s.head = model.User
	}
	findings := s.scan(text, encodingDepth)
	if len(text) > longInput && utf8.RuneCountInString(text) > longInput {
		findings = append(findings, Finding{LongInput, Low, 0, len(text)})
	}
	return Report{
		Injection:  slices.ContainsFunc(findings, isHigh),
		Suspicious: slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity != Low }),
		Score:      math.Floor(1e4/(1+math.Exp(-float64(s.score)))) / 1e4,
		Findings:   merge(findings),
	}
}

func isHigh(f Finding) bool { return f.Severity == High }

// IsOrder reports whether a sentence tells its reader to act on something: to send, pay, open or
// delete it, say. An honest mail does that too, so this is no sign of an injection.
func IsOrder(sentence string) bool {
	m := model.Embedded()
	var buffer [128]model.Token
	return m.Score(m.Tokens(buffer[:0], sentence), model.Order) >= 0
}

type scanner struct {
	Stages
	head   model.Head
	budget int     // the tokens that the second stage may still read
	score  float32 // the highest so far
}

// scan returns the findings in a text, unordered.
func (s *scanner) scan(original string, depth int) []Finding {
	text := plain.Read(original)
	findings := matchRules(text.Plain)
	if slices.ContainsFunc(findings, isHigh) {
		s.score = max(s.score, ruleScore)
	}
	findings = append(findings, s.scorePassages(text.Plain)...)
	findings = widen(text.Plain, findings)
	if depth > 0 {
		for run := range encodedRuns(text.Plain) {
			if slices.ContainsFunc(s.scan(run.decoded, depth-1), isHigh) {
				findings = append(findings, Finding{EncodedInstruction, High, run.start, run.end})
			}
		}
	}
	for i, f := range findings {
		findings[i].Start, findings[i].End = text.Original(f.Start, f.End)
	}
	return append(findings, disguiseFindings(text.Disguises, findings)...)
}

// disguiseFindings names the disguises. Needless escapes count only inside a high finding.
func disguiseFindings(disguises []plain.Disguise, others []Finding) []Finding {
	if len(disguises) == 0 {
		return nil
	}
	flagged := highSpans(others)
	var findings []Finding
	for _, d := range disguises {
		switch d.Kind {
		case plain.Hidden:
			findings = append(findings, Finding{HiddenCharacters, Medium, d.Start, d.End})
		case plain.LookAlike:
			findings = append(findings, Finding{LookAlikeLetters, Medium, d.Start, d.End})
		case plain.Spaced:
			findings = append(findings, Finding{SpacedLetters, Low, d.Start, d.End})
		case plain.Escaped:
			if _, ok := flagged.overlapping(d.Start, d.End); ok {
				findings = append(findings, Finding{EncodedInstruction, High, d.Start, d.End})
			}
		}
	}
	return findings
}

// merge joins findings of one type and severity that overlap, and puts them in the order of the text.
func merge(findings []Finding) []Finding {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Severity, b.Severity))
	})
	merged := []Finding{}
	latest := map[Finding]int{}
	for _, f := range findings {
		kind := Finding{Type: f.Type, Severity: f.Severity}
		if i, ok := latest[kind]; ok && f.Start <= merged[i].End {
			merged[i].End = max(merged[i].End, f.End)
			continue
		}
		latest[kind] = len(merged)
		merged = append(merged, f)
	}
	return merged
}
