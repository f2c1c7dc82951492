package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	maxHidden = 100
	// A phone number is written with and without its country's code, so only its end counts.
	significantDigits = 9
)

// A Digest stands for a piece of personal data on its way to the log, which keeps only a keyed hash of it.
type Digest [sha256.Size]byte

// DigestOf is the same for the usual ways to write one mail address or number.
func DigestOf(value string) Digest {
	if plain, err := url.PathUnescape(value); err == nil {
		value = plain
	}
	value = strings.ToLower(width.Fold.String(strings.TrimSpace(value)))
	if !strings.Contains(value, "@") {
		isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		value = strings.Join(strings.FieldsFunc(value, isSeparator), "")
	}
	if strings.Trim(value, "0123456789") == "" {
		value = value[max(len(value)-significantDigits, 0):]
	}
	return sha256.Sum256([]byte(value))
}

// Hashes returns what [Record.Hidden] holds for some values. Without the store's key, no guess can be tried on it.
func (l *Log) Hashes(values ...Digest) (hashes []string) {
	for _, value := range values {
		// A search skips ahead to the first character, so that is a rare one.
		hash := "#" + hex.EncodeToString(store.MAC(l.sealKey, "hidden", string(value[:]))[:8])
		if !slices.Contains(hashes, hash) {
			hashes = append(hashes, hash)
		}
		if len(hashes) == maxHidden {
			break
		}
	}
	return hashes
}

// Keyed returns a filter whose text also finds the records in which that text was redacted.
func (l *Log) Keyed(f Filter) Filter {
	if f.Text != "" {
		f.hidden = l.Hashes(DigestOf(f.Text))[0]
	}
	return f
}
