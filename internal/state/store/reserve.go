package store

import (
	"context"
	"io"
	"math/rand/v2"
	"os"

	"github.com/ncruces/go-sqlite3"
)

// Deleting from SQLite takes room first: the write-ahead log must move into the database, and the
// deletion into the log. So a file beside the store sets aside a little more than the log's size.
const (
	reserveSuffix = "-reserve"
	reserveStep   = 128 << 10
	maxReserve    = 10 << 20
	// The reserve is looked at after the first write, and then once in so many. A step lasts longer.
	reserveEvery = 8
)

func sizeOf(name string) int64 {
	info, err := os.Stat(name)
	if err != nil {
		return 0
	}
	return info.Size()
}

// keepReserve takes what room there is. A failure here is no reason to refuse a call.
func (db *sqlite) keepReserve() {
	wanted := min((sizeOf(db.path+"-wal")/reserveStep+2)*reserveStep, maxReserve)
	missing := wanted - sizeOf(db.path+reserveSuffix)
	if missing <= 0 || db.reserveGivenUp.Load() {
		return
	}
	file, err := os.OpenFile(db.path+reserveSuffix, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	// A file system may keep zeros in no room at all.
	_, _ = io.CopyN(file, rand.NewChaCha8([32]byte{}), missing)
	_ = file.Close()
}

func (db *sqlite) GiveUpReserve() {
	db.reserveGivenUp.Store(true)
	_ = os.Remove(db.path + reserveSuffix) // if it is gone, the next write says that the disk is still full
}

// emptyLog gives the room of the write-ahead log back, and says whether it could.
func (db *sqlite) emptyLog(ctx context.Context) bool {
	return db.use(ctx, func(c *connection) error {
		_, _, err := c.conn.WALCheckpoint("", sqlite3.CHECKPOINT_TRUNCATE)
		return err
	}) == nil
}
