package state

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/ncruces/go-sqlite3"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/quota"
	"github.com/trilock-project/trilock/internal/state/store"
	"github.com/trilock-project/trilock/internal/testenv"
)

// TestStoredFormats opens a store of each released schema as a file, in PostgreSQL, and after a move there.
func TestStoredFormats(t *testing.T) {
	if *onPostgres {
		t.Skip("it runs without -postgres")
	}
	if *writeFixture {
		writeStoredFormat(t, storedFolder(store.Version))
	}
	for i := range must(filepath.Glob("testdata/schema-*")) {
		version := i + 1
		t.Run(fmt.Sprint(version, "/SQLite"), func(t *testing.T) {
			checkStoredFormat(newFixture(t).open(storedFile(t, version)), version)
		})
		t.Run(fmt.Sprint(version, "/PostgreSQL"), func(t *testing.T) {
			checkStoredFormat(newFixture(t).open(storedInPostgres(t, version)), version)
		})
		t.Run(fmt.Sprint(version, "/moved"), func(t *testing.T) {
			url, file := aboutPostgres(t), storedFile(t, version)
			equal(t, must(Move(t.Context(), file, url)).Records, storedRecords)
			f := newFixture(t).open(url)
			equal(t, f.export(), f.open(file).export())
			checkStoredFormat(f, version)
		})
	}
}

func init() {
	parts["open"] = func(location string) {
		fmt.Println()
		must(io.ReadAll(os.Stdin))
		must(0, must(Open(location)).Close())
	}
}

// Each round lets six processes at the old store together, and kills half of them within a few milliseconds.
func TestProcessesThatMigrateTogetherOrAreKilled(t *testing.T) {
	if *onPostgres || testing.Short() {
		t.Skip("it runs in the full suite, without -postgres")
	}
	for name, stored := range map[string]func(*testing.T, int) string{"SQLite": storedFile, "PostgreSQL": storedInPostgres} {
		for round := range 4 {
			t.Run(fmt.Sprint(name, "/", round), func(t *testing.T) {
				location := stored(t, 1)
				gate, open, err := os.Pipe()
				ok(t, err)
				var openers []*exec.Cmd
				for range 6 {
					opener := child(t, "open", location)
					opener.Stdin = gate
					ready := must(opener.StdoutPipe())
					ok(t, opener.Start())
					must(ready.Read(make([]byte, 1)))
					openers = append(openers, opener)
				}
				ok(t, errors.Join(gate.Close(), open.Close()))
				for _, opener := range openers[:3] {
					time.Sleep(time.Duration(round) * 2 * time.Millisecond)
					_ = opener.Process.Kill()
					_ = opener.Wait()
				}
				for _, opener := range openers[3:] {
					ok(t, opener.Wait())
				}
				checkStoredFormat(newFixture(t).open(location), 1)
			})
		}
	}
}

func storedFolder(version int) string {
	return filepath.Join("testdata", fmt.Sprint("schema-", version))
}

func storedFile(t *testing.T, version int) string {
	copied := t.TempDir()
	ok(t, os.CopyFS(copied, os.DirFS(storedFolder(version))))
	return filepath.Join(copied, "store.sqlite")
}

// storedInPostgres makes the tables of a version as its release did, and gives them the fixture's rows.
func storedInPostgres(t *testing.T, version int) string {
	url, file := aboutPostgres(t), storedFile(t, version)
	t.Setenv(KeyFileVariable, keyFile(file))
	_, schema, _ := strings.Cut(url, "search_path=")
	script := fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE schema_version AS SELECT %d::BIGINT AS version;", schema, version)
	for _, name := range must(filepath.Glob("store/migrations/*.sql"))[:version] {
		script += strings.ReplaceAll(string(must(os.ReadFile(name))), " TEXT", ` TEXT COLLATE "C"`)
	}
	testenv.SQL(t, url, script)
	from, to := must(sqlite3.Open(file)), must(pgx.Connect(t.Context(), url))
	defer func() { ok(t, errors.Join(from.Close(), to.Close(t.Context()))) }()
	for table := range strings.FieldsSeq(testenv.SQL(t, url, `SELECT tablename FROM pg_tables
		WHERE schemaname = current_schema() AND tablename <> 'schema_version'`)) {
		rows, _, err := from.Prepare("SELECT * FROM " + table)
		ok(t, err)
		for rows.Step() {
			values, places := make([]any, rows.ColumnCount()), ""
			ok(t, rows.Columns(values...))
			for i, value := range values {
				if blob, isBlob := value.([]byte); isBlob && blob == nil {
					values[i] = []byte{}
				}
				places += fmt.Sprint(",$", i+1)
			}
			must(to.Exec(t.Context(), "INSERT INTO "+table+" VALUES ("+places[1:]+")", values...))
		}
		ok(t, rows.Close())
	}
	return url
}

var writeFixture = flag.Bool("write-fixture", false, "store a fixture of the newest schema, for its release")

const storedRecords = 10

var storedScope = []approval.Scope{{Key: "git push", Description: "git push"}}

// writeStoredFormat leaves a row in every table. The key beside it guards nothing else.
func writeStoredFormat(t *testing.T, folder string) {
	f, ctx := newFixture(t), t.Context()
	f.settings.Monitor, f.settings.Alerts = usualMonitor, newReceiver(t).config
	f.courier.retire()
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
	equal(t, f.appendLog(ctx, "ada", store.MAC(f.callKey, "ada", "s1")[:16], []byte("note\x00"), false), nil)
	tamper(t, f.location, "PRAGMA wal_checkpoint(TRUNCATE)")
	ok(t, os.MkdirAll(folder, 0o755))
	ok(t, os.WriteFile(filepath.Join(folder, "export.jsonl"), []byte(f.export()), 0o600))
	for _, suffix := range []string{"", ".key"} {
		ok(t, os.WriteFile(filepath.Join(folder, "store.sqlite"+suffix), must(os.ReadFile(f.location+suffix)), 0o600))
	}
}

func checkStoredFormat(f fixture, version int) {
	t, ctx := f.t, f.t.Context()
	f.courier.retire() // the stored channel's receiver is long gone
	export := filepath.Join(storedFolder(version), "export.jsonl")
	equal(t, must(f.VerifyAgainst(ctx, export)).Records, storedRecords)
	equal(t, must(VerifyExport(export, "", f.location)).Records, storedRecords)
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
	equal(t, string(must(f.readLog(ctx, store.MAC(f.callKey, "ada", "s1")[:16], 0))[0].Data), "note\x00")
	must(f.VerifyAgainst(ctx, export))
}

func TestUpgradeEndsTheGrantsOfRevokedAgents(t *testing.T) {
	file := storedFile(t, 1)
	tamper(t, file, `DELETE FROM credentials; UPDATE grants SET created = created - 1;
		UPDATE records SET type = 'revoke-key' WHERE type = 'add-key'`)
	equal(t, len(must(newFixture(t).open(file).Grants(t.Context()))), 0)
}
