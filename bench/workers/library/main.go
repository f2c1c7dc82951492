// Command library times Trilock as a Go library. Its arguments are a job, a store, a policy and the inputs.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/bench/internal/worker"
)

func main() {
	ctx := context.Background()
	guard := worker.Must(trilock.New(worker.Must(trilock.ParsePolicy(worker.Policy())), trilock.Options{Store: os.Args[2]}))
	switch job := os.Args[1]; job {
	case "check":
		worker.Time(func(call worker.Call) error {
			if decision := guard.Check(ctx, convert(call)); call.Expect(decision.Allowed()) != nil {
				return fmt.Errorf("%s: %s", call.Arguments, decision.Message())
			}
			return nil
		})
	case "redact":
		worker.Time(func(text string) error {
			if hidden, _ := guard.Redact(text, trilock.Secrets|trilock.Personal); hidden == text {
				return errors.New("missed the planted token")
			}
			return nil
		})
	case "scan":
		worker.Time(func(text string) error {
			trilock.Scan(text, trilock.FromTool)
			return nil
		})
	case "run":
		worker.Time(func(text string) error {
			_, _, err := guard.Run(ctx, trilock.Call{Tool: "lookup"}, func(context.Context, json.RawMessage) (string, error) { return text, nil })
			return err
		})
	default:
		record(ctx, guard, worker.Must(strconv.ParseInt(job, 10, 64)))
	}
	worker.Check(guard.Close())
}

func convert(call worker.Call) trilock.Call {
	caller := trilock.Caller{Agent: call.Agent}
	if call.User != "" {
		caller.User = &trilock.User{ID: call.User}
	}
	return trilock.Call{Tool: call.Tool, Arguments: call.Arguments, Caller: caller}
}

// record admits count calls from 64 callers, and prints the time that passed for each.
func record(ctx context.Context, guard *trilock.Guard, count int64) {
	calls := worker.Inputs[worker.Call]()
	var next atomic.Int64
	var callers sync.WaitGroup
	start := time.Now()
	for range 64 {
		callers.Go(func() {
			for n := next.Add(1); n <= count; n = next.Add(1) {
				call := calls[int(n)%len(calls)]
				worker.Check(call.Expect(guard.Admit(ctx, convert(call)).Allowed()))
			}
		})
	}
	callers.Wait()
	fmt.Println(time.Since(start).Nanoseconds() / count)
}
