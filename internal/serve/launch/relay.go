package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/serve/hook"
	"github.com/trilock-project/trilock/sandbox"
)

// RelayFlag makes `trilock hook` call [Relay].
const RelayFlag = "--launched"

// maxHooks bounds the processes that a sandbox can have the guard start.
const maxHooks = 8

// An answer is all that a hook's process says.
type answer struct {
	Stdout, Stderr []byte
	Status         int
}

// Relay is the hook inside the sandbox. It has the guard outside answer the event, and returns the exit status.
func Relay(ctx context.Context, host *hosts.Host, in io.Reader, out, errs io.Writer) int {
	ctx, stop := context.WithTimeout(ctx, host.Deadline()+5*time.Second) // the guard's own failure says more
	defer stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, sandbox.HandlerURL, in)
	if err != nil {
		return hook.Block(errs, err)
	}
	for _, name := range hosts.HookVariables {
		request.Header.Set(name, os.Getenv(name))
	}
	response, err := new(http.Transport).RoundTrip(request) // which no variable can send elsewhere
	if err != nil {
		return hook.Block(errs, fmt.Errorf("the guard outside the sandbox doesn't answer: %w", err))
	}
	defer func() { _ = response.Body.Close() }()
	var said answer
	if err := json.NewDecoder(response.Body).Decode(&said); err != nil {
		return hook.Block(errs, fmt.Errorf("the guard outside the sandbox gave no answer: %w", err))
	}
	_, _ = errs.Write(said.Stderr)
	if _, err := out.Write(said.Stdout); err != nil {
		return hook.Block(errs, err)
	}
	return said.Status
}

// newRelay answers each event with the hook that the host would run without a sandbox.
func newRelay(host *hosts.Host, workspace string, flags hook.Flags) http.Handler {
	slots := make(chan struct{}, maxHooks)
	program, _ := os.Executable() // without it, each event is blocked
	args := slices.Concat([]string{"hook", host.Name, "--workspace", workspace}, flags.Words())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		slots <- struct{}{}
		defer func() { <-slots }()
		var stdout, stderr bytes.Buffer
		cmd := exec.Command(program, args...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env, cmd.WaitDelay = r.Body, &stdout, &stderr, os.Environ(), time.Second
		for _, name := range hosts.HookVariables {
			cmd.Env = append(cmd.Env, name+"="+r.Header.Get(name))
		}
		status := 0
		if err := cmd.Run(); err != nil && stderr.Len() > 0 {
			status = hook.Block(io.Discard, err)
		} else if err != nil {
			status = hook.Block(&stderr, err)
		}
		_ = json.NewEncoder(w).Encode(answer{stdout.Bytes(), stderr.Bytes(), status})
	})
}
