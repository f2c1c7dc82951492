package state

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
	"github.com/trilock-project/trilock/internal/testenv"
)

// behindPgBouncer makes an empty database, and returns its URL directly and through a PgBouncer with some settings.
func behindPgBouncer(t *testing.T, settings string) (direct, pooled string) {
	if testing.Short() {
		t.Skip("it runs PgBouncer")
	}
	server := aboutPostgres(t)
	program, err := exec.LookPath("/usr/sbin/pgbouncer")
	if err != nil {
		testenv.Missing(t, "PgBouncer is not installed")
	}
	config, database := must(pgx.ParseConfig(server)), "pooled_"+store.NewID()
	testenv.SQL(t, server, "CREATE DATABASE "+database)
	t.Cleanup(func() { testenv.SQL(t, server, "DROP DATABASE "+database+" WITH (FORCE)") })

	folder := must(os.MkdirTemp("", "pgbouncer"))
	t.Cleanup(func() { ok(t, os.RemoveAll(folder)) })
	ok(t, os.Chmod(folder, 0o777))
	file := filepath.Join(folder, "pgbouncer.ini")
	ok(t, os.WriteFile(file, fmt.Appendf(nil, "[databases]\n* = host=%s port=%d user=%s\n"+
		"[pgbouncer]\nunix_socket_dir = %s\nlisten_port = 5432\nauth_type = any\nserver_round_robin = 1\n%s\n",
		config.Host, config.Port, config.User, folder, settings), 0o644))
	command := exec.Command(program, file)
	if os.Getuid() == 0 {
		command.Args = append(command.Args, "--user", "postgres")
	}
	ok(t, command.Start())
	t.Cleanup(func() {
		ok(t, command.Process.Kill())
		_ = command.Wait()
	})
	for deadline := time.Now().Add(time.Minute); len(must(os.ReadDir(folder))) < 2; time.Sleep(10 * time.Millisecond) {
		equal(t, time.Now().Before(deadline), true)
	}
	url := func(host string, port uint16) string {
		return fmt.Sprintf("postgres:///%s?user=%s&host=%s&port=%d", database, config.User, host, port)
	}
	return url(config.Host, config.Port), url(folder, 5432)
}

func TestBehindPgBouncer(t *testing.T) {
	for _, settings := range []string{
		"pool_mode = session",
		"pool_mode = transaction\ndefault_pool_size = 3\nignore_startup_parameters = search_path",
	} {
		t.Run(strings.Fields(settings)[2], func(t *testing.T) {
			direct, pooled := behindPgBouncer(t, settings)
			f := newFixture(t).open(pooled)
			f.settings.Quotas = quota.Limits{ToolCallsPerHour: new(int64(10))}
			id := f.expect(f.call(Ask, "发送", `{"to":"a\\b"}`), Ask).RequestID
			f.another().answer(id, approval.Once)
			equal(t, must(f.Wait(t.Context(), id)).Status, approval.Approved)
			f.expect(f.call(Ask, "发送", `{"to":"a\\b"}`), Allow)
			equal(t, f.race(func(f fixture, _ int) bool {
				return must(f.Admit(t.Context(), f.call(Allow, "read", `{}`))).Verdict == Allow
			}), 9)
			key := must(f.AddCredential(t.Context(), Credential{Kind: KindAgent, Name: "ada"}, "grace"))
			equal(t, must(f.Authenticate(t.Context(), KindAgent, key)).Name, "ada")
			f.pass(time.Minute)
			equal(t, len(f.records(audit.Filter{Text: "发送", Until: f.now()})), 3)
			equal(t, must(f.Prune(t.Context(), f.now(), "grace")), must(f.Verify(t.Context())).Pruned)

			const schemas = "SELECT DISTINCT schemaname FROM pg_tables WHERE schemaname !~ '^(pg_|information)'"
			equal(t, testenv.SQL(t, direct, schemas), "trilock")
			// Other clients of the pool don't get the store's settings.
			equal(t, testenv.SQL(t, pooled, "SHOW enable_seqscan"), "on")
		})
	}
}

func TestTablesThatAPoolerPutInPublicAreNotLeftBehind(t *testing.T) {
	direct, pooled := behindPgBouncer(t, "pool_mode = session")
	f := newFixture(t).open(direct + "&search_path=public")
	f.expect(f.call(Allow, "read", `{}`), Allow)
	_, err := Open(pooled)
	contains(t, err, "add search_path=public")
	equal(t, len(f.open(pooled+"&search_path=public").records(audit.Filter{})), 1)
}
