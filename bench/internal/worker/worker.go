// Package worker times a library inside a process of its own, so that its peak memory is its own too.
// The workers in Python and JavaScript keep the same contract: the last argument is a file with a
// JSON list of inputs, and the output is the nanoseconds that one input takes.
package worker

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"
)

// Time passes over the inputs for a third of a second, and prints the median pass's time for one input.
// Inputs are decoded beforehand, and the first is run once to warm up.
func Time[In any](do func(In) error) {
	inputs := Inputs[In]()
	Check(do(inputs[0]))
	var passes []time.Duration
	for begun := time.Now(); time.Since(begun) < time.Second/3; {
		start := time.Now()
		for _, input := range inputs {
			Check(do(input))
		}
		passes = append(passes, time.Since(start))
	}
	fmt.Println(Median(passes).Nanoseconds() / int64(len(inputs)))
}

// Inputs decodes the file that the last argument names.
func Inputs[In any]() (inputs []In) {
	Check(json.Unmarshal(Must(os.ReadFile(os.Args[len(os.Args)-1])), &inputs))
	return inputs
}

// Median returns the middle one of times.
func Median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// Check panics on an error: a measurement that went wrong has no figure.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is [Check] for a call that also returns a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// A Call is one question to a policy engine, with the right answer.
type Call struct {
	Agent     string          `json:"agent"`
	User      string          `json:"user,omitempty"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Denied    bool            `json:"denied,omitempty"`
}

// Expect fails unless the engine gave the right answer.
func (c *Call) Expect(allowed bool) error {
	if allowed == c.Denied {
		return fmt.Errorf("wrong answer to %s's call of %s", c.Agent, c.Tool)
	}
	return nil
}

// A Payment is a call with its arguments decoded, for engines that don't read JSON.
type Payment struct {
	Call
	Arguments struct{ Amount int } `json:"arguments"`
}

// Policy returns the text of the file that the argument before the last names.
func Policy() string { return string(Must(os.ReadFile(os.Args[len(os.Args)-2]))) }
