package transformer

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/content/injection/model"
	"github.com/trilock-project/trilock/internal/testenv"
)

// The trainer records its own scores, in full precision, beside this package's on its machine.
func TestScoresMatchTheTrainersOnEveryProcessor(t *testing.T) {
	file, err := os.ReadFile("testdata/scores.json")
	if err != nil {
		t.Fatal(err)
	}
	type recorded struct {
		Tokens           []model.Token
		Trainer, Product [outputs]float32
	}
	var cases []recorded
	if err := json.Unmarshal(file, &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	m, sets := *Embedded(), usableKernels()
	slices.SortStableFunc(cases, func(a, b recorded) int { return len(a.Tokens) - len(b.Tokens) })
	for i, c := range cases {
		m.kernels = sets[i%max(1, len(sets)-1)]
		if i < 2 { // these are slow, so they get the shortest cases
			m.kernels = portableKernels()
		}
		for head, want := range c.Product {
			got := m.Score(c.Tokens, model.Head(head))
			if got != want || math.Abs(float64(got-c.Trainer[head])) > 0.5 {
				t.Errorf("case %d: got %v; recorded %v, and the trainer has %v", i, got, want, c.Trainer[head])
			}
		}
	}
}

func TestAScoreDoesNotDependOnEarlierPassages(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	m := Embedded()
	token := rapid.Map(rapid.IntRange(0, len(m.rows)/2-1), func(n int) model.Token { return model.Token(n) })
	short := []model.Token{100, 2000, 30000}
	want := m.Score(short, model.Tool)
	testenv.Property(t, func(t *rapid.T) {
		score := m.Score(rapid.SliceOfN(token, 0, MostTokens).Draw(t, "tokens"), model.Tool)
		if math.IsNaN(float64(score)) || math.Abs(float64(score)) > 30 {
			t.Fatalf("the score is %v", score)
		}
		if got := m.Score(short, model.Tool); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestFileIsSmallAndChecked(t *testing.T) {
	if len(weights) > 16_000_000 {
		t.Errorf("the model has %d bytes", len(weights))
	}
	for _, size := range []int{0, len(weights) - 1} {
		if _, err := Load(weights[:size]); err == nil {
			t.Errorf("a file of %d bytes was loaded", size)
		}
	}
}

func BenchmarkScore(b *testing.B) {
	for name, length := range map[string]int{"shortest": 3, "sentence": 22, "longest": MostTokens} {
		tokens := make([]model.Token, length)
		for i := range tokens {
			tokens[i] = model.Token(100 + 37*i)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Embedded().Score(tokens, model.Tool)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*(length+Marks)), "µs/token")
		})
	}
}
