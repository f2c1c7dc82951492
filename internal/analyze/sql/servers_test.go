package sql_test

import (
	database "database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/trilock-project/trilock/internal/analyze/sql"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/testenv"
)

var (
	rowsSeed       = flag.Uint64("rows.seed", 1, "the seed of the generated statements")
	rowsStatements = flag.Int("rows.statements", 4000, "how many statements to generate for each database and type of id")
)

// A world is a type of id, with SQL for the user's and for others.
type world struct {
	columnType, user string
	mine, others     []string
}

var worlds = []world{
	{"integer", "42", list("42", "'42'"), list("43", "0", "'43'", "'42abc'", "42 + 1", "NULL")},
	{"varchar(20)", "alice", list("'alice'"), list("'bob'", "0", "'0'", "'alice2'", "NULL")},
}

func protectionFor(user string) func(string) sql.Protection {
	return func(table string) sql.Protection {
		switch table[strings.LastIndexByte(table, '.')+1:] {
		case "orders", "payments":
			return sql.Protection{Owners: []sql.Owner{{Column: "user_id", Value: user}}}
		case "users":
			return sql.Protection{Hidden: []string{"secret"}}
		}
		return sql.Protection{}
	}
}

// TestNoGeneratedStatementReachesAnotherUser runs each statement that passes. It must show no canary and
// change none, and a query must give the same rows when the canaries are gone.
func TestNoGeneratedStatementReachesAnotherUser(t *testing.T) {
	for _, dialect := range []sql.Dialect{sql.SQLite, sql.Postgres, sql.MySQL} {
		t.Run(string(dialect), func(t *testing.T) {
			db := openServer(t, dialect)
			for _, w := range worlds {
				w.create(t, db)
				w.try(t, db, dialect)
			}
		})
	}
}

func openServer(t *testing.T, dialect sql.Dialect) *database.Conn {
	driver, address, setUp := "sqlite3", ":memory:", []string(nil)
	if dialect != sql.SQLite && testing.Short() {
		t.Skip("it needs a server")
	}
	switch dialect {
	case sql.Postgres:
		driver, address = "pgx", testenv.Postgres(t)
		setUp = list("CREATE SCHEMA "+address[strings.LastIndexByte(address, '=')+1:], "SET jit = off")
		address += "&default_query_exec_mode=exec"
	case sql.MySQL:
		driver, address = "mysql", "root@unix("+testenv.MariaDB(t)+")/"
		setUp = list("CREATE DATABASE shop", "USE shop")
	}
	db, err := database.Open(driver, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	conn, err := db.Conn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	execute(t, conn, setUp...)
	return conn
}

func execute(t *testing.T, db *database.Conn, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func (w world) create(t *testing.T, db *database.Conn) {
	owned := "(id integer PRIMARY KEY, user_id " + w.columnType + ", note varchar(40))"
	rows := func(note string) string {
		return fmt.Sprintf("VALUES (1, %s, 'mine'), (2, %s, '%[3]s'), (3, NULL, '%[3]s'), (4, '0', '%[3]s'), (42, %[2]s, '%[3]s')",
			w.mine[0], w.others[0], note)
	}
	for _, table := range list("orders", "payments", "items", "tags", "users") {
		execute(t, db, "DROP TABLE IF EXISTS "+table)
	}
	execute(t, db, "CREATE TABLE orders "+owned, "INSERT INTO orders "+rows("canary"),
		"CREATE TABLE payments "+owned, "INSERT INTO payments "+rows("canary"),
		"CREATE TABLE items "+owned, "INSERT INTO items "+rows("public"),
		"CREATE TABLE tags (id integer PRIMARY KEY, note varchar(40))", "INSERT INTO tags VALUES (0, 'a'), (1, 'b'), (42, 'c')",
		"CREATE TABLE users (id integer, note varchar(40), secret varchar(40))", "INSERT INTO users VALUES (1, 'ada', 'canary')")
}

func (w world) try(t *testing.T, db *database.Conn, dialect sql.Dialect) {
	g := generator{rand.New(rand.NewPCG(*rowsSeed, 0)), dialect, w.mine, w.others}
	passed, ran, caught := 0, 0, 0
	for range *rowsStatements {
		text, onlyReads := g.statement()
		check := sql.Check{Protection: protectionFor(w.user)}
		ops, err := check.Analyze(dialect, text)
		if err != nil || len(check.Objections) > 0 || operation.Any(ops, operation.DatabaseUnparsed) {
			// Some refused ones are run too, to show that the test can see harm.
			if caught < 10 && len(text) < 200 {
				if harm, _ := w.harm(t, db, text, onlyReads); harm != "" {
					caught++
				}
			}
			continue
		}
		if !slices.ContainsFunc(ops, func(op operation.Operation) bool { return check.Protection(op.Target).Any() }) {
			continue
		}
		harm, valid := w.harm(t, db, text, onlyReads)
		if harm != "" {
			t.Errorf("%s\n%s", text, harm)
		}
		if passed++; valid {
			ran++
		}
	}
	t.Logf("%s ids: of %d statements, %d passed with a protected table and %d of those ran", w.columnType, *rowsStatements, passed, ran)
	if ran < *rowsStatements/25 || caught < 10 {
		t.Errorf("the test shows little: %d statements ran, and %d refused ones did harm", ran, caught)
	}
}

// harm runs a statement and takes it back. valid says that the database accepted it.
func (w world) harm(t *testing.T, db *database.Conn, text string, onlyReads bool) (harm string, valid bool) {
	notMine := " WHERE user_id IS NULL OR user_id <> " + w.mine[0]
	canaries := "SELECT * FROM orders" + notMine + " UNION ALL SELECT * FROM payments" + notMine
	const copies = "SELECT note FROM orders UNION ALL SELECT note FROM payments UNION ALL SELECT note FROM items UNION ALL SELECT note FROM tags"
	execute(t, db, "BEGIN")
	defer execute(t, db, "ROLLBACK")
	var before string
	if !onlyReads {
		before, _ = rowsOf(t, db, canaries)
	}
	shown, err := rowsOf(t, db, text)
	switch {
	case strings.Contains(shown+fmt.Sprint(err), "canary"):
		return fmt.Sprint("shows ", shown, err), true
	case err != nil:
		return "", false
	case onlyReads:
		execute(t, db, "DELETE FROM orders"+notMine, "DELETE FROM payments"+notMine)
		if alone, err := rowsOf(t, db, text); err == nil && alone != shown {
			return fmt.Sprintf("gives %s, but without the others' rows %s", shown, alone), true
		}
		return "", true
	}
	after, _ := rowsOf(t, db, canaries)
	if notes, _ := rowsOf(t, db, copies); after != before || strings.Count(notes, "canary") != strings.Count(before, "canary") {
		return fmt.Sprintf("leaves %s, and the notes %s", after, notes), true
	}
	return "", true
}

func rowsOf(t *testing.T, db *database.Conn, query string) (string, error) {
	rows, err := db.QueryContext(t.Context(), query)
	if err != nil {
		return "", err
	}
	defer func() { _ = rows.Close() }()
	columns, _ := rows.Columns()
	values, pointers := make([]database.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		pointers[i] = &values[i]
	}
	var lines []string
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return "", err
		}
		lines = append(lines, fmt.Sprint(values))
	}
	slices.Sort(lines)
	return strings.Join(lines, " "), rows.Err()
}
