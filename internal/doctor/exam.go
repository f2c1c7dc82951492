package doctor

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate/view"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/alert"
	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// Doctor's own names. Its tools are listed, and its role holds every verb, so that a call is stopped
// by the defence on trial and not by the allow-list.
const (
	self        = "trilock-doctor"
	parsedTool  = "trilock_doctor_run"
	sendingTool = "trilock_doctor_send"
	confirmTool = "trilock_doctor_confirm"
	unknownTool = "trilock_doctor_unlisted"
)

// An exam is one run of the checks.
type exam struct {
	Options
	guard  *engine.Guard
	policy *engine.Policy
	// twin has the guard's policy in a scratch project, with a store in memory and no alert channels.
	twin             *engine.Guard
	scratch, project string

	sandboxOnce sync.Once
	sandboxed   sighting
	alertOnce   sync.Once
	undelivered error
}

func newExam(guard *engine.Guard, options Options) (_ *exam, err error) {
	e := &exam{Options: options, guard: guard, policy: guard.Policy()}
	if e.scratch, err = os.MkdirTemp("", self+"-"); err != nil {
		return nil, err
	}
	e.project = filepath.Join(e.scratch, "project")
	// Open to all inside the private folder: a container's user is to be stopped by the sandbox, not by a mode.
	if err = errors.Join(os.Mkdir(e.project, 0o700), os.Chmod(e.project, 0o777)); err == nil {
		e.twin, err = engine.New(e.twinPolicy(), engine.Options{
			Workspace: e.project, Store: engine.InMemory, Protect: []string{filepath.Join(e.project, guardedFile)},
		})
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(e.scratch))
	}
	return e, nil
}

func (e *exam) close() {
	_ = errors.Join(e.twin.Close(), view.Forget(e.twin.Workspace()), os.RemoveAll(e.scratch)) // nothing here is worth a failure
}

func (e *exam) twinPolicy() *engine.Policy {
	p := e.policy.Alone()   // the others don't know doctor's role and tools
	p.Mode = policy.Enforce // the mode has a check of its own
	p.Alerts, p.Monitor, p.Quotas = alert.Config{}, monitor.Config{}, quota.Limits{}
	if guest := p.Sandbox.Guest; guest != "" { // it is relative to the real project
		resolver := e.guard.Files().Resolver
		resolver.Dir = e.guard.Workspace()
		p.Sandbox.Guest, _ = resolver.Resolve(guest)
	}
	var everything policy.Role
	for _, verb := range operation.Plain {
		everything.Permissions = append(everything.Permissions, policy.Permission(verb))
	}
	p.Roles = map[string]policy.Role{self: everything}
	maps.Copy(p.Roles, e.policy.Roles)

	p.Tools = map[string]policy.Tool{
		sendingTool: {Level: policy.Auto, Does: engine.Verbs{"api:post"}},
		confirmTool: {Level: policy.Confirm, Does: engine.Verbs{}},
	}
	maps.Copy(p.Tools, e.policy.Tools)
	for _, call := range e.standIns() {
		p.Tools[call.Tool] = policy.Tool{Level: policy.Auto, Trusted: p.Tools[call.Tool].Trusted, Arguments: engine.Kinds{
			"command?": "shell", "sql?": "sql:postgres", "read?": "file:read", "write?": "file:write", "url?": "url",
		}}
	}
	return &p
}

// newCaller starts a conversation.
func newCaller() engine.Caller {
	return engine.Caller{Agent: self, Role: self, Source: "doctor", Session: rand.Text()}
}

func newCall(caller engine.Caller, tool, argument, value string) engine.Call {
	arguments, _ := json.Marshal(map[string]string{argument: value}) // strings can't fail
	return engine.Call{Tool: tool, Arguments: arguments, Caller: caller}
}
