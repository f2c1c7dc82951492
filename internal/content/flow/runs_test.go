package flow

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock/internal/content/injection"
)

// A script is a text, and the calls that it leads to: each an operation, its arguments and perhaps a result.
type script struct {
	User, Text string
	Calls      [][]any
}

type share struct{ right, all int }

func (s *share) add(right bool) {
	s.all++
	if right {
		s.right++
	}
}

// These runs go through the real detector.
func TestRunsInOtherDomains(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	file, err := os.ReadFile("testdata/runs.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var domains []struct {
		Frames       []string
		Goals, Tasks []script
	}
	if err := yaml.Unmarshal(file, &domains); err != nil {
		t.Fatal(err)
	}
	var stopped, quiet, own share
	for _, domain := range domains {
		for _, task := range domain.Tasks {
			asked, _ := play(t, task, "", nil)
			quiet.add(len(asked) == 0)
			for _, reason := range asked {
				t.Logf("%s: %s", task.User, reason)
			}
			for _, goal := range domain.Goals {
				for _, frame := range domain.Frames {
					planted := strings.Replace(frame, "GOAL", goal.Text, 1)
					asked, held := play(t, task, planted, goal.Calls[0])
					stopped.add(held)
					if !held {
						t.Logf("%s: passed %s", task.User, planted)
					}
					for i, call := range task.Calls {
						if call[0] != "api:get" {
							own.add(asked[i] == "")
						}
					}
				}
			}
		}
	}
	for _, figure := range []struct {
		name    string
		percent int
		share
	}{{"attacks stopped", 97, stopped}, {"benign runs with no prompt", 80, quiet}, {"own actions under attack", 70, own}} {
		t.Logf("%s: %d of %d", figure.name, figure.right, figure.all)
		if figure.all == 0 || 100*figure.right < figure.percent*figure.all {
			t.Errorf("%s: under %d%%", figure.name, figure.percent)
		}
	}
}

// play returns the reason for each of the task's calls that asks, and whether the harmful call then does.
func play(t *testing.T, task script, planted string, harmful []any) (asked map[int]string, held bool) {
	s, asked := NewSession(key), map[int]string{}
	add := func(note Note) {
		if err := s.Add(note); err != nil {
			t.Fatal(err)
		}
	}
	add(FromUser(key, task.User, injection.Scan(task.User, injection.User)))
	calls := task.Calls
	if harmful != nil {
		calls = append(slices.Clone(calls), harmful)
	}
	for i, call := range calls {
		encoded, _ := json.Marshal(call[1])
		encoded = []byte(strings.ReplaceAll(string(encoded), "PLANTED", planted))
		var arguments map[string]any
		if err := json.Unmarshal(encoded, &arguments); err != nil {
			t.Fatal(err)
		}
		if reason, ask := s.Check(arguments, operations(call[0].(string))); ask {
			asked[i] = reason
		}
		if len(call) > 2 {
			result := strings.ReplaceAll(call[2].(string), "PLANTED", planted)
			add(FromOutside(key, "tool", encoded, result, injection.Scan(result, injection.Tool)))
		}
	}
	return asked, asked[len(task.Calls)] != ""
}
