package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/puddle/v2"
	"github.com/ncruces/go-sqlite3"
)

const (
	lockTimeout    = 10 * time.Second
	maxConnections = 8
	// The first process to open a store reads its whole write-ahead log, and a checkpoint costs
	// several syncs. Short processes leave a small log behind, and share that cost between many runs.
	smallLog = 512 << 10

	checkpointPages = 4096

	// applicationID marks a file as ours: "Tril".
	applicationID = 0x5472696c
)

// SQLiteFiles names the files that make up the database at path.
func SQLiteFiles(path string) []string {
	return []string{path, path + "-wal", path + "-shm", path + "-journal", path + reserveSuffix}
}

type sqlite struct {
	path string // empty in memory
	file fs.FileInfo
	// pool lends out the connection that was used last, whose cache is warm. A short process only ever opens one.
	pool *puddle.Pool[*connection]

	reserveGivenUp atomic.Bool
	writes         atomic.Int64
}

// OpenSQLite opens the database at an absolute path, or a new one in memory for "". When it has to
// create the schema, it calls create in the same transaction, so in one process only.
func OpenSQLite(path string, create func(Tx) error) (DB, error) {
	db := &sqlite{path: path}
	config := puddle.Config[*connection]{Constructor: db.connect, Destructor: db.disconnect, MaxSize: maxConnections}
	var err error
	if path == "" {
		config.MaxSize = 1
	} else if err = db.createFiles(); err != nil {
		return nil, db.explain(err)
	}
	if db.pool, err = puddle.NewPool(&config); err != nil {
		return nil, err
	}
	migrate := func(c *connection) error {
		c.Fail(c.migrate(create))
		return c.err
	}
	err = db.use(context.Background(), migrate)
	// SQLite deletes the log that a moved store left behind, and fails if another process was quicker.
	if errors.Is(err, sqlite3.IOERR_DELETE_NOENT) {
		err = db.use(context.Background(), migrate)
	}
	if err == nil && path != "" {
		db.file, err = os.Stat(path)
		err = cmp.Or(err, db.makePrivate())
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// createFiles makes a new store's files before SQLite does, since it would let everyone read them.
// The log takes its mode from the database.
func (db *sqlite) createFiles() error {
	info, err := os.Stat(db.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return cmp.Or(createPrivate(db.path+"-shm"), createPrivate(db.path))
	case err == nil && !info.Mode().IsRegular():
		return errors.New("it is not a regular file: name a file, such as trilock.db")
	}
	return err
}

// makePrivate is for files that were copied or restored. It runs once they are known to be a store.
func (db *sqlite) makePrivate() error {
	for _, name := range SQLiteFiles(db.path) {
		if info, err := os.Stat(name); err == nil && info.Mode().Perm()&0o077 != 0 {
			if err := os.Chmod(name, info.Mode().Perm()&0o700); err != nil {
				return db.explain(err)
			}
		}
	}
	return nil
}

func createPrivate(name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (c *connection) migrate(create func(Tx) error) error {
	ours := Number(c, "PRAGMA application_id") == applicationID
	if ours && Number(c, "PRAGMA user_version") == Version || c.err != nil {
		return c.err
	}
	const foreignTables = "SELECT count(*) FROM sqlite_schema, pragma_application_id WHERE application_id <> $1"
	if Number(c, foreignTables, int64(applicationID)) > 0 {
		return errors.New("it is another program's database")
	}
	// A commit writes a whole page for each table that it touches, so pages are small.
	// Changing the journal mode doesn't wait for locks, and processes that start together all try it.
	for attempt := 0; ; attempt++ {
		err := c.conn.Exec("PRAGMA page_size = 2048; PRAGMA journal_mode = WAL")
		if !errors.Is(err, sqlite3.BUSY) || !c.waitForLock(context.Background(), attempt) {
			c.Fail(err)
			break
		}
	}
	return c.transact("BEGIN IMMEDIATE", func(Tx) error {
		version := Number(c, "PRAGMA user_version")
		scripts, err := pending(version)
		if err != nil || c.err != nil {
			return err
		}
		types := strings.NewReplacer("BIGINT", "INTEGER", "BYTEA", "BLOB", "/* WITHOUT ROWID */", "WITHOUT ROWID")
		for _, script := range scripts {
			c.Fail(c.conn.Exec(types.Replace(script)))
		}
		c.Fail(c.conn.Exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, Version)))
		if version == 0 && c.err == nil {
			return create(c)
		}
		return nil
	})
}

func (db *sqlite) Now() time.Time { return time.Now() }

func (db *sqlite) Look(ctx context.Context, fn func(Tx) error) error {
	return db.use(ctx, func(c *connection) error { return fn(c) })
}

func (db *sqlite) Read(ctx context.Context, fn func(Tx) error) error {
	return db.use(ctx, func(c *connection) error { return c.transact("BEGIN", fn) })
}

func (db *sqlite) Write(ctx context.Context, fn func(Tx) error) error {
	write := func(c *connection) error { return c.transact("BEGIN IMMEDIATE", fn) }
	if db.path == "" {
		return db.use(ctx, write)
	}
	// SQLite would go on writing to a deleted file, which nobody could ever read.
	if current, err := os.Stat(db.path); err != nil || !os.SameFile(current, db.file) {
		return fmt.Errorf("the store %s was moved or deleted while in use; put it back, or restart", db.path)
	}
	err := db.use(ctx, write)
	if errors.Is(err, ErrFull) && db.emptyLog(ctx) {
		err = db.use(ctx, write)
	}
	if err == nil && db.writes.Add(1)%reserveEvery == 1 {
		db.keepReserve()
	}
	return err
}

// Sync flushes the write-ahead log. SQLite could do so in the commit, but would keep other processes waiting meanwhile.
// What has left the log was flushed on its way out.
func (db *sqlite) Sync() error {
	if db.path == "" {
		return nil
	}
	log, err := os.OpenFile(db.path+"-wal", os.O_RDWR, 0)
	if err == nil {
		err = errors.Join(log.Sync(), log.Close())
	}
	if err != nil {
		return db.explain(err)
	}
	return nil
}

func (db *sqlite) use(ctx context.Context, fn func(*connection) error) error {
	lent, err := db.pool.Acquire(ctx)
	if err != nil {
		return db.explain(err)
	}
	c := lent.Value()
	defer func() {
		c.conn.SetInterrupt(context.Background())
		if c.conn.GetAutocommit() || c.conn.Exec("ROLLBACK") == nil {
			lent.Release()
		} else {
			lent.Destroy()
		}
	}()
	c.err = nil
	c.conn.SetInterrupt(ctx)
	err = fn(c)
	if c.err != nil {
		return db.explain(cmp.Or(ctx.Err(), c.err))
	}
	return err
}

func (db *sqlite) connect(context.Context) (*connection, error) {
	name := ":memory:"
	if db.path != "" {
		escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
		name = "file:" + escape(filepath.ToSlash(db.path)) + "?modeof=" + escape(db.path)
	}
	conn, err := sqlite3.Open(name)
	if err != nil {
		return nil, err
	}
	c := &connection{conn: conn, statements: map[string]*sqlite3.Stmt{}}
	c.Fail(conn.BusyHandler(c.waitForLock))
	c.Fail(addSearches(conn))
	if db.path != "" {
		_, err := conn.FileControl("", sqlite3.FCNTL_PERSIST_WAL, true)
		c.Fail(err)
		c.Fail(conn.WALAutoCheckpoint(checkpointPages))
		c.Fail(conn.Exec("PRAGMA journal_size_limit = 67108864"))
	}
	if c.err != nil {
		return nil, errors.Join(c.err, conn.Close())
	}
	return c, nil
}

// disconnect has no error to report: all that was committed is in the log by now.
func (db *sqlite) disconnect(c *connection) {
	for _, statement := range c.statements {
		_ = statement.Close()
	}
	log, err := os.Stat(db.path + "-wal")
	_, _ = c.conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, err == nil && log.Size() < smallLog)
	_ = c.conn.Close()
}

func (db *sqlite) Close() { db.pool.Close() }

// waitForLock polls often and at random, so that a busy process can't starve the others.
func (c *connection) waitForLock(ctx context.Context, attempt int) bool {
	if attempt == 0 {
		c.blocked = time.Now()
	}
	time.Sleep(rand.N(time.Duration(min(attempt+1, 20)) * 100 * time.Microsecond))
	return ctx.Err() == nil && time.Since(c.blocked) < lockTimeout
}

func (db *sqlite) explain(err error) error {
	problem := "can't be used"
	switch {
	case errors.Is(err, sqlite3.FULL), errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return fullError(db.path, err)
	case errors.Is(err, sqlite3.READONLY), errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission):
		problem = "is read-only; make it writable, or keep the store elsewhere"
	case errors.Is(err, sqlite3.BUSY):
		problem = "is kept locked by another process"
	case errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.NOTADB):
		problem = "is damaged, or is not a store; restore it, or move it aside to start a new one"
	}
	return fmt.Errorf("the store %s %s (%w)", db.path, problem, err)
}
