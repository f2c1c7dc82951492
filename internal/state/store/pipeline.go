//go:build !trilock_nopostgres

package store

import (
	"context"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// lockSlots keeps the locks of any number of servers within PostgreSQL's default lock table.
	lockSlots = 4096
	maxQueued = 256
)

// A pipeline is PostgreSQL's [Tx]. A statement whose result nobody needs waits for the next one, and
// travels with it.
type pipeline struct {
	ctx    context.Context
	conn   *pgx.Conn
	queued pgx.Batch
	// searchPath is set where each transaction must bring its own settings.
	searchPath string
	// first queues something ahead of the first statement that has a result, and so after the locks.
	first func(*pipeline)
	err   error
}

func (p *pipeline) transact(begin string, fn func(Tx) error) error {
	p.queue(begin)
	if p.searchPath != "" {
		p.queue(settings, p.searchPath, true)
	}
	err := fn(p)
	if err == nil {
		p.Exec("COMMIT")
	}
	if p.conn.PgConn().TxStatus() != 'I' {
		_, _ = p.conn.Exec(p.ctx, "ROLLBACK") // if it fails, closing the connection does the same
	}
	return err
}

func (p *pipeline) queue(sql string, args ...any) *pgx.QueuedQuery {
	for i, arg := range args {
		if blob, ok := arg.([]byte); ok && blob == nil {
			args[i] = []byte{}
		}
	}
	return p.queued.Queue(sql, args...)
}

func (p *pipeline) ask(sql string, args []any) *pgx.QueuedQuery {
	if first := p.first; first != nil {
		p.first = nil
		first(p)
	}
	return p.queue(sql, args...)
}

func (p *pipeline) send() {
	batch := p.queued
	p.queued = pgx.Batch{}
	if p.err == nil && batch.Len() > 0 {
		p.Fail(p.conn.SendBatch(p.ctx, &batch).Close())
	}
}

// script runs several statements that have no parameters.
func (p *pipeline) script(sql string) {
	if p.send(); p.err == nil {
		p.Fail(p.conn.PgConn().Exec(p.ctx, sql).Close())
	}
}

func (p *pipeline) Fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *pipeline) Err() error { return p.err }

func (p *pipeline) Exec(sql string, args ...any) (changed int64) {
	p.ask(sql, args).Exec(func(tag pgconn.CommandTag) error {
		changed = tag.RowsAffected()
		return nil
	})
	p.send()
	return changed
}

func (p *pipeline) ExecEach(sql string, rows [][]any) {
	for _, args := range rows {
		p.queue(sql, args...)
		if p.queued.Len() >= maxQueued {
			p.send()
		}
	}
}

func (p *pipeline) Query(sql string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		p.ask(sql, args).Query(func(rows pgx.Rows) error {
			for more := true; more && rows.Next(); {
				values, err := rows.Values()
				if err != nil {
					return err
				}
				more = yield(values)
			}
			return nil
		})
		p.send()
	}
}

func (p *pipeline) QueryEach(sql string, keys []string) iter.Seq[Row] { return p.Query(sql, keys) }

func (p *pipeline) Lock(names []string) {
	slots := make([]int32, len(names))
	for i, name := range names {
		slots[i] = int32(Tag(name) % lockSlots)
	}
	slices.Sort(slots) // all writers take them in one order, so none deadlock
	p.queue("SELECT count(pg_advisory_xact_lock($1, slot)) FROM unnest($2::int[]) AS slot", int32(applicationID), slots)
}
