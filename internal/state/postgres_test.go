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

	"github.com/trilock-project/trilock/internal/state/audit"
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
