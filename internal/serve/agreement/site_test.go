package agreement

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A site is a scratch home folder with a project, a policy file and a store.
type site struct {
	*testing.T
	way
	workspace, policy, store string
	caller                   engine.Caller
	// admin is the store, as a person at a terminal has it.
	admin *state.Store
	model mockModel
	ids   int
	// written is the scenario's policy, and adapt, if set, what the way in makes of it.
	written string
	adapt   func(string) string
}

// A mockModel gives a set answer, and keeps the last request.
type mockModel struct{ url, answer, request string }

func newSite(t *testing.T, scenario scenario, open func(*site) way) *site {
	home := must(filepath.EvalSymlinks(t.TempDir()))
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "TRILOCK_POLICY", "TRILOCK_STORE"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	s := &site{
		T: t, workspace: filepath.Join(home, "project"), policy: filepath.Join(home, "policy.yaml"), store: filepath.Join(home, "store.db"),
		caller: engine.Caller{Agent: "bot", Session: "one", User: scenario.user},
	}
	must(0, os.Mkdir(s.workspace, 0o700))
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.model.request = string(must(io.ReadAll(r.Body)))
		_, _ = io.WriteString(w, s.model.answer)
	}))
	t.Cleanup(upstream.Close)
	s.model.url = upstream.URL
	s.setPolicy(scenario.policy)
	s.admin = must(state.Open(s.store))
	t.Cleanup(func() { _ = s.admin.Close() })
	s.way = open(s)
	return s
}

func (s *site) nextID() int {
	s.ids++
	return s.ids
}

// setPolicy dates the file back, so that no way in waits for its save to end.
func (s *site) setPolicy(text string) {
	s.written = text
	text += fmt.Sprintf("\nversion: 1\nmodels: [{name: mock, api: openai, url: %q}]\n", s.model.url)
	if s.adapt != nil {
		text = s.adapt(text)
	}
	must(0, os.WriteFile(s.policy, []byte(text), 0o600))
	saved := time.Now().Add(time.Duration(s.nextID())*time.Second - time.Hour)
	must(0, os.Chtimes(s.policy, saved, saved))
}

func (s *site) open(options engine.Options) *engine.Guard {
	options.Workspace, options.Store = s.workspace, s.store
	guard := must(engine.Open(s.policy, policy.Default, options))
	s.Cleanup(func() { _ = guard.Close() })
	return guard
}

// expect checks a verdict: "allow", or "ask" or "deny" with its rule.
func (s *site) expect(tool, arguments, want string) {
	s.Helper()
	got := "allow"
	if shown, allowed := s.call(tool, arguments, "ok"); !allowed {
		got = verdictOf(shown)
	}
	if got != want {
		s.Errorf("%s %s: got %q, want %q", tool, arguments, got, want)
	}
}

// read makes a call that must be allowed, and checks what the model is shown of its result. A text after ! must be missing.
func (s *site) read(tool, arguments, result string, wants ...string) {
	s.Helper()
	shown, allowed := s.call(tool, arguments, result)
	if !allowed {
		s.Fatalf("%s %s: %s", tool, arguments, shown)
	}
	for _, want := range wants {
		if text, absent := strings.CutPrefix(want, "!"); strings.Contains(shown, text) == absent {
			s.Errorf("%s: want %q in %q", tool, want, shown)
		}
	}
}

// answer answers the one request that waits.
func (s *site) answer(answer engine.Answer) {
	s.Helper()
	waiting := must(s.admin.Requests(s.Context()))
	if len(waiting) != 1 {
		s.Fatalf("%d requests wait", len(waiting))
	}
	must(s.admin.Answer(s.Context(), waiting[0].ID, answer, "ada"))
}

// observed checks what the log says would have happened, oldest first.
func (s *site) observed(want ...string) {
	s.Helper()
	var got []string
	for _, record := range must(s.admin.Latest(s.Context(), audit.Filter{Observed: true, Limit: 100})) {
		got = append(got, string(record.Would)+" "+record.Rule)
	}
	if !slices.Equal(got, want) {
		s.Errorf("observed %q, want %q", got, want)
	}
}
