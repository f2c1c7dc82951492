package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
)

// Code is a program that a model wrote, with the command that runs it.
type Code struct {
	Args []string
	// Files are in the folder where the command starts, by relative names with forward slashes.
	Files map[string][]byte
	Stdin []byte
	// Timeout may be shorter than the policy's, which is 30 seconds unless it says otherwise.
	Timeout time.Duration
	// Wait is how long to wait for a person, where the policy asks one.
	Wait   time.Duration
	Caller trilock.Caller
}

// An Output is what [Code] has produced. Only the decision is set if that doesn't allow it.
type Output struct {
	Decision trilock.Decision
	Result
	Stdout, Stderr []byte
	// Files has those that the command made or changed in its folder.
	Files map[string][]byte
}

// ErrBadCode is wrapped by the error for a [Code] that no policy would let run.
var ErrBadCode = errors.New("the code can't be run")

const (
	// packingTime is how long after its time-out a sandbox may take to hand over the files.
	packingTime = 10 * time.Second
	// maxShown is how much of the input the guard and an approver are given as text.
	maxShown = 64 << 10

	// runAndPack takes an archive, runs its arguments, and prints an archive. So the sandbox shares no
	// folder with this machine, and all that it writes is within the size of its /tmp.
	runAndPack = `cd /tmp && tar -xof - && cd work || exit 125
trap 'kill -9 $!' TERM
"$@" <../stdin >../stdout 2>../stderr &
wait $!
status=$?
cd /tmp && tar -cf - stdout stderr work
exit $status`
)

// codeSlots bounds the sandboxes that run code at once, and so their memory. The rest wait their turn.
var codeSlots = sync.OnceValue(func() chan struct{} { return make(chan struct{}, 2*runtime.NumCPU()) })

// RunCode runs code in a throw-away sandbox that has no network, and of this machine's files only
// the system's programs. The caller's role needs the permission code:run. A refusal is no error: see
// [Output.Decision].
func RunCode(ctx context.Context, guard *trilock.Guard, code Code) (Output, error) {
	j := newCodeJob(guard)
	timeout := cmp.Or(code.Timeout, j.settings.Timeout)
	if err := code.validate(j.settings.Timeout); err != nil {
		return Output{}, fmt.Errorf("%w: %w", ErrBadCode, err)
	}
	code.Caller.Source = cmp.Or(code.Caller.Source, "sandbox")
	decision, record := j.guard.AdmitCode(ctx, engine.Call{Arguments: code.describe(), Caller: code.Caller, Wait: code.Wait})
	output := Output{Decision: trilock.Decision(decision)}
	if !decision.Allowed() {
		return output, nil
	}
	select {
	case codeSlots() <- struct{}{}:
		defer func() { <-codeSlots() }()
	case <-ctx.Done():
		return output, errors.Join(ctx.Err(), record(true, "given up before its turn"))
	}
	j.Decision = trilock.Decision{Verdict: trilock.Allow} // without operations, which would widen the sandbox
	err := j.runCode(ctx, code, timeout, &output)
	return output, errors.Join(err, record(output.Status != 0, j.ending(err)))
}

func newCodeJob(guard *trilock.Guard) *job {
	j := newJob(guard, Command{Env: []string{"LANG=C.UTF-8", "PYTHONDONTWRITEBYTECODE=1", "PYTHONUNBUFFERED=1"}})
	j.bare = true
	s := &j.settings
	if Tier(s.Tier) == Host {
		s.Tier = ""
	}
	s.Timeout, s.MaxOutputKB = cmp.Or(s.Timeout, 30*time.Second), cmp.Or(s.MaxOutputKB, 64)
	s.MemoryMB, s.CPUs = cmp.Or(s.MemoryMB, 512), cmp.Or(s.CPUs, 1)
	s.Processes, s.TmpMB = cmp.Or(s.Processes, 256), cmp.Or(s.TmpMB, 100)
	return j
}

func (c Code) validate(longest time.Duration) error {
	const maxCommand = 100 << 10 // Linux takes 128 KiB in one argument
	switch line := strings.Join(c.Args, " "); {
	case len(c.Args) == 0 || c.Args[0] == "":
		return errors.New("it has no command")
	case len(line) > maxCommand || strings.ContainsRune(line, 0):
		return fmt.Errorf("its command is over %d KiB or has a NUL in it; put the text in a file", maxCommand>>10)
	case c.Timeout < 0 || c.Timeout > longest:
		return fmt.Errorf("its time-out must be from 0 to the policy's %s", longest)
	}
	return validateFiles(c.Files)
}

// describe returns the arguments by which the guard judges and records the code. An approval holds for
// those alone, so content that isn't shown is there as its hash.
func (c Code) describe() []byte {
	room := maxShown
	show := func(content []byte) string {
		if len(content) > room || !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
			return fmt.Sprintf("(%d bytes, SHA-256 %x)", len(content), sha256.Sum256(content))
		}
		room -= len(content)
		return string(content)
	}
	// The smallest come first, so that data doesn't crowd out the program.
	names := slices.SortedFunc(maps.Keys(c.Files), func(a, b string) int {
		return cmp.Or(len(c.Files[a])-len(c.Files[b]), cmp.Compare(a, b))
	})
	files := map[string]string{}
	for _, name := range names {
		files[name] = show(c.Files[name])
	}
	arguments, _ := json.Marshal(map[string]any{"command": isolate.Quote(c.Args...), "files": files, "stdin": show(c.Stdin)})
	return arguments
}

func (j *job) runCode(ctx context.Context, code Code, timeout time.Duration, output *Output) (err error) {
	packed, toUnpack := io.Pipe()
	unpacked := make(chan struct{})
	var back unpacking
	go func() {
		defer close(unpacked)
		back = unpack(packed, code.Files, int64(j.settings.MaxOutputKB)<<10)
		_, _ = io.Copy(io.Discard, packed)
	}()
	signals := make(chan os.Signal, 1)
	timer := time.AfterFunc(timeout, func() { signals <- syscall.SIGTERM })
	var complaint strings.Builder
	j.Args, j.Signals = append([]string{"sh", "-c", runAndPack, "sh"}, code.Args...), signals
	j.Stdin, j.Stdout, j.Stderr = pack(code.Files, code.Stdin), toUnpack, &capped{&complaint, 500, new(atomic.Bool)}
	j.Timeout, j.MaxOutput = timeout+packingTime, math.MaxInt64

	output.Result, err = j.execute(ctx)
	late := !timer.Stop() && output.Status != 0
	_ = toUnpack.Close()
	<-unpacked
	if err != nil {
		return err
	}
	output.Stdout, output.Stderr, output.Files, output.Truncated = back.stdout, back.stderr, back.files, back.truncated
	if late && !output.TimedOut {
		output.Status, output.TimedOut = StatusTimedOut, true
		output.note("The command was stopped at its time-out of %s.", timeout)
	}
	if back.truncated {
		output.note("Output past %d KiB was dropped.", j.settings.MaxOutputKB)
	}
	if len(back.leftOut) > 0 {
		output.note("Only plain files come back, up to %d and %d MiB in all. Left out: %q.", maxFiles, maxFilesSize>>20, back.leftOut)
	}
	if !back.whole {
		output.note("The output and files couldn't all be collected, which takes sh and tar in the sandbox. %s", complaint.String())
	}
	j.result.Status = output.Status
	return nil
}
