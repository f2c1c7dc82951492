// Package store is the database under the guard's state. Statements are written once, in PostgreSQL's
// dialect, and SQLite's side adapts the few words in which it differs.
package store

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"
	"time"
	"unicode/utf8"
)

// ErrNotFound says that there is no such row.
var ErrNotFound = errors.New("not found")

// ErrFull says that a write failed for lack of room.
var ErrFull = errors.New("can't be written because its disk is full")

func fullError(store string, cause error) error {
	return fmt.Errorf("the store %s %w; free some space, or run `trilock audit prune` (%w)", store, ErrFull, cause)
}

// A DB runs transactions. It is safe for concurrent use.
type DB interface {
	// Look is for one quick query, which needs no transaction around it.
	Look(ctx context.Context, fn func(Tx) error) error
	// Read runs fn on one snapshot.
	Read(ctx context.Context, fn func(Tx) error) error
	// Write commits what fn does, unless fn or a statement fails. Other writers may run at the same
	// time, so fn locks what it reads, by name or FOR UPDATE. A database may run fn again after a deadlock,
	// or once it has made room.
	Write(ctx context.Context, fn func(Tx) error) error
	// Sync returns once all that was committed is on the disk.
	Sync() error
	// GiveUpReserve frees the room that the database has set aside for deleting on a full disk.
	GiveUpReserve()
	// Now is the time on which all who share the database agree.
	Now() time.Time
	Close()
}

// A Tx is one transaction. After a statement fails the rest do nothing and return no rows, and the
// transaction ends with that error, whatever its function returns.
//
// Arguments are int64, string or []byte. No column is ever NULL.
type Tx interface {
	// Exec returns the number of rows changed.
	Exec(sql string, args ...any) int64
	// ExecEach runs a statement for each row of arguments, at the latest with the next statement.
	ExecEach(sql string, rows [][]any)
	// Query runs a statement as it is ranged over. No other statement may run inside the loop.
	Query(sql string, args ...any) iter.Seq[Row]
	// QueryEach is Query for a statement whose only parameter is in "= ANY($1)".
	QueryEach(sql string, keys []string) iter.Seq[Row]
	// Lock keeps other writers from locking any of these names until the transaction ends. Call it once, first.
	Lock(names []string)
	// Fail fails the transaction, if err isn't nil.
	Fail(err error)
	// Err is why the transaction has failed, if it has.
	Err() error
}

// A Row has an int64, a string or a []byte for each column. A column of another type than is asked for reads as zero.
type Row []any

// Int returns a column's number.
func (r Row) Int(column int) int64 {
	number, _ := r[column].(int64)
	return number
}

// Text returns a column's text.
func (r Row) Text(column int) string {
	text, _ := r[column].(string)
	return text
}

// Bytes returns a column's bytes or text.
func (r Row) Bytes(column int) []byte {
	if blob, ok := r[column].([]byte); ok {
		return blob
	}
	return []byte(r.Text(column))
}

// Number returns the first column of a query's first row, or 0 if it has no rows.
func Number(tx Tx, sql string, args ...any) int64 {
	for row := range tx.Query(sql, args...) {
		return row.Int(0)
	}
	return 0
}

// A Topic names a kind of change that other processes look out for.
type Topic string

// Signal adds one to the topic's count.
func (t Topic) Signal(tx Tx) {
	tx.Exec("INSERT INTO signals VALUES ($1, 1) ON CONFLICT (topic) DO UPDATE SET count = signals.count + 1", string(t))
}

// Count says how often the topic has been signalled.
func (t Topic) Count(tx Tx) (int64, error) {
	return Number(tx, "SELECT count FROM signals WHERE topic = $1", string(t)), nil
}

// Never is the expiry of what doesn't expire. Times are stored as Unix milliseconds.
const Never = math.MaxInt64

// Expiry is the stored time at which a ttl ends. A ttl of 0 never does.
func Expiry(now time.Time, ttl time.Duration) int64 {
	if ttl == 0 {
		return Never
	}
	return now.Add(ttl).UnixMilli()
}

// Text replaces what a text column can't hold.
func Text(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\xff"), "\ufffd")
}

// Name makes any text fit an indexed column, keeping different names different.
func Name(text string) string {
	const longest, kept = 200, 160
	if len(text) <= longest && utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	start := strings.ReplaceAll(text[:min(len(text), kept)], "\x00", "")
	return fmt.Sprintf("%s…%x", strings.ToValidUTF8(start, ""), sum[:16])
}

// Containing returns the pattern for LIKE … ESCAPE '\' that finds a text anywhere.
func Containing(text string) string {
	return "%" + strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(Text(text)) + "%"
}

// NewID returns a random id that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:10]) }

// MAC is the keyed hash of a list of strings.
func MAC(key []byte, parts ...string) []byte {
	mac := hmac.New(sha256.New, key)
	var message []byte
	for _, part := range parts {
		message = append(binary.AppendUvarint(message, uint64(len(part))), part...)
	}
	mac.Write(message)
	return mac.Sum(nil)
}

// Cipher seals with a key of 32 bytes, such as a [MAC]. It makes its own nonces.
func Cipher(key []byte) cipher.AEAD {
	block, _ := aes.NewCipher(key) // neither fails for a key of that size
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}

// Tag stands for a list of strings in an agent's counters. It has no key, so it is not for secrets.
func Tag(parts ...string) int64 {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}
