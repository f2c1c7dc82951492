package state

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
	"github.com/trilock-project/trilock/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func contains(t testing.TB, got any, want string) {
	t.Helper()
	text, _ := got.(string)
	if err, isError := got.(error); isError {
		text = err.Error()
	}
	if !strings.Contains(text, want) {
		t.Fatalf("got %v, want it to contain %q", got, want)
	}
}

// A fixture is a store whose clock only the test moves.
type fixture struct {
	*Store
	t        testing.TB
	clock    *atomic.Int64
	settings *Settings
}

func newFixture(t testing.TB) fixture {
	f := fixture{t: t, clock: new(atomic.Int64), settings: new(Settings)}
	f.clock.Store(time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC).UnixNano())
	return f.open(newLocation(t))
}

func newLocation(t testing.TB) string {
	if *onPostgres {
		return testenv.Postgres(t)
	}
	return filepath.Join(t.TempDir(), "state dir?#%", "trilock.db")
}

func aboutFiles(t *testing.T) {
	if *onPostgres {
		t.Skip("it is about SQLite's files")
	}
}

func (f fixture) open(location string) fixture {
	f.Store = must(Open(location))
	f.now = func() time.Time { return time.Unix(0, f.clock.Load()) }
	f.t.Cleanup(func() { ok(f.t, f.Close()) })
	return f
}

// another is the same store as a second process sees it.
func (f fixture) another() fixture { return f.open(f.location) }

func (f fixture) pass(d time.Duration) { f.clock.Add(int64(d)) }

func (f fixture) caller() Actor {
	return Actor{Caller: operation.Caller{Agent: "ada", Role: "developer", Session: "s1"}, Settings: f.settings}
}

func (f fixture) call(verdict operation.Verdict, tool, arguments string) Admission {
	return Admission{Actor: f.caller(), Tool: tool, Arguments: []byte(arguments), Exact: []byte(arguments), Verdict: verdict, Rule: "tool-level", Reason: "The policy says so."}
}

// expect admits a call and checks its verdict, and its rule if one is given.
func (f fixture) expect(a Admission, verdict operation.Verdict, rule ...string) Outcome {
	f.t.Helper()
	out, err := f.Admit(f.t.Context(), a)
	if err != nil || out.Verdict != verdict || len(rule) > 0 && out.Rule != rule[0] {
		f.t.Fatalf("got %+v, %v; want %s %s", out, err, verdict, rule)
	}
	return out
}

func (f fixture) records(filter audit.Filter) []audit.Record {
	filter.Limit = 100_000
	return must(f.Latest(f.t.Context(), filter))
}

// tamper changes the database as someone with the file but not the key could.
func tamper(t testing.TB, path, sql string) {
	t.Helper()
	if store.IsPostgres(path) {
		testenv.SQL(t, path, sql)
		return
	}
	conn := must(sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE))
	ok(t, errors.Join(conn.BusyTimeout(time.Second), conn.Exec(sql), conn.Close()))
}

func (f fixture) onDisk() string {
	if *onPostgres {
		return testenv.SQL(f.t, f.location, `SET xmlbinary = hex; SELECT schema_to_xml(current_schema(), true, false, '')
			UNION ALL SELECT xmlelement(name a, encode(destination, 'escape')) FROM channels`)
	}
	var all strings.Builder
	for _, name := range Files(f.location)[:2] {
		all.Write(must(os.ReadFile(name)))
	}
	return all.String()
}

func TestFilesArePrivateAndAllNamed(t *testing.T) {
	aboutFiles(t)
	f := newFixture(t)
	f.expect(f.call(Allow, "read", `{}`), Allow)
	folder := filepath.Dir(f.location)
	for _, entry := range must(os.ReadDir(folder)) {
		contains(t, strings.Join(Files(f.location), "\n")+"\n", filepath.Join(folder, entry.Name())+"\n")
		if runtime.GOOS != "windows" {
			equal(t, must(entry.Info()).Mode().Perm(), 0o600)
		}
	}
}

func TestOnlyAStoreIsMadePrivate(t *testing.T) {
	aboutFiles(t)
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes")
	}
	f, notes := newFixture(t), filepath.Join(t.TempDir(), "notes.txt")
	ok(t, errors.Join(os.WriteFile(notes, []byte("not a store"), 0o600), os.Chmod(notes, 0o644), os.Chmod(f.location, 0o644)))
	equal(t, must(os.Stat(f.another().location)).Mode().Perm(), 0o600)
	_, err := Open(notes)
	contains(t, err, "is not a store")
	equal(t, must(os.Stat(notes)).Mode().Perm(), 0o644)
	equal(t, len(must(os.ReadDir(filepath.Dir(notes)))), 1)
}

func TestDefaultLocation(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("XDG_STATE_HOME", folder)
	equal(t, Files("")[0], filepath.Join(folder, "trilock", "trilock.db"))
	equal(t, len(must(os.ReadDir(folder))), 0)
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	aboutFiles(t)
	for want, spoil := range map[string]func(path string){
		"upgrade trilock":           func(path string) { tamper(t, path, "PRAGMA user_version = 99") },
		"another program's":         func(path string) { tamper(t, path, "PRAGMA application_id = 0") },
		"without its key":           func(path string) { ok(t, os.Remove(keyFile(path))) },
		"should hold 64 hex digits": func(path string) { ok(t, os.WriteFile(keyFile(path), []byte("abc"), 0o600)) },
		"not a regular file":        func(path string) { ok(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o700))) },
		"is not a store": func(path string) {
			ok(t, errors.Join(os.Remove(path+"-wal"), os.WriteFile(path, []byte(strings.Repeat("notes\n", 999)), 0o600)))
		},
	} {
		path := filepath.Join(t.TempDir(), "trilock.db")
		ok(t, must(Open(path)).Close())
		spoil(path)
		_, err := Open(path)
		contains(t, err, want)
	}
}

func TestStoresThatAreCreatedTogetherShareOneKey(t *testing.T) {
	for round := range 10 {
		name := filepath.Join(t.TempDir(), "postgres.key")
		if round%2 == 1 {
			ok(t, os.WriteFile(name, nil, 0o600)) // as a killed process leaves it
		}
		var kept [8][]byte
		var creators sync.WaitGroup
		for i := range kept {
			creators.Go(func() { kept[i] = must(keepSecret(name, bytes.Repeat([]byte{byte(i)}, secretSize))) })
		}
		creators.Wait()
		for _, secret := range kept {
			equal(t, string(secret), string(must(readSecret(name))))
		}
	}
}

func TestAnotherKeyRecordsNothing(t *testing.T) {
	aboutFiles(t)
	f := newFixture(t)
	ok(t, os.WriteFile(keyFile(f.location), []byte("\ufeff"+strings.Repeat("AB", 32)+"\r\n"), 0o600))
	out, err := f.another().Admit(t.Context(), f.call(Allow, "read", `{}`))
	contains(t, err, "another key")
	equal(t, out.Verdict, "")
}

func TestMemoryStore(t *testing.T) {
	s := must(OpenMemory())
	equal(t, must(s.Admit(t.Context(), Admission{Tool: "read", Verdict: Allow})).Verdict, Allow)
	equal(t, must(s.Verify(t.Context())).Records, 1)
	if string(s.Key("a")) == string(s.Key("b")) || len(s.Key("a")) != 32 {
		t.Error("keys of different purposes must differ")
	}
	ok(t, s.Close())
	_, err := s.Admit(t.Context(), Admission{Tool: "read", Verdict: Allow})
	contains(t, err, "closed")
}
