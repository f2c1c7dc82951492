package state

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/audit"
	"github.com/trilock-project/trilock/internal/state/store"
	"github.com/trilock-project/trilock/internal/testenv"
)

// filled has ten calls, one minute apart.
func filled(t testing.TB) fixture {
	f := newFixture(t)
	for i := 1; i <= 10; i++ {
		f.expect(f.call(Allow, "read", fmt.Sprintf(`{"n":%d}`, i)), Allow)
		f.pass(time.Minute)
	}
	return f
}

func (f fixture) export() string {
	var out strings.Builder
	ok(f.t, f.Export(f.t.Context(), &out))
	return out.String()
}

func (f fixture) verifyExport(text string) (audit.Report, error) {
	return audit.VerifyExport(strings.NewReader(text), f.PublicKey())
}

func TestVerifyNamesTheFirstBadRecord(t *testing.T) {
	nth := func(n int) string { return fmt.Sprintf("(SELECT id FROM records ORDER BY id LIMIT 1 OFFSET %d)", n-1) }
	for sql, want := range map[string]string{
		"UPDATE records SET body = replace(body, 'allow', 'deny') WHERE id = " + nth(4): "record 4 of chain 0 was changed",
		"UPDATE records SET body = 'x' WHERE id = " + nth(4):                            "record 4 of chain 0 was changed",
		"UPDATE records SET agent = 'eve' WHERE id = " + nth(5):                         "record 5 of chain 0 was changed",
		"UPDATE records SET ahead = 99999999999 WHERE id = " + nth(5):                   "record 5 of chain 0 was changed",
		"UPDATE records SET seal = 1 WHERE id = " + nth(5):                              "record 5 of chain 0 was changed",
		"DELETE FROM records WHERE id = " + nth(1):                                      "record 1 of chain 0 is missing",
		"DELETE FROM records WHERE id = " + nth(6):                                      "record 6 of chain 0 is missing",
		"UPDATE records SET id = " + nth(8) + " + 16 WHERE id = " + nth(7):              "record 7 of chain 0 is missing or was moved",
		"DELETE FROM records WHERE id >= " + nth(9):                                     "record 9 of chain 0 is missing: the chain was cut off",
		"DELETE FROM records": "record 1 of chain 0 is missing",
		"DELETE FROM records; DELETE FROM heads WHERE chain = 0":                                                                                                                              "chain 0 has lost its head",
		"DELETE FROM records; UPDATE heads SET head = (SELECT head FROM heads WHERE chain = 1) WHERE chain = 0":                                                                               "chain 0 has a head that was changed",
		"INSERT INTO records SELECT id + 16, kind, agent, tool, decision, rule, type, severity, session, call_id, seal, hash, body, ahead, user_id, would FROM records WHERE id = " + nth(10): "record 11 of chain 0 was added",
	} {
		f := filled(t)
		tamper(t, f.location, sql)
		_, err := f.Verify(t.Context())
		contains(t, err, want)
		var export strings.Builder
		contains(t, f.Export(t.Context(), &export), want)
		equal(t, strings.Contains(export.String(), "signature"), false)
	}
}

func TestVerifyCountsUnsignedRecords(t *testing.T) {
	f := filled(t)
	for range 4 {
		f.expect(f.call(Allow, "read", `{}`), Allow)
	}
	equal(t, must(f.Verify(t.Context())), audit.Report{Records: 14, Chains: 1, Unsigned: 3})
}

func TestEarlierExportExposesARollback(t *testing.T) {
	f := filled(t)
	tamper(t, f.location, "CREATE TABLE saved AS SELECT * FROM heads")
	f.expect(f.call(Deny, "shell", `{}`), Deny)
	heads := must(audit.ReadHeads(strings.NewReader(f.export()), f.PublicKey()))
	must(f.Verify(t.Context(), heads))
	tamper(t, f.location, "DELETE FROM records WHERE tool = 'shell'; DELETE FROM heads; INSERT INTO heads SELECT * FROM saved")
	_, err := f.Verify(t.Context(), heads)
	contains(t, err, "record 11 of chain 0 is missing")
	f.expect(f.call(Allow, "read", `{}`), Allow)
	_, err = f.Verify(t.Context(), heads)
	contains(t, err, "record 11 of chain 0 doesn't match a signed head")
}

// rotating gives each transaction the next chain, as when several servers write at once.
type rotating struct {
	store.DB
	next *int
}

type onChain struct {
	store.Tx
	chain int
}

func (r rotating) Write(ctx context.Context, fn func(store.Tx) error) error {
	*r.next++
	return r.DB.Write(ctx, func(tx store.Tx) error { return fn(onChain{tx, *r.next % 3}) })
}

func (c onChain) Query(sql string, args ...any) iter.Seq[store.Row] {
	return c.Tx.Query(strings.Replace(sql, "heads ORDER BY chain LIMIT 1", fmt.Sprint("heads WHERE chain = ", c.chain), 1), args...)
}

func severalChains(t testing.TB) fixture {
	f := newFixture(t)
	f.db = rotating{f.db, new(int)}
	for i := range 9 {
		f.expect(f.call(Allow, "读取", fmt.Sprint(i)), Allow)
		f.pass(time.Second)
	}
	return f
}

func TestAnyChangeToAnExportIsFound(t *testing.T) {
	f := severalChains(t)
	export := f.export()
	equal(t, must(f.verifyExport(export)), audit.Report{Records: 9, Chains: 3})
	must(f.verifyExport("\ufeff" + strings.ReplaceAll(export, "\n", "\r\n\r\n")))
	_, err := audit.VerifyExport(strings.NewReader(export), audit.New([]byte("another secret")).PublicKey())
	contains(t, err, "not by the trusted key")
	_, err = f.verifyExport(strings.Join(strings.Split(export, ""), "\x00") + "\x00")
	contains(t, err, "UTF-16")

	testenv.Property(t, func(t *rapid.T) {
		lines := strings.Split(strings.TrimSpace(export), "\n")
		i, j := rapid.IntRange(0, len(lines)-1).Draw(t, "i"), rapid.IntRange(0, len(lines)-1).Draw(t, "j")
		switch rapid.IntRange(0, 4).Draw(t, "change") {
		case 0:
			line := []byte(lines[i])
			line[rapid.IntRange(0, len(line)-1).Draw(t, "at")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
			lines[i] = string(line)
		case 1:
			lines = slices.Delete(lines, i, i+1)
		case 2:
			lines[i], lines[j] = lines[j], lines[i]
		case 3:
			lines = slices.Insert(lines, i, lines[j])
		case 4:
			lines = append(lines[:min(i, j)], lines[max(i, j):]...)
		}
		changed := strings.Join(lines, "\n") + "\n"
		_, err := f.verifyExport(changed)
		if _, found := errors.AsType[*audit.TamperError](err); found == (changed == export) {
			t.Fatalf("got %v for\n%s", err, changed)
		}
	})
}

func FuzzVerifyExport(fuzz *testing.F) {
	f := severalChains(fuzz)
	export := f.export()
	fuzz.Add(export)
	fuzz.Add(export[len(export)/2:])
	fuzz.Fuzz(func(t *testing.T, text string) {
		if report, err := f.verifyExport(text); err == nil && report.Records != 9 {
			t.Fatalf("accepted %q", text)
		}
	})
}

func TestPruneKeepsTheRestVerifiable(t *testing.T) {
	f := severalChains(t)
	equal(t, must(f.Prune(t.Context(), f.now().Add(-5*time.Second), "grace")), 4)
	equal(t, string(f.records(audit.Filter{})[0].Arguments), "4")
	equal(t, must(f.Verify(t.Context())).Pruned, 4)
	equal(t, must(f.verifyExport(f.export())), audit.Report{Records: 6, Chains: 3, Pruned: 4})

	tamper(t, f.location, "DELETE FROM records WHERE id = (SELECT min(id) FROM records)")
	_, err := f.Prune(t.Context(), f.now(), "grace")
	contains(t, err, "kept as evidence")
	_, err = f.Verify(t.Context())
	contains(t, err, "is missing")
}

func TestAnyTextCanBeRecordedAndRead(t *testing.T) {
	f := newFixture(t)
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
		rapid.SampledFrom([]string{"", "\x00", `{"a":1,"a":2}`, `"\ud800"`, `1e999`, strings.Repeat("名", 4000), strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000)}))
	testenv.Property(t, func(t *rapid.T) {
		s := text.Draw(t, "text")
		f.pass(time.Hour)
		out := must(f.Admit(t.Context(), Admission{Actor: Actor{Caller: operation.Caller{Agent: s, Role: s, Session: s, Trace: s, Source: s}}, HostID: s, Tool: s, Arguments: []byte(s),
			Folder: s, Operations: []operation.Operation{{Verb: operation.FileRead, Target: s}}, Verdict: Ask, Rule: s, Reason: s, Events: []Event{{Type: s, Details: s}}}))
		page := must(f.Records(t.Context(), audit.Filter{Agent: s, Tool: s, Session: s, Call: out.CallID, Since: f.now()}))
		must(json.Marshal(page))
		must(json.Marshal(must(f.Requests(t.Context()))))
		if len(page.Records) != 2 {
			t.Fatalf("found %d records", len(page.Records))
		}
	})
	equal(t, must(f.verifyExport(f.export())).Records, must(f.Verify(t.Context())).Records)
}

func TestFiltersPagesAndSummary(t *testing.T) {
	f := filled(t)
	denied := f.call(Deny, "shell", `{"command":"echo \"100%\" 你好"}`)
	denied.Session, denied.Rule, denied.Events = "s2", "no-shell", []Event{{Severity: audit.High, Type: audit.TypeUnauthorized}, {Severity: audit.Low}}
	f.expect(denied, Deny)
	for filter, want := range map[audit.Filter]int{
		{}: 13, {Tool: "shell"}: 3, {Decision: "deny"}: 1, {Rule: "no-shell"}: 1, {Session: "s1"}: 10, {Agent: "eve"}: 0,
		{Severity: audit.Medium}: 1, {Severity: audit.Low}: 2, {Severity: audit.Critical}: 0, {Kind: audit.KindEvent}: 2,
		{Text: `ECHO "100%" 你`}: 1, {Text: "e_ho"}: 0, {Text: "%"}: 1,
		{Since: f.now().Add(-3 * time.Minute), Until: f.now().Add(-time.Minute)}: 2,
	} {
		if got := len(f.records(filter)); got != want {
			t.Errorf("%+v: got %d records, want %d", filter, got, want)
		}
	}
	equal(t, f.records(audit.Filter{Severity: audit.High})[0].Action, audit.ActionDeny)

	var seqs []int64
	for filter := (audit.Filter{Tool: "read", Limit: 5}); len(seqs) == 0 || filter.Before != 0; {
		page := must(f.Records(t.Context(), filter))
		for _, r := range page.Records {
			seqs = append(seqs, r.Seq)
		}
		filter.Before = page.Next
	}
	equal(t, fmt.Sprint(seqs), "[10 9 8 7 6 5 4 3 2 1]")

	summary := must(f.Summary(t.Context(), f.now().Add(-12*time.Minute), 5*time.Minute))
	var counts []int64
	for _, step := range summary.Steps {
		counts = append(counts, step.Allow, step.Deny)
	}
	equal(t, fmt.Sprint(counts, summary.Rules), "[0 0 5 0 5 0 0 1] [{no-shell deny 1}]")
}

func TestFollowShowsEachRecordOnce(t *testing.T) {
	f := severalChains(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var shown []string
	ok(t, f.Follow(ctx, audit.Filter{Limit: 2, Decision: "allow"}, func(records []audit.Record) error {
		if shown == nil {
			for _, arguments := range []string{`9`, `10`, `11`, `12`} {
				f.pass(time.Second)
				f.expect(f.call(Allow, "read", arguments), Allow)
				f.expect(f.call(Deny, "read", arguments), Deny)
			}
		}
		for _, r := range records {
			shown = append(shown, string(r.Arguments))
		}
		if len(shown) >= 6 {
			cancel()
		}
		return nil
	}))
	equal(t, fmt.Sprint(shown), "[7 8 9 10 11 12]")
}

func TestARepeatedCallIdKeepsEachRunsResult(t *testing.T) {
	f := newFixture(t)
	call := f.call(Allow, "shell", `{"command":"make"}`)
	call.HostID = "make"
	for _, status := range []string{"", StatusError, StatusOK} {
		f.pass(time.Minute)
		if f.expect(call, Allow); status != "" {
			ok(t, f.Finish(t.Context(), Result{Actor: f.caller(), HostID: call.HostID, Status: status}))
		}
	}
	statuses := func(filter audit.Filter) (all string) {
		for _, r := range f.records(filter) {
			all += r.Status + ";"
		}
		return all
	}
	equal(t, statuses(audit.Filter{}), ";error;ok;")
	equal(t, statuses(audit.Filter{Since: f.now()}), "ok;")
	equal(t, statuses(audit.Filter{Until: f.now().Add(-time.Minute)}), ";")
}

func TestCSVCellsStayText(t *testing.T) {
	f := newFixture(t)
	for _, tool := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "\t =cmd", "＝1", "a;=1\n\"b\""} {
		id := f.expect(f.call(Allow, tool, `{}`), Allow).CallID
		ok(t, f.Finish(t.Context(), Result{Actor: f.caller(), CallID: id, Tool: tool, Duration: time.Second}))
	}
	var out bytes.Buffer
	ok(t, f.ExportCSV(t.Context(), audit.Filter{}, &out))
	rows := must(csv.NewReader(&out).ReadAll())
	tool, duration := slices.Index(rows[0], "tool"), slices.Index(rows[0], "duration_ms")
	equal(t, len(rows), 8)
	for _, row := range rows[1:7] {
		equal(t, row[tool][:1]+row[duration], "'1000")
	}
	equal(t, rows[7][tool], "a;=1\n\"b\"")
}

func TestShortProcessesKeepTheWriteAheadLogSmall(t *testing.T) {
	aboutFiles(t)
	path := newFixture(t).location + "2"
	for i := range 80 {
		s := must(Open(path))
		must(s.Admit(t.Context(), typical("ada", i)))
		ok(t, s.Close())
		if size := must(os.Stat(path + "-wal")).Size(); size > 600<<10 {
			t.Fatalf("the log has %d bytes after %d runs", size, i+1)
		}
	}
}

func TestAnOperationKeepsItsParts(t *testing.T) {
	f := newFixture(t)
	call := f.call(Allow, "shell", `{}`)
	call.Operations = []operation.Operation{{Verb: operation.FileRead, Target: "/a b", Advice: "Not for the log."}, {Verb: operation.GitPush}}
	f.expect(call, Allow)
	line, _, _ := strings.Cut(f.export(), "\n")
	contains(t, line, `"operations":["file:read /a b","git:push"],`+
		`"parsed_operations":[{"verb":"file:read","target":"/a b"},{"verb":"git:push"}]`)
}

func TestOneRecordFromAFastClock(t *testing.T) {
	f := severalChains(t)
	start := f.now()
	call := func(name string) { f.expect(f.call(Allow, name, `{}`), Allow) }
	tools := func(filter audit.Filter) string {
		var names []string
		filter.Kind = audit.KindCall
		for _, r := range f.records(filter) {
			names = append(names, r.Tool)
		}
		slices.Sort(names)
		return strings.Join(names, "")
	}
	f.pass(365 * 24 * time.Hour)
	call("!")
	f.pass(-365 * 24 * time.Hour)
	for _, name := range "abcdefgh" {
		f.pass(time.Hour)
		call(string(name))
	}
	hour := func(n time.Duration) time.Time { return start.Add(n * time.Hour) }
	equal(t, tools(audit.Filter{Since: hour(5)}), "!efgh")
	equal(t, tools(audit.Filter{Since: hour(2), Until: hour(7)}), "bcdef")
	equal(t, tools(audit.Filter{Since: hour(2), Until: hour(7), Text: "allow"}), "bcdef")
	must(f.Prune(t.Context(), hour(6), "grace"))
	equal(t, tools(audit.Filter{}), "fgh")
	must(f.Verify(t.Context()))
}

func TestARecordFromASlowClockPrunesNothingNewer(t *testing.T) {
	f := filled(t)
	f.pass(-365 * 24 * time.Hour)
	f.expect(f.call(Allow, "read", `{}`), Allow)
	f.pass(365 * 24 * time.Hour)
	equal(t, must(f.Prune(t.Context(), f.now().Add(-time.Hour), "grace")), 0)
}

func TestALogThatLostItsDatabaseSaysSo(t *testing.T) {
	location := newLocation(t)
	first := must(Open(location))
	equal(t, must(first.Verify(t.Context())), audit.Report{})
	ok(t, first.Close())
	if _, schema, _ := strings.Cut(location, "search_path="); *onPostgres {
		tamper(t, location, "DROP SCHEMA "+schema+" CASCADE")
	} else {
		ok(t, os.Remove(location))
	}
	ok(t, must(Open(location)).Close())

	f := newFixture(t).open(location)
	f.courier.retire()
	f.settings.Alerts = newReceiver(t).config
	equal(t, f.records(audit.Filter{Severity: audit.Critical})[0].Rule, audit.RuleRestarted)
	contains(t, must(f.Verify(t.Context())).String(), "was restarted")
	contains(t, must(f.verifyExport(f.export())).String(), "was restarted")
	call := f.call(Allow, "read", `{}`)
	for _, call.Agent = range []string{"ada", "eve"} {
		f.expect(call, Allow)
	}
	equal(t, must(f.Backlogs(t.Context()))[0].Alerts, 1)
}

// syncing counts how often a store waits for the disk.
type syncing struct {
	store.DB
	waits atomic.Int64
	err   error
}

func (s *syncing) Sync() error {
	s.waits.Add(1)
	return errors.Join(s.err, s.DB.Sync())
}

func TestWhatMustLastWaitsForTheDisk(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	disk := &syncing{DB: f.db}
	f.db = disk
	waited := func(want int64) {
		t.Helper()
		equal(t, disk.waits.Swap(0), want)
	}
	read, write := f.call(Allow, "read", `{}`), f.call(Allow, "write", `{}`)
	read.ReadsOnly = true
	ok(t, f.Finish(ctx, Result{Actor: f.caller(), CallID: f.expect(read, Allow).CallID}))
	f.expect(f.call(Deny, "write", `{}`), Deny)
	waited(0)
	f.expect(write, Allow)
	waited(1)
	read.Verdict = Ask
	f.answer(f.expect(read, Ask).RequestID, approval.Once)
	f.expect(read, Allow) // or the answer could be spent again
	waited(3)
	must(f.AddCredential(ctx, Credential{Kind: KindAgent, Name: "eve"}, "grace"))
	ok(t, f.RevokeCredential(ctx, "eve", "grace"))
	ok(t, f.Pause(ctx, "eve", "grace", ""))
	waited(3)

	f.queue.turn <- struct{}{} // so that the callers queue
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { must(f.Admit(ctx, write)) })
	}
	for queued := 0; queued < 20; time.Sleep(time.Millisecond) {
		f.queue.mu.Lock()
		queued = len(f.queue.jobs)
		f.queue.mu.Unlock()
	}
	<-f.queue.turn
	callers.Wait()
	waited(1)

	disk.err = errors.New("the disk has failed")
	_, err := f.Admit(ctx, write)
	contains(t, err, "the disk has failed")
}
