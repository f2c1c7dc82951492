package audit

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"sync"
	"time"

	"github.com/trilock-project/trilock/internal/state/store"
)

// Chains is how many chains every log has. A writer takes the first that is free, so servers share no
// lock; and since the number is fixed, a chain can't go missing unnoticed.
const Chains = 16

// A Log holds the keys of an audit log, whose records are in the transaction given to each method.
type Log struct {
	sealKey []byte
	// The first use of Ed25519 in a process takes a millisecond, which most hooks never spend.
	signingKey func() ed25519.PrivateKey
}

// New derives a log's keys from the store's secret.
func New(secret []byte) *Log {
	return &Log{store.MAC(secret, "audit seal"), sync.OnceValue(func() ed25519.PrivateKey {
		return ed25519.NewKeyFromSeed(store.MAC(secret, "audit signature"))
	})}
}

// PublicKey verifies the log's heads and exports.
func (l *Log) PublicKey() ed25519.PublicKey {
	return ed25519.PublicKey(l.signingKey()[ed25519.SeedSize:])
}

type digest [sha256.Size]byte

func (d digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

func (d *digest) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(d)) {
		return hex.ErrLength
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// A link is a place in a chain.
type link struct {
	Seq  int64  `json:"seq"`
	Hash digest `json:"hash"`
}

func (l link) next(body []byte) link {
	sum := sha256.New()
	sum.Write(l.Hash[:])
	sum.Write(body)
	sum.Sum(l.Hash[:0])
	return link{l.Seq + 1, l.Hash}
}

// A span is what remains of a chain: the records after Base, up to Tip.
type span struct {
	Base link `json:"base"`
	Tip  link `json:"head"`
}

// A head is the end of a chain. Every commit seals it with a keyed hash; now and then it is signed too.
type head struct {
	span
	chain, lastID int64
	signed        link
	signedAt      int64
	signature     [ed25519.SignatureSize]byte
}

// A head is stored as its numbers, its hashes and its signature, in this order, and then its seal.
func (h *head) fields() (numbers []*int64, blobs [][]byte) {
	return []*int64{&h.chain, &h.lastID, &h.Base.Seq, &h.Tip.Seq, &h.signed.Seq, &h.signedAt},
		[][]byte{h.Base.Hash[:], h.Tip.Hash[:], h.signed.Hash[:], h.signature[:]}
}

func (h *head) statement() []byte {
	return fmt.Appendf(nil, "trilock audit head 1\n%d %d %x %d", h.chain, h.signed.Seq, h.signed.Hash[:], h.signedAt)
}

func (l *Log) sign(h *head, now time.Time) {
	h.signed, h.signedAt = h.Tip, now.UnixMilli()
	copy(h.signature[:], ed25519.Sign(l.signingKey(), h.statement()))
}

// Create writes the heads of an empty log.
func (l *Log) Create(tx store.Tx) {
	for chain := range int64(Chains) {
		tx.Exec("INSERT INTO heads VALUES ($1, $2)", chain, l.pack(&head{chain: chain}))
	}
}

func (l *Log) save(tx store.Tx, h *head) {
	tx.ExecEach("UPDATE heads SET head = $2 WHERE chain = $1", [][]any{{h.chain, l.pack(h)}})
}

func (l *Log) pack(h *head) (packed []byte) {
	numbers, blobs := h.fields()
	for _, number := range numbers {
		packed = binary.AppendVarint(packed, *number)
	}
	packed = append(packed, slices.Concat(blobs...)...)
	return append(packed, store.MAC(l.sealKey, "head", string(packed))...)
}

func (l *Log) unpack(row store.Row) (*head, error) {
	chain, packed, h := row.Int(0), row.Bytes(1), new(head)
	in := bytes.NewReader(packed)
	numbers, blobs := h.fields()
	for _, number := range numbers {
		*number, _ = binary.ReadVarint(in)
	}
	for _, blob := range blobs {
		_, _ = in.Read(blob)
	}
	// Whatever was misread, or sealed with another key, doesn't pack to the same bytes.
	if !hmac.Equal(l.pack(h), packed) || h.chain != chain {
		return nil, &TamperError{Chain: chain, Problem: "has a head that was changed, or that belongs to another key"}
	}
	return h, nil
}

// Owns says that the log's keys aren't another store's. What tampering has left is for [Log.Verify] to find.
func (l *Log) Owns(tx store.Tx) bool {
	foreign := false
	for row := range tx.Query("SELECT chain, head FROM heads") {
		if _, err := l.unpack(row); err == nil {
			return true
		}
		foreign = true
	}
	return !foreign
}

func (l *Log) heads(tx store.Tx, lock string) (heads [Chains]*head, err error) {
	for row := range tx.Query("SELECT chain, head FROM heads ORDER BY chain" + lock) {
		h, err := l.unpack(row)
		if err != nil {
			return heads, err
		}
		heads[h.chain] = h
	}
	for chain, h := range heads {
		if h == nil {
			return heads, &TamperError{Chain: int64(chain), Problem: "has lost its head"}
		}
	}
	return heads, nil
}

// A sealer seals records' hashes, which lets verification name the first changed record even when the
// hashes after it were made anew. It gives what [store.MAC] gives for "record" and the hash, without keying anew.
type sealer struct {
	mac     hash.Hash
	message []byte
}

func (l *Log) sealer() *sealer { return &sealer{mac: hmac.New(sha256.New, l.sealKey)} }

func (s *sealer) seal(of digest) int64 {
	s.message = append(append(s.message[:0], "\x06record\x20"...), of[:]...)
	s.mac.Reset()
	s.mac.Write(s.message)
	return int64(binary.BigEndian.Uint64(s.mac.Sum(s.message[:0])))
}

// A Position is the id of the last record of each chain.
type Position [Chains]int64

// Position returns where the log ends.
func (l *Log) Position(tx store.Tx) (position Position, err error) {
	heads, err := l.heads(tx, "")
	if err == nil {
		for chain, h := range heads {
			position[chain] = h.lastID
		}
	}
	return position, err
}
