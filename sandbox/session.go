package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/process"
	"github.com/trilock-project/trilock/internal/isolate/view"
)

// A Session is a sandbox of the process tier that outlasts its commands. They share a network, the
// home and temp folders and the limits, and what one leaves running stays until the session ends.
// Each command sees the files as the policy has them at its start. It is safe for concurrent use.
type Session struct {
	processes *process.Session
	gate      *gate
	files     view.Session
	told      sync.Map
}

// SessionOptions set up a session.
type SessionOptions struct {
	// UntrustedEnvironment says that a repository may have set this process's variables. The
	// registries that they name then need a yes, as other hosts do.
	UntrustedEnvironment bool
}

// NewSession takes its limits and credentials from the guard's policy. Close it when done.
func NewSession(guard *trilock.Guard, options SessionOptions) (*Session, error) {
	settings := (*engine.Guard)(guard).Policy().Sandbox
	s := &Session{gate: newGate(settings, nil)}
	s.files.RepositoryEnvironment, s.files.Lasting = options.UntrustedEnvironment, true
	var err error
	if s.processes, err = process.OpenSession(limitsOf(Process, settings), s.gate); err != nil {
		return nil, fmt.Errorf("the session's sandbox can't start: %w", err)
	}
	return s, nil
}

// Run is like the function [Run], but returns when the command itself has ended. A time-out kills only
// its process group. It gets no terminal of its own, and the files become its descriptors 3, 4 and so on.
func (s *Session) Run(ctx context.Context, guard *trilock.Guard, command Command, files ...*os.File) (Result, error) {
	if command.Tier != "" && command.Tier != Process || command.Extra.Handler != nil {
		return Result{Status: StatusCannotStart}, errors.New("a session has the process tier, and no handler")
	}
	command.Tier = Process
	j := newJob(guard, command)
	j.session, j.kept = s, files
	return j.execute(ctx)
}

// Ended is closed when the session has been closed, or its sandbox has died.
func (s *Session) Ended() <-chan struct{} { return s.processes.Ended() }

// Close kills all that the session's commands have left running.
func (s *Session) Close() {
	s.processes.Close()
	s.gate.close()
	s.files.Close()
}

// isNews reports whether the session hasn't said this yet. Without a session, all is news.
func (s *Session) isNews(text string) bool {
	if s == nil {
		return true
	}
	_, told := s.told.LoadOrStore(text, true)
	return !told
}

// inSession is the tier of one of a session's commands.
type inSession struct{ *job }

func (j inSession) Run(ctx context.Context, spec isolate.Spec) (isolate.Outcome, error) {
	return j.session.processes.Run(ctx, spec, j.kept...)
}
