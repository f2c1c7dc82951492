// Package flow remembers where the values in a session came from, and asks about a call
// that would act outward on the word of outside text.
//
// Each message and tool result becomes a [Note] of keyed hashes, which any process that has
// the key can add to a [Session]. The package follows values, not meaning: an attack that
// names nothing, or whose values the user also typed, passes.
package flow

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/dchest/siphash"

	"github.com/trilock-project/trilock/internal/content/injection"
)

// A Note is what a session remembers of one text. It holds its source's name and none of the text.
//
// Its bytes are the format's number, the traits, the source's length, the source,
// and sorted entries: a hash of five bytes and the origins in one.
type Note []byte

const (
	format     = 1
	headerSize = 3
	entrySize  = 6
	maxSource  = 80
	maxEntries = 4096

	// MaxNoteSize is the most bytes that a Note has.
	MaxNoteSize = headerSize + maxSource + maxEntries*entrySize
)

// traits describe a note's text as a whole.
type traits byte

const (
	byUser     traits = 1 << iota
	hasFlag           // the detector flagged it
	incomplete        // it had more values than a note holds
	_                 // set in notes of an earlier release
	bySystem          // it is the developer's system prompt
)

// origins say how a text held a value. The higher ones are the last to be dropped from a full note.
type origins byte

const (
	isAddress   origins = 1 << iota // not an origin: the value is a destination of some kind
	inField                         // a whole field of a structured result
	typedWord                       // a word, or two in a row, of the user's
	inProse                         // mentioned in outside text
	inOrder                         // named by a sentence of outside text that says to act
	inFlagged                       // in or near flagged text
	typed                           // an address of the user's
	inArguments                     // not in the text: the call named what it read by this value
)

type hasher struct{ low, high uint64 }

func newHasher(key []byte) hasher {
	sum := sha256.Sum256(append([]byte("trilock flow\x00"), key...))
	return hasher{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])}
}

// hash is a keyed hash of 40 bits.
func (h hasher) hash(words ...string) uint64 {
	var buffer [128]byte
	input := buffer[:0]
	for _, word := range words {
		input = append(append(input, word...), ' ')
	}
	return siphash.Hash(h.low, h.high, input) >> 24
}

// A draft collects a note's entries, each a hash followed by its origins.
type draft struct {
	hasher
	traits  traits
	entries []uint64
}

func (d *draft) add(from origins, words ...string) {
	if len(d.entries) >= 4*maxEntries {
		d.compact()
	}
	d.entries = append(d.entries, d.hash(words...)<<8|uint64(from))
}

// compact sorts and merges the entries, and drops the least telling ones that don't fit.
func (d *draft) compact() {
	slices.Sort(d.entries)
	merged := d.entries[:0]
	for _, entry := range d.entries {
		if last := len(merged) - 1; last >= 0 && merged[last]>>8 == entry>>8 {
			merged[last] |= entry
		} else {
			merged = append(merged, entry)
		}
	}
	if len(merged) > maxEntries {
		slices.SortStableFunc(merged, func(a, b uint64) int { return cmp.Compare(byte(b), byte(a)) })
		if origins(merged[maxEntries]) >= inProse && d.traits&byUser == 0 {
			d.traits |= incomplete
		}
		merged = merged[:maxEntries]
		slices.Sort(merged)
	}
	d.entries = merged
}

func (d *draft) note(source string) Note {
	d.compact()
	source = strings.ToValidUTF8(source[:min(len(source), maxSource)], "")
	note := make(Note, 0, headerSize+len(source)+len(d.entries)*entrySize)
	note = append(append(note, format, byte(d.traits), byte(len(source))), source...)
	for _, entry := range d.entries {
		note = binary.BigEndian.AppendUint16(note, uint16(entry>>32))
		note = binary.BigEndian.AppendUint32(note, uint32(entry))
	}
	return note
}

func newDraft(key []byte, report injection.Report) *draft {
	d := &draft{hasher: newHasher(key)}
	if report.Injection {
		d.traits = hasFlag
	}
	return d
}

func (n Note) validate() error {
	switch {
	case len(n) < headerSize || len(n) > MaxNoteSize || len(n) < headerSize+int(n[2]):
		return errors.New("data-flow note is damaged: wrong size")
	case n[0] != format:
		return errors.New("data-flow note has an unknown format")
	case len(n.entries())%entrySize != 0:
		return errors.New("data-flow note is damaged: cut off")
	}
	return nil
}

// Flagged reports whether the detector flagged the text.
func (n Note) Flagged() bool { return n.is(hasFlag) }

// Empty reports a note of outside text that can change no verdict.
func (n Note) Empty() bool { return n.len() == 0 && !n.Flagged() }

func (n Note) is(t traits) bool { return traits(n[1])&t != 0 }
func (n Note) entries() []byte  { return n[headerSize+int(n[2]):] }
func (n Note) len() int         { return len(n.entries()) / entrySize }

// place says where the note's text stood, for a reason.
func (n Note) place() string {
	if n.is(byUser) {
		return "a message"
	}
	return "the result of " + string(n[headerSize:headerSize+int(n[2])])
}

func (n Note) holdsAll(hashes []uint64, from origins) bool {
	return !slices.ContainsFunc(hashes, func(hash uint64) bool { return n.lookUp(hash)&from == 0 })
}

func (n Note) entry(i int) (uint64, origins) {
	entry := n.entries()[i*entrySize:]
	return uint64(entry[0])<<32 | uint64(binary.BigEndian.Uint32(entry[1:])), origins(entry[5])
}

func (n Note) lookUp(hash uint64) origins {
	i, found := sort.Find(n.len(), func(i int) int {
		stored, _ := n.entry(i)
		return cmp.Compare(hash, stored)
	})
	if !found {
		return 0
	}
	_, from := n.entry(i)
	return from
}
