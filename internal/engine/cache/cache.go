// Package cache keeps the results of work that clients ask for again with each turn.
package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	cacheBytes = 32 << 20
	entryBytes = 400 // what an entry takes beside its contents
)

// A Key names a result by a digest of what it depends on.
type Key [16]byte

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// KeyOf returns the key of the fields in this order.
func KeyOf(fields ...string) Key {
	hash := sha256.New()
	var length [8]byte
	for _, field := range fields {
		hash.Write(binary.BigEndian.AppendUint64(length[:0], uint64(len(field))))
		_, _ = io.WriteString(hash, field) // a hash takes any write
	}
	return Key(hash.Sum(nil))
}

// A Cache holds up to 32 MiB. Nothing may depend on a hit but speed.
type Cache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[Key, sized]
	room    int
}

type sized struct {
	value any
	size  int
}

// New returns an empty cache.
func New() *Cache {
	c := &Cache{room: cacheBytes}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ Key, old sized) { c.room += old.size }) // fails only for a size below one
	return c
}

// Has reports whether a result is kept.
func (c *Cache) Has(key Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Contains(key)
}

// Get returns what compute gave for key before, or else calls it. Errors aren't kept.
func Get[T any](c *Cache, key Key, compute func() (value T, size int, err error)) (T, error) {
	c.mu.Lock()
	entry, found := c.entries.Get(key)
	c.mu.Unlock()
	if found {
		return entry.value.(T), nil
	}
	value, size, err := compute()
	if err != nil || size > cacheBytes/8 {
		return value, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, sized{value, size + entryBytes})
	for c.room -= size + entryBytes; c.room < 0; {
		c.entries.RemoveOldest()
	}
	return value, nil
}
