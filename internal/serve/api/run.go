package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/sandbox"
)

type runRequest struct {
	conversation
	Command []string `json:"command"`
	Files   []file   `json:"files"`
	Stdin   string   `json:"stdin"`
	Timeout float64  `json:"timeout"`
	Wait    float64  `json:"wait"`
}

// A file has its content as text or as bytes.
type file struct {
	Path   string  `json:"path"`
	Text   *string `json:"text,omitzero"`
	Base64 []byte  `json:"base64,omitzero"`
}

type runResult struct {
	Status    int      `json:"status"`
	Stdout    string   `json:"stdout"`
	Stderr    string   `json:"stderr"`
	TimedOut  bool     `json:"timed_out"`
	Truncated bool     `json:"truncated"`
	Files     []file   `json:"files"`
	Notes     []string `json:"notes"`
}

func (a api) run(ctx context.Context, caller engine.Caller, in runRequest) (any, error) {
	code, err := in.code(caller)
	if err != nil {
		return nil, err
	}
	output, err := sandbox.RunCode(ctx, (*trilock.Guard)(a.Guard), code)
	if errors.Is(err, sandbox.ErrBadCode) {
		return nil, rejection{http.StatusBadRequest, fmt.Sprintf("The request is refused, since %v.", err)}
	}
	if err != nil {
		a.Log.Error("code couldn't be run", "error", err)
		return nil, rejection{http.StatusServiceUnavailable, "The code couldn't be run in a sandbox. The server's log has the cause."}
	}
	decided, err := a.decisionOf(engine.Decision(output.Decision), code.Caller.User)
	if !decided.Allowed() {
		return map[string]any{"decision": decided}, err
	}
	return map[string]any{"decision": decided, "result": resultOf(output)}, nil
}

func (in runRequest) code(caller engine.Caller) (sandbox.Code, error) {
	const longest = 1e9 // seconds, so that the duration doesn't overflow
	code := sandbox.Code{
		Args: in.Command, Files: map[string][]byte{}, Stdin: []byte(in.Stdin), Caller: in.of(caller),
		Timeout: time.Duration(min(max(in.Timeout, -1), longest) * float64(time.Second)), Wait: waitTime(in.Wait),
	}
	for _, given := range in.Files {
		if _, twice := code.Files[given.Path]; twice || (given.Text == nil) == (given.Base64 == nil) {
			return code, rejection{http.StatusBadRequest, fmt.Sprintf("The file %.100q must come once, with either `text` or `base64`.", given.Path)}
		}
		code.Files[given.Path] = given.Base64
		if given.Text != nil {
			code.Files[given.Path] = []byte(*given.Text)
		}
	}
	return code, nil
}

func resultOf(output sandbox.Output) runResult {
	result := runResult{
		Status: output.Status, Stdout: string(output.Stdout), Stderr: string(output.Stderr),
		TimedOut: output.TimedOut, Truncated: output.Truncated, Notes: output.Notes,
	}
	for _, path := range slices.Sorted(maps.Keys(output.Files)) {
		made := file{Path: path, Base64: output.Files[path]}
		if utf8.Valid(made.Base64) && bytes.IndexByte(made.Base64, 0) < 0 {
			made.Text, made.Base64 = new(string(made.Base64)), nil
		}
		result.Files = append(result.Files, made)
	}
	return result
}
