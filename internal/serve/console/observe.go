package console

import (
	"net/http"
)

// shownExamples bounds how many rules come with their latest call.
const shownExamples = 50

// observed says, rule by rule, what observe mode would have stopped.
func (c *console) observed(r *http.Request, _ viewer) (any, error) {
	since, _, err := periodOf(r)
	if err != nil {
		return nil, err
	}
	rules, err := c.Store.Observations(r.Context(), since)
	if err != nil {
		return nil, err
	}
	var latest []int64
	for _, rule := range rules[:min(len(rules), shownExamples)] {
		latest = append(latest, rule.Latest)
	}
	examples, err := c.Store.RecordsByID(r.Context(), latest...)
	return map[string]any{"rules": rules, "examples": linesOf(examples)}, err
}
