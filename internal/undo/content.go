package undo

import (
	"bufio"
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/bits"
	"sync"
)

const (
	// Chunks have about 2^bits bytes: few in a small file, so that an edit adds little, and more in
	// a large one, so that its list stays short.
	leastChunkBits, mostChunkBits = 11, 18
	// commitBytes bounds the memory that a transaction holds.
	commitBytes = 16 << 20
)

var compressors = sync.Pool{New: func() any {
	compressor, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return compressor
}}

// splitChunks cuts where a rolling hash of the last 64 bytes says, so that an insertion moves no later cut.
func splitChunks(chunkBits int) bufio.SplitFunc {
	least, most := 1<<(chunkBits-1), 4<<chunkBits
	return func(data []byte, atEOF bool) (int, []byte, error) {
		var hash uint64
		for i := least; i < len(data); i++ {
			hash = hash<<1 + (uint64(data[i])+1)*0x9e3779b97f4a7c15
			if (hash*0xbf58476d1ce4e5b9)>>(64-chunkBits) == 0 || i+1 == most {
				return i + 1, data[:i+1], nil
			}
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	}
}

// store saves size bytes, and returns the list of their chunks. It is safe for concurrent use.
func (db *database) store(source io.Reader, size int64) (content []byte, err error) {
	chunkBits := min(max(bits.Len64(uint64(size))-6, leastChunkBits), mostChunkBits)
	chunks := bufio.NewScanner(io.LimitReader(source, size))
	chunks.Buffer(make([]byte, min(size+1, 8<<chunkBits)), 8<<chunkBits)
	chunks.Split(splitChunks(chunkBits))
	for chunks.Scan() {
		content = binary.AppendUvarint(content, db.storeChunk(chunks.Bytes()))
	}
	return content, chunks.Err()
}

func (db *database) storeChunk(chunk []byte) uint64 {
	sum := sha256.Sum256(chunk)
	if number := db.chunkNumber(sum[:], nil); number != 0 {
		return number
	}
	packed := bytes.NewBuffer(append(make([]byte, 0, len(sum)+len(chunk)/2), sum[:]...))
	compressor := compressors.Get().(*flate.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(packed)
	_, _ = compressor.Write(chunk) // a buffer takes all
	_ = compressor.Close()
	return db.chunkNumber(sum[:], packed.Bytes())
}

// chunkNumber finds a chunk. If it is new it adds packed, or with none returns 0.
func (db *database) chunkNumber(sum, packed []byte) uint64 {
	db.mu.Lock()
	defer db.mu.Unlock()
	if known := db.get(bucketHashes, sum); known != nil {
		return keyNumber(known)
	}
	if packed == nil || db.err != nil {
		return 0
	}
	number := db.next(bucketChunks)
	db.put(bucketChunks, numberKey(number), packed)
	db.put(bucketHashes, sum, numberKey(number))
	db.added += int64(len(packed))
	if db.added > commitBytes {
		db.fail(db.commit())
	}
	return number
}

func (e Entry) chunks() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for rest := e.content; len(rest) > 0; {
			number, length := binary.Uvarint(rest)
			if length <= 0 || !yield(number) {
				return
			}
			rest = rest[length:]
		}
	}
}

// copyContent writes an entry's saved bytes, and checks each chunk against its hash.
func (db *database) copyContent(to io.Writer, entry Entry) error {
	if entry.Omitted != 0 {
		return notSaved(entry)
	}
	for number := range entry.chunks() {
		packed := db.get(bucketChunks, numberKey(number))
		if len(packed) < sha256.Size {
			return errors.New("the saved copy is gone")
		}
		chunk, err := io.ReadAll(flate.NewReader(bytes.NewReader(packed[sha256.Size:])))
		if err != nil || sha256.Sum256(chunk) != [sha256.Size]byte(packed) {
			return errors.New("the saved copy is damaged")
		}
		if _, err := to.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (db *database) read(entry Entry) ([]byte, error) {
	var content bytes.Buffer
	err := db.copyContent(&content, entry)
	return content.Bytes(), err
}

func notSaved(entry Entry) error { return fmt.Errorf("it wasn't saved, because %s", entry.Omitted) }
