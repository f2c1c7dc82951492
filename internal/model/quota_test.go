package model

import (
	"context"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/policy"
)

func TestARequestWithNoLimitGetsWhatTheQuotaHasLeft(t *testing.T) {
	tooLarge := says(400, `{"error":{"message":"max_tokens is too large: 5000."}}`)
	u := serve(t, "m", says(200, answer), tooLarge, says(200, answer))
	// The limit is one that this API ignores.
	request := Request{Body: []byte(`{"max_output_tokens":1,"n":2}`)}
	request.Reserve = func(_ context.Context, _ policy.Model, estimate Estimate) (Reservation, error) {
		if !estimate.NoLimit || estimate.Output != 2*longestOutput {
			t.Errorf("estimated %+v", estimate)
		}
		return Reservation{OutputLimit: 10_000, Settle: func(*Usage) error { return nil }}, nil
	}
	for range 2 {
		_, _ = drain(t, ask(t, request, u.Model))
	}
	for i, want := range []string{"5000", "5000", ""} {
		if got := gjson.Get(u.bodies[i], "max_completion_tokens").Raw; got != want {
			t.Errorf("request %d had the limit %q", i, got)
		}
	}
}

func TestUsageThatIsEasilyMissed(t *testing.T) {
	const cached = `"input_tokens":5,"cache_creation_input_tokens":30,"output_tokens":9`
	const split = `"cache_creation":{"ephemeral_5m_input_tokens":10,"ephemeral_1h_input_tokens":20}`
	for _, test := range []struct {
		api    API
		usages []string
		want   Usage
	}{
		{ChatCompletions, []string{`{"prompt_tokens":10,"completion_tokens":5,"total_tokens":915}`}, Usage{Input: 10, Output: 905}},
		{Responses, []string{`{"input_tokens":10,"output_tokens":5,"total_tokens":15}`}, Usage{Input: 10, Output: 5}},
		{Messages, []string{"{" + cached + "," + split + "}", "{" + cached + "}"},
			Usage{Input: 5, Output: 9, CacheWrite: 10, CacheWrite1h: 20}},
	} {
		m := meter{api: test.api}
		for _, usage := range test.usages {
			m.final = m.read(gjson.Parse(usage))
		}
		if m.total() != test.want {
			t.Errorf("%s: used %+v", test.usages, m.total())
		}
	}
}
