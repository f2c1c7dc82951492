//go:build !trilock_nopostgres

package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultSchema  = "trilock"
	connectTimeout = 5 * time.Second
	lookTimeout    = 10 * time.Second

	// settings take the search path, and whether they hold for one transaction only.
	// A process that hangs or is cut off in a transaction loses its locks soon enough for those who wait on them.
	// A commit waits for the disk, whatever the database's default. Every statement has an index, and a
	// plan that was made while a table was still small must not go on reading all of it.
	settings = `SELECT set_config(name, value, $2) FROM (VALUES ('search_path', $1),
		('idle_in_transaction_session_timeout', '10s'), ('enable_seqscan', 'off'), ('jit', 'off'),
		('tcp_keepalives_idle', '4'), ('tcp_keepalives_interval', '2'), ('tcp_keepalives_count', '3'),
		('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))) AS wanted (name, value)`

	codeDeadlock, codeDiskFull, codeReadOnly = "40P01", "53100", "25006"
)

type postgres struct {
	pool *pgxpool.Pool
	// name is the location without its password.
	name, schema string
	// pooled says that a pooler such as PgBouncer is in between, so that nothing may outlast a transaction.
	pooled bool
	clock  atomic.Pointer[reading]
}

// A reading is what the database's clock said, and when by this process's monotonic one.
type reading struct{ said, at time.Time }

// parsePostgres never quotes the URL, nor anything that may be a piece of a badly escaped password.
func parsePostgres(url string) (*pgxpool.Config, error) {
	_, rest, _ := strings.Cut(strings.TrimSpace(url), "://")
	at := strings.LastIndex(rest, "@")
	config, err := pgxpool.ParseConfig("postgres://" + rest)
	if err != nil || strings.ContainsAny(rest[:max(at, 0)], "@/?#") {
		if file, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("the store's URL names a file that can't be read: %w", file)
		}
		return nil, errors.New("the store's URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, " +
			"with any @ / ? # % & or space in a value percent-encoded")
	}
	return config, nil
}

func databaseName(conn *pgx.ConnConfig) string {
	address := net.JoinHostPort(conn.Host, strconv.Itoa(int(conn.Port)))
	return fmt.Sprintf("postgres://%s/%s", address, cmp.Or(conn.Database, conn.User))
}

// PostgresName tells the store at a URL from others, and holds no password. It is empty for a URL that isn't valid.
func PostgresName(url string) string {
	config, err := parsePostgres(url)
	if err != nil {
		return ""
	}
	conn := config.ConnConfig
	return databaseName(conn) + "/" + cmp.Or(conn.RuntimeParams["search_path"], defaultSchema)
}

// OpenPostgres opens the store in a database's schema, which is "trilock" unless the URL's search_path
// names another. When it has to create the tables, it calls create in the same transaction, so in one process only.
func OpenPostgres(ctx context.Context, url string, create func(Tx) error) (DB, error) {
	db, err := openPostgres(ctx, url, false, create)
	if errors.Is(err, errPooled) {
		return openPostgres(ctx, url, true, create)
	}
	return db, err
}

var errPooled = errors.New("a pooler has come between this process and the database: restart the process")

func openPostgres(ctx context.Context, url string, pooled bool, create func(Tx) error) (DB, error) {
	config, err := parsePostgres(url)
	if err != nil {
		return nil, err
	}
	conn, params := config.ConnConfig, config.ConnConfig.RuntimeParams
	db := &postgres{name: databaseName(conn), schema: cmp.Or(params["search_path"], defaultSchema), pooled: pooled}
	delete(params, "search_path") // a pooler would refuse or drop it
	params["client_encoding"], params["application_name"] = "UTF8", cmp.Or(params["application_name"], "trilock")
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.DefaultQueryExecMode = pgx.QueryExecModeCacheStatement
	if pooled {
		conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	}
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = maxConnections
	}
	config.PingTimeout, config.AfterConnect = connectTimeout, db.setUp
	if db.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, db.explain(err)
	}
	err = db.use(ctx, func(p *pipeline) error {
		return p.transact(beginWrite, func(Tx) error { return db.migrate(p, create) })
	})
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// setUp checks a new connection, and gives a direct one its settings.
func (db *postgres) setUp(ctx context.Context, conn *pgx.Conn) error {
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" {
		return fmt.Errorf("its encoding is %s: create the database with ENCODING 'UTF8'", encoding)
	}
	if db.pooled {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	// A pooler makes up the process id that it gives its clients.
	var process uint32
	if err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&process); err != nil {
		return err
	}
	if process != conn.PgConn().PID() {
		return errPooled
	}
	_, err := conn.Exec(ctx, settings, pgx.QueryExecModeExec, db.searchPath(), false)
	return err
}

func (db *postgres) searchPath() string { return pgx.Identifier{db.schema}.Sanitize() }

// migrate holds a lock, so of the servers that start together one does the work and the rest find it done.
func (db *postgres) migrate(p *pipeline, create func(Tx) error) error {
	p.Exec("SELECT pg_advisory_xact_lock($1)", Tag("migrate", db.schema))
	var version int64
	if Number(p, "SELECT count(to_regclass('schema_version'))") > 0 {
		version = Number(p, "SELECT version FROM schema_version")
	}
	scripts, err := pending(version)
	p.Fail(err)
	const inPublic = "SELECT count(to_regclass('public.session_entries'))"
	if version == 0 && db.pooled && db.schema == defaultSchema && Number(p, inPublic) > 0 {
		p.Fail(errors.New("an earlier trilock made its tables in the schema public: add search_path=public to the URL"))
	}
	if version == 0 {
		// IF NOT EXISTS would need the right to create schemas even when this one is there.
		if Number(p, "SELECT count(current_schema())") == 0 {
			p.script("CREATE SCHEMA " + db.searchPath())
		}
		p.script("CREATE TABLE schema_version (version BIGINT); INSERT INTO schema_version VALUES (0)")
	}
	if len(scripts) > 0 {
		// Older servers read this table in each transaction, so theirs end first and their next ones refuse.
		p.script("LOCK schema_version")
		// Text compares by bytes, as in SQLite, and no upgrade of the system's locales can spoil an index.
		p.script(strings.ReplaceAll(strings.Join(scripts, "\n"), " TEXT", ` TEXT COLLATE "C"`))
		p.Exec("UPDATE schema_version SET version = $1", int64(Version))
	}
	db.check(p)
	if p.send(); version == 0 && p.err == nil {
		return create(p)
	}
	return p.err
}

// check reads the database's clock, and refuses a schema that a newer server has migrated meanwhile.
func (db *postgres) check(p *pipeline) {
	p.queue("SELECT version, clock_timestamp() FROM schema_version").QueryRow(func(row pgx.Row) error {
		var version int64
		var said time.Time
		if err := row.Scan(&version, &said); err != nil {
			return err
		}
		db.clock.Store(&reading{said, time.Now()})
		_, err := pending(version)
		return err
	})
}

// Now goes by the database's clock, so servers agree on quotas and expiries however wrong their own are.
func (db *postgres) Now() time.Time {
	last := db.clock.Load()
	return last.said.Add(time.Since(last.at))
}

func (db *postgres) Look(ctx context.Context, fn func(Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	return db.use(ctx, func(p *pipeline) error {
		if db.pooled {
			return p.transact("BEGIN", fn)
		}
		return fn(p)
	})
}

func (db *postgres) Read(ctx context.Context, fn func(Tx) error) error {
	return db.use(ctx, func(p *pipeline) error {
		return p.transact("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", func(Tx) error {
			p.queue("SET LOCAL idle_in_transaction_session_timeout = 0") // an export goes at its reader's pace
			return fn(p)
		})
	})
}

const beginWrite = "BEGIN ISOLATION LEVEL READ COMMITTED"

func (db *postgres) Write(ctx context.Context, fn func(Tx) error) error {
	for {
		err := db.use(ctx, func(p *pipeline) error {
			p.first = db.check
			return p.transact(beginWrite, fn)
		})
		if code(err) != codeDeadlock {
			return err
		}
	}
}

func (db *postgres) use(ctx context.Context, fn func(*pipeline) error) error {
	// The pool closes a connection that comes back in a transaction, as after a panic.
	conn, err := db.pool.Acquire(ctx)
	if err != nil {
		return db.explain(err)
	}
	defer conn.Release()
	p := &pipeline{ctx: ctx, conn: conn.Conn()}
	if db.pooled {
		p.searchPath = db.searchPath()
	}
	if err = fn(p); p.err == nil {
		return err
	}
	// After a restart or a failover the other connections are no better.
	if p.conn.IsClosed() && ctx.Err() == nil || code(p.err) == codeReadOnly {
		db.pool.Reset()
	}
	return db.explain(p.err)
}

// Sync has nothing to wait for, since each commit has.
func (db *postgres) Sync() error { return nil }

func (db *postgres) GiveUpReserve() {}

func (db *postgres) Close() { db.pool.Close() }

func code(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func (db *postgres) explain(err error) error {
	problem := "can't be used"
	_, unconnected := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case code(err) == codeDiskFull:
		return fullError(db.name, err)
	case code(err) == codeReadOnly:
		problem = "is read-only; name the primary, or list every host with target_session_attrs=read-write"
	case unconnected && code(err) == "":
		problem = "can't be reached"
	case errors.Is(err, context.DeadlineExceeded):
		problem = "didn't answer in time"
	}
	return fmt.Errorf("the store %s %s (%w)", db.name, problem, err)
}
