package store

import (
	"bytes"
	"errors"

	"github.com/ncruces/go-sqlite3"
)

// addSearches gives SQLite PostgreSQL's strpos, as far as being above 0 goes. They take a fraction of the time of LIKE.
func addSearches(conn *sqlite3.Conn) error {
	add := func(name string, contains func(text, part []byte) bool) error {
		return conn.CreateFunction(name, 2, sqlite3.DETERMINISTIC, func(ctx sqlite3.Context, args ...sqlite3.Value) {
			ctx.ResultBool(contains(args[0].RawBlob(), args[1].RawBlob()))
		})
	}
	return errors.Join(add("strpos", bytes.Contains), add("strpos_lower", containsInAnyCase))
}

// containsInAnyCase ignores the case of ASCII letters in text. part has them in lower case.
func containsInAnyCase(text, part []byte) bool {
	if len(part) == 0 || part[0] < 'a' || part[0] > 'z' {
		return len(part) == 0 || containsFrom(part[0], text, part)
	}
	return containsFrom(part[0], text, part) || containsFrom(part[0]-'a'+'A', text, part)
}

// containsFrom tries each place at which text has the byte first.
func containsFrom(first byte, text, part []byte) bool {
	for {
		at := bytes.IndexByte(text, first)
		if at < 0 || len(text)-at < len(part) {
			return false
		}
		text = text[at+1:]
		if startsInAnyCase(text, part[1:]) {
			return true
		}
	}
}

func startsInAnyCase(text, part []byte) bool {
	for i, want := range part {
		if got := text[i]; got != want && (got < 'A' || got > 'Z' || got-'A'+'a' != want) {
			return false
		}
	}
	return true
}
