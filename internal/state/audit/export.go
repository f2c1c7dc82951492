package audit

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state/store"
)

const (
	kindHeads    = "heads"
	exportFormat = 1
	maxLine      = 32 << 20
)

// Heads is the last line of an export. Its signature vouches for every line before it.
type Heads struct {
	Kind      string       `json:"kind"`
	Format    int          `json:"format"`
	Time      time.Time    `json:"time"`
	PublicKey digest       `json:"public_key"`
	Chains    [Chains]span `json:"chains"`
	// Order is the hash of the records' hashes, which fixes their order between chains too.
	Order digest `json:"order"`
}

// attach makes a line of a JSON object and a last field, in hex, that covers the object without that field.
func attach(body []byte, field string, value []byte) []byte {
	line := append(bytes.TrimSuffix(body, []byte("}")), `,"`+field+`":"`...)
	return append(hex.AppendEncode(line, value), "\"}\n"...)
}

// detach undoes [attach], and says whether the line had such a field.
func detach(line []byte, field string, value []byte) (body []byte, ok bool) {
	label := `,"` + field + `":"`
	end := len(line) - len(label) - hex.EncodedLen(len(value)) - len(`"}`)
	if end < 0 {
		return nil, false
	}
	_, err := hex.Decode(value, line[end+len(label):len(line)-len(`"}`)])
	ok = err == nil && string(line[end:]) == label+hex.EncodeToString(value)+`"}`
	return append(line[:end:end], '}'), ok
}

// Export writes every record as JSON Lines, then the signed heads. A log that isn't intact is still
// written, as evidence, but gets an error in place of a signature.
func (l *Log) Export(tx store.Tx, now time.Time, to io.Writer) error {
	out, order := bufio.NewWriterSize(to, 64<<10), sha256.New()
	w, _, fault := l.startWalk(tx, "")
	var line []byte
	err := whileReading(tx.Query(selectStored+"ORDER BY id"), func(row store.Row) error {
		if fault == nil {
			fault = w.stepRow(row)
		}
		order.Write(row.Bytes(hashColumn))
		line = attach(append(line[:0], row.Text(bodyColumn)...), "hash", row.Bytes(hashColumn))
		_, err := out.Write(line)
		return err
	})
	if err != nil {
		return err
	}
	if fault == nil {
		_, fault = w.end()
	}
	if fault == nil {
		var body []byte
		body, fault = json.Marshal(Heads{kindHeads, exportFormat, now.UTC(), digest(l.PublicKey()), w.spans, digest(order.Sum(nil))})
		_, _ = out.Write(attach(body, "signature", ed25519.Sign(l.signingKey(), body))) // Flush reports it
	}
	return errors.Join(fault, out.Flush())
}

// ParsePublicKey reads a key as `trilock audit key` prints it.
func ParsePublicKey(text string) (ed25519.PublicKey, error) {
	var key digest
	if key.UnmarshalText(bytes.TrimSpace([]byte(text))) != nil {
		return nil, errors.New("a public key is 64 hex digits, as `trilock audit key` prints it")
	}
	return key[:], nil
}

// ReadHeads returns the heads that an export ends with, if the key signed them.
func ReadHeads(export io.Reader, key ed25519.PublicKey) (heads Heads, err error) {
	var last []byte
	number, err := eachLine(export, func(_ int64, line []byte) error {
		last = append(last[:0], line...)
		return nil
	})
	if err != nil {
		return heads, err
	}
	fault := func(problem string) error { return &TamperError{Line: max(number, 1), Problem: problem} }
	signature := make([]byte, ed25519.SignatureSize)
	body, ok := detach(last, "signature", signature)
	switch {
	case bytes.IndexByte(last, 0) >= 0:
		return heads, fault("holds NUL bytes: an export must stay UTF-8, and Windows PowerShell's > saves UTF-16")
	case !ok || json.Unmarshal(body, &heads) != nil || heads.Kind != kindHeads:
		return heads, fault("is the last, and is not the signed heads: the export was cut off or added to")
	case !bytes.Equal(heads.PublicKey[:], key):
		return heads, fault(fmt.Sprintf("is signed by the key %x, not by the trusted key %x", heads.PublicKey[:], []byte(key)))
	case !ed25519.Verify(key, body, signature):
		return heads, fault("has a false signature")
	case heads.Format != exportFormat:
		return heads, fmt.Errorf("the export has format %d, which this trilock doesn't know: upgrade trilock", heads.Format)
	}
	return heads, nil
}

// VerifyExport checks an export with the public key alone.
func VerifyExport(export io.ReadSeeker, key ed25519.PublicKey) (Report, error) {
	heads, err := ReadHeads(export, key)
	if err != nil {
		return Report{}, err
	}
	if _, err := export.Seek(0, io.SeekStart); err != nil {
		return Report{}, fmt.Errorf("an export is read twice, so it must be a file: %w", err)
	}
	w, order := newWalk(heads.Chains), sha256.New()
	// stray is the first line that is no record, which only the last one may be.
	var stray int64
	last, err := eachLine(export, func(number int64, line []byte) error {
		if stray > 0 {
			return &TamperError{Line: stray, Problem: "is not a record"}
		}
		var hash digest
		body, ok := detach(line, "hash", hash[:])
		place := gjson.GetManyBytes(body, "chain", "seq")
		if !ok || place[0].Int() < 0 || place[0].Int() >= Chains {
			stray = number
		} else if fault := w.step(place[0].Int(), place[1].Int(), body, hash); fault != nil {
			fault.Line = number
			return fault
		} else {
			order.Write(hash[:])
		}
		return nil
	})
	if err != nil {
		return Report{}, err
	}
	report, err := w.end()
	if err == nil && digest(order.Sum(nil)) != heads.Order {
		return Report{}, &TamperError{Line: last, Problem: "signs another order of lines: records of different chains were moved"}
	}
	return report, err
}

// eachLine skips what an editor may add: a byte order mark, carriage returns and empty lines.
func eachLine(in io.Reader, fn func(number int64, line []byte) error) (last int64, err error) {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLine)
	for number := int64(1); lines.Scan(); number++ {
		if line := bytes.Trim(lines.Bytes(), "\ufeff \t\r"); len(line) > 0 {
			last = number
			if err := fn(number, line); err != nil {
				return last, err
			}
		}
	}
	return last, lines.Err()
}
