package sql_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/analyze/sql"
	"github.com/trilock-project/trilock/internal/operation"
)

var dialects = []sql.Dialect{sql.SQLite, sql.Postgres, sql.MySQL}

// describe gives sorted operations without their "database:", or "!" and the rule of a refusal.
func describe(operations []operation.Operation, err error) string {
	if refusal, ok := errors.AsType[*operation.Refusal](err); ok {
		return "!" + refusal.Rule
	}
	var words []string
	for _, op := range operations {
		words = append(words, strings.TrimPrefix(op.String(), "database:"))
	}
	slices.Sort(words)
	return strings.Join(words, ", ")
}

// statements are keyed by the initials of the dialects that they hold for.
var statements = []struct{ dialects, text, want string }{
	// Reads.
	{"spm", "SELECT 2 + 2", "read"},
	{"spm", "\ufeffselect a\r\nFROM Shop.Parts;;\r\n-- done", "read shop.parts"},
	{"spm", "SELECT '; DROP TABLE t' /* ; DELETE FROM t */ FROM 员工", "read 员工"},
	{"spm", "SELECT (SELECT 1 FROM a) FROM b JOIN c ON x IN (SELECT x FROM d) GROUP BY (SELECT 1 FROM e) HAVING EXISTS (SELECT 1 FROM f) ORDER BY (SELECT 1 FROM g)", "read a, read b, read c, read d, read e, read f, read g"},
	{"spm", "SELECT sum(x) OVER w FROM t WINDOW w AS (PARTITION BY (SELECT 1 FROM u))", "read t, read u"},
	{"spm", "EXPLAIN DELETE FROM t", "read t"},
	{"s", "SELECT 1 FROM t WHERE x IN u AND y NOT IN main.v", "read main.v, read t, read u"},
	{"s", "SELECT value FROM 'T', [u], json_each(t.tags), notes('word')", "read notes, read t, read u"},
	{"s", `PRAGMA main.table_info("My ""T")`, `read main.my "t`},
	{"s", "SELECT * FROM pragma_table_info('t')", "read t"},
	{"s", "SELECT * FROM pragma_notes", "read pragma_notes"},
	{"s", "PRAGMA journal_mode", "read"},
	{"p", `SELECT E'\'; DROP TABLE t', $a$ $$; $a$ /* /* ; */ ; */`, "read"},
	{"p", "TABLE db.s.t", "read s.t"},
	{"p", "SHOW work_mem", "read"},
	{"p", "COPY t TO STDOUT", "read t"},
	{"p", "SELECT trim(both 'x' from a), substring(a from 1 for 2), position('a' in a), a SIMILAR TO 'x', a LIKE 'x' ESCAPE '!', (d, d) OVERLAPS (d, d), d AT LOCAL, a IS NORMALIZED, COLLATION FOR (a), count(*) FILTER (WHERE b), percentile_cont(0.5) WITHIN GROUP (ORDER BY c), t.lo_key FROM t TABLESAMPLE system (1), LATERAL unnest(e) GROUP BY ROLLUP (a)", "read t"},
	{"m", "SELECT DATE '2020-01-01', d + INTERVAL 1 DAY, CHAR(65), INSERT(a, 1, 1, 'x'), CONVERT(a USING utf8mb4), TRIM(LEADING 'x' FROM a), 1 MEMBER OF (j), j->>'$.a', BINARY a, a SOUNDS LIKE b, @n := @n + 1, MATCH (a) AGAINST ('x'), GROUP_CONCAT(a ORDER BY b SEPARATOR ';'), UTC_DATE, CURRENT_USER FROM t GROUP BY a WITH ROLLUP", "read t"},
	{"m", "SELECT j.a FROM t, JSON_TABLE((SELECT d FROM u), '$[*]' COLUMNS (a INT PATH '$')) j", "read t, read u"},
	{"m", `SELECT /*+ NO_INDEX(t) */ 'it\'s; /*! fine */' FROM t`, "read t"},
	{"m", "DESCRIBE t", "read t"},
	{"m", "SHOW COLUMNS FROM t FROM s", "read s.t"},
	{"m", "SELECT 1 FROM DUAL", "read"},

	// Names of CTEs.
	{"spm", "WITH a AS (SELECT * FROM t), b AS (SELECT * FROM a) SELECT * FROM b UNION SELECT * FROM a", "read t"},
	{"spm", "WITH RECURSIVE r AS (SELECT 1 UNION SELECT * FROM r) SELECT * FROM r", "read"},
	{"spm", "WITH t AS (SELECT 1) SELECT * FROM s.t", "read s.t"},
	{"spm", "SELECT * FROM (WITH t AS (SELECT 1) SELECT * FROM t) a, t", "read t"},
	{"spm", "WITH t AS (SELECT 1) DELETE FROM t WHERE id = 1", "write t"},
	{"pm", "WITH t AS (SELECT * FROM t) SELECT * FROM t", "read t"},
	{"pm", "WITH a AS (SELECT * FROM t), t AS (SELECT 1) SELECT * FROM a", "read t"},
	{"pm", "(WITH t AS (SELECT 1) SELECT * FROM t) UNION SELECT * FROM t", "read t"},
	{"pm", "(WITH t AS (SELECT 1) SELECT 1 UNION SELECT 2) UNION SELECT * FROM t", "read t"},
	{"pm", "SELECT * FROM t UNION (WITH t AS (SELECT 1) SELECT 1)", "read t"},
	{"p", "WITH a AS (SELECT * FROM t) (WITH b AS (SELECT * FROM u) SELECT 1 UNION SELECT 2) UNION SELECT 3", "read t, read u"},
	{"m", "WITH a AS (SELECT * FROM t) (WITH b AS (SELECT * FROM u) SELECT * FROM b)", "unparsed"},
	{"m", "WITH a AS (SELECT * FROM t) ((WITH b AS (SELECT * FROM u) SELECT 1 UNION SELECT 1))", "unparsed"},
	{"m", "WITH RECURSIVE a AS (SELECT * FROM t), t AS (SELECT 1) SELECT * FROM a", "read t"},
	{"m", "(WITH t AS (SELECT 1) SELECT 1) ORDER BY (SELECT 1 FROM t)", "read t"},
	{"m", "WITH t AS (SELECT 1) SELECT 1 UNION (WITH b AS (SELECT 1) SELECT 1 FROM t)", "read t"},
	{"m", "WITH t AS (SELECT 1) (SELECT 1) UNION (WITH b AS (SELECT 1) SELECT 1) ORDER BY (SELECT 1 FROM t)", "read t"},
	{"pm", "SELECT 1 UNION (WITH a AS (SELECT 1) SELECT * FROM a)", "read"},
	{"p", `WITH "T" AS (SELECT 1) SELECT * FROM T`, "read t"},
	{"s", "WITH a AS (SELECT * FROM B), b AS (SELECT 1) SELECT * FROM a", "read"},

	// Writes.
	{"spm", "INSERT INTO t SELECT * FROM u", "read u, write t"},
	{"spm", "UPDATE t SET a = (SELECT 1 FROM u) WHERE 1 = 1 AND id = 3", "read u, write t"},
	{"spm", "DELETE FROM t WHERE id IN (SELECT id FROM u) OR lower(a) LIKE 'x%'", "read u, write t"},
	{"spm", "CREATE TABLE t AS SELECT * FROM u", "read u, write t"},
	{"spm", "CREATE INDEX i ON t (a)", "write t"},
	{"spm", "ALTER TABLE t RENAME TO u", "write t, write u"},
	{"spm", "COMMIT", "write"},
	{"sp", "DELETE FROM t WHERE id = 1 RETURNING *", "read t, write t"},
	{"sp", "UPDATE t SET (a, b) = (SELECT 1, 2 FROM u) WHERE id = 1", "read u, write t"},
	{"pm", "SELECT * FROM t FOR UPDATE", "read t, write"},
	{"pm", "EXPLAIN ANALYZE DELETE FROM t WHERE id = 1", "write t"},
	{"p", "WITH gone AS (DELETE FROM t) SELECT 1", "delete:all t, write t"},
	{"p", "SELECT * INTO u FROM t UNION SELECT 1", "read t, write u"},
	{"p", "SELECT nextval('s')", "write"},
	{"p", "COPY t FROM STDIN", "write t"},
	{"p", "MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN DELETE", "read u, write t"},
	{"m", "DELETE a FROM t a JOIN u b ON a.id = b.id WHERE b.old", "read u, write t"},
	{"m", "UPDATE t a, (u b, v) SET b.x = 1 WHERE a.id = b.id", "read t, read v, write u"},
	{"m", "SELECT a INTO @x FROM t", "read t, write"},

	// Dangerous writes.
	{"spm", "DELETE FROM t", "delete:all t, write t"},
	{"spm", "UPDATE t SET a = 1 WHERE true", "delete:all t, write t"},
	{"spm", "DELETE FROM t WHERE id = 3 OR ('a' = 'a')", "delete:all t, write t"},
	{"spm", "DELETE FROM t WHERE ID = (id)", "delete:all t, write t"},
	{"spm", "DELETE FROM t WHERE NOT (id = 3 AND 1 = 0)", "delete:all t, write t"},
	{"spm", "DELETE FROM t WHERE a LIKE '%' AND abs(1) > 0", "delete:all t, write t"},
	{"spm", "DELETE FROM t WHERE EXISTS (SELECT 1 FROM u)", "delete:all t, read u, write t"},
	{"spm", "DROP TABLE IF EXISTS s.t", "drop s.t, write s.t"},
	{"spm", "ALTER TABLE t DROP COLUMN a", "drop t, write t"},
	{"pm", "TRUNCATE t", "truncate t, write t"},
	{"pm", "DROP DATABASE d", "drop, write"},
	{"p", "DROP TRIGGER g ON t", "drop t, write t"},
	{"p", "MERGE INTO t USING u ON t.id = u.id WHEN NOT MATCHED BY SOURCE THEN DELETE", "delete:all t, read u, write t"},
	{"m", "ALTER TABLE t TRUNCATE PARTITION ALL", "truncate t, write t"},

	// The server.
	{"spm", "SELECT 1 FROM t ORDER BY Tidy_Up(a)", "host tidy_up(), read t"},
	{"pm", "SELECT mine.lower(a)", "host mine.lower()"},
	{"pm", "GRANT ALL ON t TO someone", "host, write t"},
	{"s", "ATTACH 'other.db' AS o", "host, write"},
	{"s", "VACUUM INTO 'copy.db'", "host, write"},
	{"s", "EXPLAIN PRAGMA query_only(0)", "host"},
	{"s", "PRAGMA optimize", "host"},
	{"s", "SELECT * FROM pragma_optimize", "host pragma_optimize()"},
	{"s", "SELECT data FROM fsdir WHERE path = 'x'", "host fsdir()"},
	{"s", `SELECT "Load_Extension"('x')`, "host load_extension()"},
	{"s", "CREATE TRIGGER g AFTER INSERT ON t BEGIN DELETE FROM u; END", "delete:all u, host, write t, write u"},
	{"p", "SELECT query_to_xml('select 1', true, true, ''), table_to_xml('t', true, true, '')", "host query_to_xml(), host table_to_xml()"},
	{"p", "SELECT ('f'::text).pg_read_file", "host pg_read_file()"},
	{"p", "SELECT q.ts_stat FROM lower('select 1') q", "host ts_stat()"},
	{"p", `SELECT U&"pg\005fsleep"(1)`, "host pg_sleep()"},
	{"p", "COPY (SELECT 1) TO PROGRAM 'true'", "host"},
	{"p", "DO $$ BEGIN END $$", "host"},
	{"p", "UPDATE pg_settings SET setting = 'off' WHERE name = 'x'", "host, write pg_settings"},
	{"m", "SELECT * FROM t INTO OUTFILE 'f'", "host, read t"},
	{"m", "SELECT 1 UNION SELECT 2 INTO DUMPFILE 'f'", "host"},
	{"m", "(SELECT 1 INTO OUTFILE 'f')", "host"},
	{"m", "SELECT 1 --load_file('f')", "host load_file()"},
	{"m", "SHOW TABLES WHERE sleep(1)", "host sleep()"},
	{"m", "USE other", "host"},

	// What drivers and servers take, and the parsers don't.
	{"spm", "SELECT a %% 2 FROM t WHERE b = %s AND c IN %s AND d LIKE '%s' LIMIT %s", "read t"},
	{"spm", "UPDATE t SET a = %(a)s, b = :b WHERE id = :1 OR id = ? OR id = $2", "write t"},
	{"spm", "INSERT INTO t VALUES %s", "write t"},
	{"spm", "DELETE FROM t WHERE %s", "delete:all t, write t"},
	{"spm", "SELECT * FROM %s", "unparsed"},
	{"spm", "SELECT * FROM :name", "unparsed"},
	{"spm", "SELECT %s; DELETE FROM t", "!sql-multiple-statements"},
	{"p", `SELECT E'\'%s', a::text FROM t WHERE id = %(id)s::int`, "read t"},
	{"m", "SELECT until, t.array FROM until t GROUP BY ROLLUP(a, (SELECT 1 FROM u))", "read u, read until"},
	{"m", "SELECT _big5'a', CAST(a AS CHAR CHARACTER SET sjis) FROM t ORDER BY CONVERT(a USING gb2312) COLLATE gb2312_bin", "read t"},
	{"m", "CREATE TABLE t (a TEXT) DEFAULT CHARSET = gb2312", "write t"},
	{"m", "DELETE FROM greek USING greek WHERE until = 1", "write greek"},
	{"p", "SELECT public.unaccent(a), pg_stat_get_live_tuples(1), pg_operator_is_visible(1), pg_relation_filepath('t')", "read"},
	{"p", "SELECT mine.unaccent(a), public.lower(a)", "host mine.unaccent(), host public.lower()"},

	// Not understood, or refused.
	{"spm", "SELEC 1", "unparsed"},
	{"m", "SELECT 1 /*M! , sleep(1) */", "unparsed"},
	{"m", "SELECT 1 /*!99999 , sleep(1) */", "unparsed"},
	{"m", "SELECT /*+ SET_VAR(sql_mode = ANSI) */ 1", "unparsed"},
	{"m", "/*! SELECT 1 */ SELECT 1; SELECT 2", "!sql-multiple-statements"},
	{"spm", "SELECT 1; SELECT 1", "!sql-multiple-statements"},
	{"spm", "SELECT 1; DROP TABLE", "!sql-multiple-statements"},
	{"sp", `SELECT '\'; SELECT 1 --'`, "!sql-multiple-statements"},
	{"p", "SELECT 1 --\r; SELECT 2", "!sql-multiple-statements"},
	{"spm", "SELECT 1\x00; SELECT 2", "!invalid-argument"},
	{"spm", "SELECT '\xbf'", "!invalid-argument"},
	{"spm", " ; -- nothing", "!invalid-argument"},
}

func TestAnalyze(t *testing.T) {
	for _, test := range statements {
		for _, dialect := range dialects {
			if !strings.Contains(test.dialects, string(dialect[0])) {
				continue
			}
			if got := describe(sql.Analyze(dialect, test.text)); got != test.want {
				t.Errorf("%s: %q\n got: %s\nwant: %s", dialect, test.text, got, test.want)
			}
		}
	}
	if got := describe(sql.Analyze("oracle", "SELECT 1")); got != "!invalid-argument" {
		t.Errorf("unknown dialect: %s", got)
	}
}

func TestScriptStatementsAreIndependent(t *testing.T) {
	for _, dialect := range dialects {
		got := describe(sql.AnalyzeScript(dialect, "EXPLAIN WITH u AS (SELECT 1) SELECT * FROM u; DELETE FROM t; SELECT * FROM u"))
		if want := "delete:all t, read u, write t"; got != want {
			t.Errorf("%s: got %s, want %s", dialect, got, want)
		}
	}
}

func TestAScriptPastALimitIsUnparsed(t *testing.T) {
	row := "INSERT INTO t VALUES (1, '" + strings.Repeat("a", 1000) + "');\n"
	for text, want := range map[string]string{
		strings.Repeat(row, 340):              "write t",
		strings.Repeat(row, 2100):             "unparsed",
		nested("(", "1", ")", sql.MaxDepth+1): "unparsed",
		"SELECT :variable":                    "unparsed",
	} {
		if got := describe(sql.AnalyzeScript(sql.Postgres, text)); got != want {
			t.Errorf("%.30q (%d bytes): got %s, want %s", text, len(text), got, want)
		}
	}
}

func nested(open, core, closer string, depth int) string {
	return "SELECT " + strings.Repeat(open, depth) + core + strings.Repeat(closer, depth)
}

func TestLimits(t *testing.T) {
	for _, dialect := range dialects {
		for text, want := range map[string]string{
			nested("(", "1", ")", sql.MaxDepth):                       "read",
			nested("(SELECT ", "1", ")", sql.MaxDepth):                "read",
			nested("(", "1", ")", sql.MaxDepth+1):                     "!input-limit",
			nested("(')' + /*)*/", "1", ")", sql.MaxDepth+1):          "!input-limit",
			nested("CASE WHEN a THEN ", "1", " END", sql.MaxDepth+1):  "!input-limit",
			"SELECT '" + strings.Repeat("(", 1000) + "'":              "read",
			"SELECT '" + strings.Repeat("a", sql.MaxLength) + "'":     "!input-limit",
			"SELECT 1 IN (" + strings.Repeat("12345,", 20_000) + "0)": "read",
		} {
			if got := describe(sql.Analyze(dialect, text)); got != want {
				t.Errorf("%s: %.50q (%d bytes): got %s, want %s", dialect, text, len(text), got, want)
			}
		}
	}
}

func TestRefusesWhatParsersBacktrackOn(t *testing.T) {
	for _, test := range []struct {
		dialect    sql.Dialect
		text, want string
	}{
		{sql.Postgres, nested("((SELECT ", "1", ") + 1)", 20), "!input-limit"},
		{sql.Postgres, nested("substring(", "a", ", 1)", 20), "!input-limit"},
		{sql.Postgres, nested("+", "1", "", 5000), "!input-limit"},
		{sql.MySQL, nested("((SELECT ", "1", ") UNION SELECT 1)", 20), "!input-limit"},
		{sql.MySQL, nested("INTERVAL(1) + ", "1", "", 13), "!input-limit"},
		{sql.Postgres, nested("((SELECT ", "1", ") + 1)", 8), "read"},
		{sql.Postgres, nested("substring(", "a", ", 1)", 8), "read"},
		{sql.MySQL, nested("", "d", " + INTERVAL (1) DAY - INTERVAL '1:1' HOUR_MINUTE", 100), "read"},
		{sql.MySQL, nested("d + INTERVAL n DAY, ", "1", "", 100), "read"},
	} {
		if got := describe(sql.Analyze(test.dialect, test.text)); got != test.want {
			t.Errorf("%s: %.50q: got %s, want %s", test.dialect, test.text, got, test.want)
		}
	}
}

func TestManyTablesAreEachReportedOnce(t *testing.T) {
	text := "SELECT 1"
	for i := range 200 {
		text += fmt.Sprintf(" UNION SELECT 1 FROM t%d", i%100)
	}
	for _, dialect := range dialects {
		if operations, err := sql.Analyze(dialect, text); len(operations) != 100 {
			t.Errorf("%s: %d operations, %v", dialect, len(operations), err)
		}
	}
}

func onlyReads(operations []operation.Operation, err error) bool {
	return err == nil && !slices.ContainsFunc(operations, func(op operation.Operation) bool { return !op.Verb.OnlyReads() })
}

func writesOrders(op operation.Operation) bool {
	return op.Verb == operation.DatabaseWrite && op.Target == "orders"
}

func FuzzAnalyze(f *testing.F) {
	for _, test := range statements {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, dialect := range dialects {
			operations, err := sql.Analyze(dialect, text)
			if _, refused := errors.AsType[*operation.Refusal](err); refused == (len(operations) > 0) {
				t.Fatalf("%s: want either operations or a refusal, got %v, %v", dialect, operations, err)
			}
			check := sql.Check{Protection: protectionFor("42"), Parameters: sql.Parameters{JSON: "[42]", Given: true}}
			checked, _ := check.Analyze(dialect, text)
			if len(checked) > 0 && !operation.Any(checked, operation.DatabaseUnparsed) && len(check.Objections) == 0 &&
				!strings.Contains(text, "42") && !strings.ContainsAny(text, "?$:%") && slices.ContainsFunc(checked, writesOrders) {
				t.Fatalf("%s: a write to orders passed with no mention of the user", dialect)
			}
			// SQLite lets a comment run to the end, so close any before adding a statement.
			if onlyReads(operations, err) && onlyReads(sql.AnalyzeScript(dialect, text+"\n/**/; DROP TABLE t")) {
				t.Fatalf("%s: a statement after a read went unseen", dialect)
			}
		}
	})
}

func BenchmarkAnalyze(b *testing.B) {
	for _, query := range []struct{ name, text string }{
		{"typical", "SELECT name, salary FROM employees WHERE department = 'x' ORDER BY salary DESC LIMIT 10"},
		{"report", `WITH monthly AS (SELECT c.region, count(*) AS n, sum(o.total) AS revenue FROM orders o
			JOIN customers c ON c.id = o.customer_id WHERE o.placed >= '2026-01-01' GROUP BY c.region)
			SELECT region, n, round(revenue / n, 2), rank() OVER (ORDER BY revenue DESC) FROM monthly WHERE n > 10`},
		{"rows", "INSERT INTO t VALUES " + strings.Repeat("(1, 'some text', 2.5), ", 10_000) + "(0, '', 0)"},
	} {
		for _, dialect := range dialects {
			b.Run(query.name+"/"+string(dialect), func(b *testing.B) {
				b.SetBytes(int64(len(query.text)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := sql.Analyze(dialect, query.text); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
