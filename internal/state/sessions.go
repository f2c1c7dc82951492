package state

import (
	"context"
	"fmt"
	"time"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	maxBlob     = 1 << 20
	sessionIdle = 7 * 24 * time.Hour
)

// A SessionName names one conversation of an agent. User may be empty.
type SessionName struct{ Agent, User, Session string }

// A SessionLog is one of a session's two logs.
type SessionLog int

// The logs: what the user said, and what came from outside.
const (
	UserLog SessionLog = iota
	OutsideLog
)

// A SessionEntry is one blob of a session's log.
type SessionEntry struct {
	// Seq is the offset of the blob's end in the log.
	Seq  int64
	Data []byte
}

func (s *Store) sessionID(name SessionName, log SessionLog) []byte {
	fields := []string{name.Agent, [...]string{"user ", "outside "}[log] + name.Session}
	if name.User != "" {
		fields = append(fields, name.User)
	}
	return store.MAC(s.callKey, fields...)[:16]
}

// AppendSession adds a blob of at most 1 MiB to a log, which lasts for 7 idle days. The log keeps as
// much as a [flow.Session] does: its newest [flow.MaxBytes], and as much again of its flagged blobs.
func (s *Store) AppendSession(ctx context.Context, name SessionName, log SessionLog, blob []byte, flagged bool) error {
	return s.appendLog(ctx, name.Agent, s.sessionID(name, log), blob, flagged)
}

func (s *Store) appendLog(ctx context.Context, agent string, id, blob []byte, flagged bool) error {
	if len(blob) > maxBlob {
		return fmt.Errorf("a session's entry has %d bytes, and %d is the most", len(blob), maxBlob)
	}
	size, flaggedSize := int64(len(blob)), int64(0)
	if flagged {
		flaggedSize = size
	}
	// Agents are locked in one order and rows are not, so without this lock two servers could deadlock.
	return s.write(ctx, []string{store.Name(agent)}, func(b *batch) error {
		var seq, flaggedTotal, flaggedSeq int64
		for row := range b.Query(`INSERT INTO sessions (id, size, flagged, expires) VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE
			SET size = sessions.size + excluded.size, flagged = sessions.flagged + excluded.flagged, expires = excluded.expires
			RETURNING size, flagged`, id, size, flaggedSize, store.Expiry(b.now, sessionIdle)) {
			seq, flaggedTotal = row.Int(0), row.Int(1)
		}
		if flagged {
			flaggedSeq = flaggedTotal
		}
		if size > 0 {
			b.Exec("INSERT INTO session_entries (session, seq, flagged_seq, data) VALUES ($1, $2, $3, $4)", id, seq, flaggedSeq, blob)
		}
		if seq > flow.MaxBytes {
			b.Exec("DELETE FROM session_entries WHERE session = $1 AND seq <= $2 AND flagged_seq <= $3",
				id, seq-flow.MaxBytes, max(flaggedTotal-flow.MaxBytes, 0))
		}
		return nil
	})
}

// ReadSession returns the entries after a Seq, oldest first.
func (s *Store) ReadSession(ctx context.Context, name SessionName, log SessionLog, after int64) ([]SessionEntry, error) {
	return s.readLog(ctx, s.sessionID(name, log), after)
}

func (s *Store) readLog(ctx context.Context, id []byte, after int64) ([]SessionEntry, error) {
	const query = "SELECT seq, data FROM session_entries WHERE session = $1 AND seq > $2 ORDER BY seq"
	return look(ctx, s, func(tx store.Tx) (entries []SessionEntry, err error) {
		for row := range tx.Query(query, id, after) {
			entries = append(entries, SessionEntry{row.Int(0), row.Bytes(1)})
		}
		return entries, nil
	})
}

func sweepSessions(tx store.Tx, now time.Time) {
	tx.Exec("DELETE FROM session_entries WHERE session IN (SELECT id FROM sessions WHERE expires <= $1 FOR UPDATE)", now.UnixMilli())
	tx.Exec("DELETE FROM sessions WHERE expires <= $1", now.UnixMilli())
}
