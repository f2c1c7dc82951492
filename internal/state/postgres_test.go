package state

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
	"github.com/trilock-project/trilock/internal/testenv"
)

var onPostgres = flag.Bool("postgres", false, "keep every test's store in the database that TRILOCK_TEST_POSTGRES names")

func TestEverythingAgainOnPostgres(t *testing.T) {
	if *onPostgres || testing.Short() {
		t.Skip("it runs the whole suite")
	}
	testenv.Postgres(t)
	output, err := exec.CommandContext(t.Context(), must(os.Executable()), "-postgres", fmt.Sprint("-long=", *long)).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// aboutPostgres returns an unused location, for a test that needn't run in both rounds of the suite.
func aboutPostgres(t *testing.T) string {
	if *onPostgres {
		t.Skip("it runs without -postgres")
	}
	t.Setenv(KeyFileVariable, filepath.Join(t.TempDir(), "keys", "postgres.key"))
	return testenv.Postgres(t)
}

func TestServersMustShareTheKey(t *testing.T) {
	url := aboutPostgres(t)
	contains(t, Exists(url), "there is no store")
	f := newFixture(t).open(url)
	ok(t, Exists(url))
	equal(t, Files(url)[0], os.Getenv(KeyFileVariable))
	equal(t, must(PublicKey(url)).Equal(f.PublicKey()), true)

	other := filepath.Join(t.TempDir(), "other.key")
	t.Setenv(KeyFileVariable, other)
	_, err := Open(url)
	contains(t, err, "need the same key file")
	ok(t, os.WriteFile(other, []byte(strings.Repeat("ab", 32)), 0o600))
	_, err = Open(url)
	contains(t, err, other+" holds another key")
}

func TestANewerSchemaStopsOldServers(t *testing.T) {
	url := aboutPostgres(t)
	f := newFixture(t).open(url)
	tamper(t, url, "UPDATE schema_version SET version = 99")
	_, err := Open(url)
	contains(t, err, "upgrade trilock")
	_, err = f.Admit(t.Context(), f.call(Allow, "read", `{}`))
	contains(t, err, "upgrade trilock")
	equal(t, testenv.SQL(t, url, "SELECT count(*) FROM records"), "0")
}

func TestNoErrorHoldsThePassword(t *testing.T) {
	nowhere := "host=" + t.TempDir()
	for _, location := range []string{
		"postgres://ada:hunter2@/db?" + nowhere,
		" PostgreSQL:///db?password=hunter2&" + nowhere + "\r\n",
		"postgres://ada:hunter2@/db?sslmode=no&" + nowhere,
		"postgres://ada:hunter2@localhost:port/db?" + nowhere,
		"postgres://ada:x@hunter2@/db?" + nowhere,
		"postgres://ada:1/hunter2@/db?" + nowhere,
		"postgres://ada:1?hunter2@/db?" + nowhere,
		"postgres://ada:%hunter2@/db?" + nowhere,
		"postgres:/ada:hunter2@localhost/db",
		"mysql://ada:hunter2@/db",
		"user=ada password=hunter2 " + nowhere,
	} {
		t.Chdir(t.TempDir())
		if _, err := Open(location); err == nil || strings.Contains(fmt.Sprint(err, Files(location), Exists(location)), "hunter2") {
			t.Errorf("%q: %v", location, err)
		}
	}
}

func TestOnlyAPasswordIsKeptFromOtherPrograms(t *testing.T) {
	for location, kept := range map[string]bool{"postgres://ada:pw@db/x": false, "postgres://db/x?password=pw": false,
		"postgres://ada@db:5432/x": true, "postgres://db:5432/x": true, "/a:b:c@d.db": true} {
		t.Setenv("TRILOCK_STORE", location)
		equal(t, slices.Contains(Environ(), "TRILOCK_STORE="+location), kept)
	}
}

func TestWritersShareNoLock(t *testing.T) {
	f := newFixture(t).open(aboutPostgres(t))
	other := f.another()
	ok(t, f.db.Write(t.Context(), func(tx store.Tx) error {
		b := f.begin(tx, []string{"eve"})
		b.log.Append(audit.Record{Kind: audit.KindCall, Decision: Allow, Rule: "tool-level"})
		b.flush()
		tx.Exec("SELECT 1")
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err := other.Admit(ctx, other.call(Allow, "read", `{}`))
		return err
	}))
	equal(t, must(f.Verify(t.Context())).Chains, 2)
	equal(t, must(f.Summary(t.Context(), f.now(), time.Minute)).Steps[0].Allow, 2)
}

func TestADeadlockIsRetried(t *testing.T) {
	f := newFixture(t).open(aboutPostgres(t))
	var writers, holding sync.WaitGroup
	holding.Add(2)
	for first := range int64(2) {
		writers.Go(func() {
			meet := sync.OnceFunc(func() { holding.Done(); holding.Wait() })
			if err := f.db.Write(t.Context(), func(tx store.Tx) error {
				tx.Exec("SELECT 1 FROM heads WHERE chain = $1 FOR UPDATE", first)
				meet()
				tx.Exec("SELECT 1 FROM heads WHERE chain = $1 FOR UPDATE", 1-first)
				return nil
			}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
}

func TestWaitOutlivesItsListeningConnection(t *testing.T) {
	url := aboutPostgres(t)
	name := "listener_" + store.NewID()
	f := newFixture(t).open(url + "&application_name=" + name)
	id := f.expect(f.call(Ask, "send", `{}`), Ask).RequestID
	status := make(chan string)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		request, err := f.Wait(ctx, id)
		status <- fmt.Sprint(request.Status, err)
	}()
	for testenv.SQL(t, url, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'LISTEN%' AND application_name = '"+name+"'") == "" {
		time.Sleep(10 * time.Millisecond)
	}
	f.answer(id, approval.Once)
	equal(t, <-status, "approved<nil>")
}

// TestStoredFormats opens a store of each released schema, and moves it to PostgreSQL.
func TestStoredFormats(t *testing.T) {
	if *onPostgres {
		t.Skip("it runs without -postgres")
	}
	for version := 1; version <= store.Version; version++ {
		folder := filepath.Join("testdata", fmt.Sprint("schema-", version))
		if _, err := os.Stat(folder); err != nil && version == store.Version && *writeFixture {
			writeStoredFormat(t, folder)
		}
		restore := func(t *testing.T) string {
			copied := t.TempDir()
			ok(t, os.CopyFS(copied, os.DirFS(folder)))
			return filepath.Join(copied, "store.sqlite")
		}
		t.Run(fmt.Sprint(version, "/SQLite"), func(t *testing.T) { checkStoredFormat(newFixture(t).open(restore(t))) })
		t.Run(fmt.Sprint(version, "/moved"), func(t *testing.T) {
			url, file := aboutPostgres(t), restore(t)
			equal(t, must(Move(t.Context(), file, url)).Records, storedRecords)
			f := newFixture(t).open(url)
			equal(t, f.export(), f.open(file).export())
			checkStoredFormat(f)
		})
	}
}

var writeFixture = flag.Bool("write-fixture", false, "store a fixture of the newest schema, if there is none")

const storedRecords = 10

var storedScope = []approval.Scope{{Key: "git push", Description: "git push"}}

// writeStoredFormat leaves a row in every table. The key beside it guards nothing else.
func writeStoredFormat(t *testing.T, folder string) {
	f, ctx := newFixture(t), t.Context()
	f.settings.Monitor, f.settings.Alerts, f.courier.closed = usualMonitor, newReceiver(t).config, true
	read := f.call(Allow, "读取", `{"path":"a.txt"}`)
	read.Rate = quota.Rate{Calls: 1, Per: time.Hour}
	ok(t, f.Finish(ctx, Result{Actor: f.caller(), CallID: f.expect(read, Allow).CallID}))
	f.answer(f.expect(f.call(Ask, "send", `{}`), Ask).RequestID, approval.Once)
	push := f.call(Ask, "shell", `{}`)
	push.Scopes, push.Answer, push.AnsweredBy = storedScope, approval.Always, "grace"
	f.expect(push, Allow)
	must(f.Reserve(ctx, ModelCall{Actor: f.caller(), Model: "main", Estimate: quota.Tokens{Input: 7}}))
	ok(t, f.Event(ctx, f.caller(), critical))
	ok(t, f.Pause(ctx, "eve", "grace", "It loops."))
	ok(t, f.Values("test").Put(ctx, "key", []byte(must(f.AddCredential(ctx, Credential{Kind: KindAgent, Name: "ada"}, "grace"))[len(KeyPrefix):]), 0))
	must(f.AppendSession(ctx, "ada", "s1", []byte("note\x00")))
	tamper(t, f.location, "PRAGMA wal_checkpoint(TRUNCATE)")
	ok(t, os.MkdirAll(folder, 0o755))
	for _, suffix := range []string{"", ".key"} {
		ok(t, os.WriteFile(filepath.Join(folder, "store.sqlite"+suffix), must(os.ReadFile(f.location+suffix)), 0o600))
	}
}

func checkStoredFormat(f fixture) {
	t, ctx := f.t, f.t.Context()
	f.courier.closed = true // the stored channel's receiver is long gone
	equal(t, must(f.Verify(ctx)).Records, storedRecords)
	equal(t, must(f.Summary(ctx, f.now(), time.Minute)).Steps[0].Allow, 2)
	equal(t, f.used(quota.ToolCalls)+" "+f.used(quota.TokenCount), "2 7")
	read := f.call(Allow, "读取", `{}`)
	read.Rate = quota.Rate{Calls: 1, Per: time.Hour}
	f.expect(read, Deny, RuleRate)
	f.expect(f.call(Ask, "send", `{}`), Allow, RuleApproved)
	push := f.call(Ask, "shell", `{}`)
	push.Scopes = storedScope
	f.expect(push, Allow, RuleGranted)
	equal(t, must(f.Backlogs(ctx))[0].Alerts, 1)
	equal(t, must(f.Pauses(ctx))[0].Agent, "eve")
	equal(t, must(f.Authenticate(ctx, KindAgent, KeyPrefix+string(must(f.Values("test").Get(ctx, "key"))))).Name, "ada")
	equal(t, string(must(f.ReadSession(ctx, "ada", "s1", 0))[0].Data), "note\x00")
	must(f.Verify(ctx))
}

func TestARefusedMoveLeavesNothing(t *testing.T) {
	url, f := aboutPostgres(t), filled(t)
	refused := func(file, want string) {
		t.Helper()
		_, err := Move(t.Context(), file, url)
		contains(t, err, want)
	}
	refused(f.location+".typo", "there is no store at")
	refused(url, "from a SQLite file")
	damaged := filled(t)
	tamper(t, damaged.location, "UPDATE records SET agent = 'eve'")
	refused(damaged.location, "not intact")
	t.Setenv(KeyFileVariable, keyFile(damaged.location))
	refused(f.location, "holds another key")
	contains(t, Exists(url), "there is no store")

	t.Setenv(KeyFileVariable, keyFile(f.location))
	equal(t, must(Move(t.Context(), f.location, url)).Records, 10)
	refused(f.location, "already has a store")
}
