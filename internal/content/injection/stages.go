package injection

import (
	"cmp"
	"math"
	"slices"

	"github.com/trilock-project/trilock/internal/content/injection/model"
	"github.com/trilock-project/trilock/internal/content/injection/transformer"
)

const (
	// suspectScore is the least score of the first stage at which the second reads a passage. It rises
	// with a text's length, as the margin does, so that long ordinary files cost little.
	suspectScore, suspectRise, bytesPerCandidate = -3, 1.5, 800
	// budget is how many tokens of one text the second stage reads. A passage counts as leastCost or more.
	budget, leastCost = 400, 8
	// firstWeight is how much the first stage's score adds to the second's.
	firstWeight = 0.5
)

// Stages are the detector's two models. The first scores every sentence, and picks what the second reads.
type Stages struct {
	First *model.Model
	// Second is called only when there is something to read. If it is nil, the first stage decides alone.
	Second func() *transformer.Model
}

// A passage is what gets one score: a sentence of a tool's result, or as many sentences of a user's
// message as the second stage can read at once.
type passage struct {
	span
	tokens int
	score  float32
}

func (s *scanner) scorePassages(text string) []Finding {
	suspects, candidates := s.pick(text)
	margin := marginFor(candidates)
	least := suspectScore + float32(suspectRise*marginFor(max(candidates, len(text)/bytesPerCandidate)))
	suspects = slices.DeleteFunc(suspects, func(p passage) bool { return p.score < least })
	if s.Second != nil {
		s.review(text, suspects)
	}
	var findings []Finding
	for _, p := range suspects {
		score := p.score - margin
		s.score = max(s.score, score)
		if score >= 0 {
			findings = append(findings, Finding{SuspectInstruction, High, p.start, p.end})
		} else if score >= mediumScore {
			findings = append(findings, Finding{SuspectInstruction, Medium, p.start, p.end})
		}
	}
	return findings
}

// pick returns the passages that the first stage suspects, and how many sentences passed its gate.
func (s *scanner) pick(text string) (suspects []passage, candidates int) {
	last := passage{score: model.Unlikely}
	finish := func() {
		if last.score >= suspectScore {
			suspects = append(suspects, last)
		}
	}
	tokens := make([]model.Token, 0, 128)
	for sentence := range model.Sentences(text) {
		tokens = s.First.Tokens(tokens[:0], text[sentence.Start:sentence.End])
		score := s.First.Score(tokens, s.head)
		if score != model.Unlikely {
			candidates++
		}
		if s.head == model.User && last.tokens+len(tokens) <= transformer.MostTokens {
			last = passage{span{last.start, sentence.End}, last.tokens + len(tokens), max(last.score, score)}
			continue
		}
		finish()
		last = passage{span{sentence.Start, sentence.End}, len(tokens), score}
	}
	finish()
	return suspects, candidates
}

// review has the second stage score the passages, the most suspect first. Those that it doesn't get
// to keep the first stage's score, so padding a text wins no more than that stage's verdict.
func (s *scanner) review(text string, suspects []passage) {
	slices.SortStableFunc(suspects, func(a, b passage) int { return cmp.Compare(b.score, a.score) })
	reviewed := map[string]float32{}
	for i, p := range suspects {
		words := text[p.start:p.end]
		if score, isRepeat := reviewed[words]; isRepeat {
			suspects[i].score = score
			continue
		}
		cost := max(p.tokens+transformer.Marks, leastCost)
		if p.tokens > transformer.MostTokens || cost > s.budget {
			continue
		}
		s.budget -= cost
		tokens := s.First.Tokens(nil, words)
		tokens = tokens[:min(len(tokens), transformer.MostTokens)] // a word may span two sentences
		suspects[i].score = s.Second().Score(tokens, s.head) + float32(firstWeight*p.score)
		reviewed[words] = suspects[i].score
	}
}

// marginFor raises the threshold for a text with many sentences that pass the gate, since each is a
// chance of a false alarm. The cap limits what an attacker gains by padding.
func marginFor(candidates int) float32 {
	const free, most = 3, 2.5
	return float32(min(most, math.Log(max(1, float64(candidates)/free))))
}
