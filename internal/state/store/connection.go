package store

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// A connection is SQLite's [Tx].
type connection struct {
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	blocked    time.Time
	err        error
}

// SQLite has one writer at a time, so it needs no row locks. It is in process, so a loop is as good as a list.
var dialect = [...][2]string{
	{" FOR UPDATE", ""}, {" SKIP LOCKED", ""}, {"ANY($1)", "$1"}, {" ILIKE ", " LIKE "},
	{"LEAST(", "min("}, {"strpos(lower(", "strpos_lower(("}, {"$", "?"},
}

// transact leaves the rollback to [sqlite.use], which also runs after a panic.
func (c *connection) transact(begin string, fn func(Tx) error) error {
	if c.Exec(begin); c.err != nil {
		return c.err
	}
	if err := fn(c); err != nil {
		return err
	}
	c.Exec("COMMIT")
	return c.err
}

func (c *connection) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *connection) Err() error { return c.err }

func (c *connection) Lock([]string) {}

func (c *connection) Exec(sql string, args ...any) int64 {
	if statement := c.bind(sql, args); statement != nil {
		c.Fail(statement.Exec())
	}
	if c.err != nil {
		return 0
	}
	return c.conn.Changes()
}

func (c *connection) ExecEach(sql string, rows [][]any) {
	for _, args := range rows {
		c.Exec(sql, args...)
	}
}

func (c *connection) Query(sql string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		statement := c.bind(sql, args)
		if statement == nil {
			return
		}
		defer func() {
			c.Fail(statement.Err())
			c.Fail(statement.Reset())
		}()
		for statement.Step() {
			row := make(Row, statement.ColumnCount())
			c.Fail(statement.Columns(row...))
			if c.err != nil || !yield(row) {
				return
			}
		}
	}
}

func (c *connection) QueryEach(sql string, keys []string) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, key := range keys {
			for row := range c.Query(sql, key) {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// bind returns nil once the transaction has failed.
func (c *connection) bind(sql string, args []any) *sqlite3.Stmt {
	statement := c.statements[sql]
	if statement == nil && c.err == nil {
		adapted := sql
		for _, words := range dialect {
			adapted = strings.ReplaceAll(adapted, words[0], words[1])
		}
		if statement, _, c.err = c.conn.Prepare(adapted); c.err == nil {
			c.statements[sql] = statement
		}
	}
	for i := 0; i < len(args) && c.err == nil; i++ {
		switch arg := args[i].(type) {
		case int64:
			c.err = statement.BindInt64(i+1, arg)
		case string:
			c.err = statement.BindText(i+1, arg)
		case []byte:
			if arg == nil {
				arg = []byte{}
			}
			c.err = statement.BindBlob(i+1, arg)
		default:
			c.err = fmt.Errorf("bug: can't store a %T", arg)
		}
	}
	if c.err != nil {
		return nil
	}
	return statement
}
