package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
)

// The scripts of the commands that work on a store. They get an agent to fill it, and a receiver of alerts.
func TestStoreScripts(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/up" {
			http.Error(w, "no_service", http.StatusNotFound)
		}
	}))
	t.Cleanup(receiver.Close)
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "store"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", t.TempDir())
			env.Setenv("TRILOCK_STORE", filepath.Join(env.WorkDir, "state", "trilock.db"))
			env.Setenv("RECEIVER", receiver.URL)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"call": scriptCall, "capture": scriptCapture, "edit": scriptEdit},
	})
}

// call TOOL ARGUMENTS has the agent ada make a call under policy.yaml, and prints the decision.
func scriptCall(ts *testscript.TestScript, _ bool, args []string) {
	loaded, err := policy.Load(ts.MkAbs("policy.yaml"), policy.Default)
	ts.Check(err)
	guard, err := engine.New(loaded, engine.Options{Workspace: ts.MkAbs("."), Store: ts.Getenv("TRILOCK_STORE")})
	ts.Check(err)
	decision := guard.Admit(context.Background(), engine.Call{Caller: engine.Caller{Agent: "ada"}, Tool: args[0], Arguments: []byte(args[1])})
	_, err = fmt.Fprintln(ts.Stdout(), decision.Verdict, decision.Rule, decision.Message())
	ts.Check(errors.Join(err, guard.Close()))
	ts.Setenv("REQUEST", decision.RequestID)
}

// capture NAME PATTERN sets a variable to the pattern's group in the last output.
func scriptCapture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// edit FILE OLD NEW prints the file with one replacement.
func scriptEdit(ts *testscript.TestScript, _ bool, args []string) {
	_, err := fmt.Fprint(ts.Stdout(), strings.Replace(ts.ReadFile(args[0]), args[1], args[2], 1))
	ts.Check(err)
}
