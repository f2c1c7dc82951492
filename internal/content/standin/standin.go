// Package standin replaces personal data with stand-ins that a model can pass on, and puts the real values back.
//
// A stand-in is its value, encrypted for one owner. So the same value always gets the same stand-in,
// nothing has to be stored, and under any other owner's key it is only text.
package standin

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"io"
	"strings"

	"github.com/trilock-project/trilock/internal/content/redact"
)

// A stand-in is the prefix, the kind of data, an underscore, and the tag and the cipher text in Base32.
const (
	prefix    = "PII_"
	alphabet  = "abcdefghijklmnopqrstuvwxyz234567"
	tagSize   = 8
	maxLength = 1024
)

// A Key makes and resolves the stand-ins of one owner.
type Key struct {
	signing  []byte
	cipher   cipher.Block
	encoding *base32.Encoding
}

// NewKey derives the key of an agent's user from the store's secret.
func NewKey(secret []byte, agent, user string) *Key {
	derive := func(use string) []byte { return sign(secret, fmt.Sprintf("%s %q %q", use, agent, user)) }
	block, _ := aes.NewCipher(derive("encrypt")) // fails only for a key of another size
	return &Key{derive("sign"), block, base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)}
}

func sign(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	_, _ = io.WriteString(mac, text) // a hash takes any write
	return mac.Sum(nil)
}

// crypt encrypts or decrypts what follows the tag. The tag, which signs the value, is also the counter's start.
func (k *Key) crypt(sealed []byte) {
	start := make([]byte, aes.BlockSize)
	copy(start, sealed[:tagSize])
	cipher.NewCTR(k.cipher, start).XORKeyStream(sealed[tagSize:], sealed[tagSize:])
}

// Replace puts a stand-in in place of each finding.
func (k *Key) Replace(text string, findings []redact.Finding) string {
	if len(findings) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, f := range findings {
		value := text[f.Start:f.End]
		sealed := append(sign(k.signing, value)[:tagSize], value...)
		k.crypt(sealed)
		kind := strings.Join(strings.FieldsFunc(f.Kind, func(r rune) bool { return r < 'a' || r > 'z' }), "")
		out.WriteString(text[done:f.Start] + prefix + kind + "_" + k.encoding.EncodeToString(sealed))
		done = f.End
		if done < len(text) && strings.IndexByte(alphabet, text[done]) >= 0 {
			out.WriteByte(' ') // or the stand-in would have no end
		}
	}
	return out.String() + text[done:]
}

// Restore puts the values back in place of this owner's stand-ins, and leaves any others.
func (k *Key) Restore(text string) string {
	var out strings.Builder
	for {
		before, standIn, after := cut(text)
		if standIn == "" {
			break
		}
		out.WriteString(before + k.open(standIn))
		text = after
	}
	if out.Len() == 0 {
		return text
	}
	return out.String() + text
}

func (k *Key) open(standIn string) string {
	sealed, err := k.encoding.DecodeString(standIn[strings.LastIndexByte(standIn, '_')+1:])
	if err != nil || len(sealed) <= tagSize {
		return standIn
	}
	k.crypt(sealed)
	value := string(sealed[tagSize:])
	if !hmac.Equal(sign(k.signing, value)[:tagSize], sealed[:tagSize]) {
		return standIn
	}
	return value
}

// In reports whether text holds something of a stand-in's form.
func In(text string) bool {
	_, standIn, _ := cut(text)
	return standIn != ""
}

// cut splits text around its first stand-in.
func cut(text string) (before, standIn, after string) {
	for from := 0; ; {
		at := strings.Index(text[from:], prefix)
		if at < 0 {
			return text, "", ""
		}
		start := from + at
		from = start + len(prefix)
		code, hasKind := strings.CutPrefix(strings.TrimLeft(text[from:], alphabet), "_")
		after = strings.TrimLeft(code, alphabet)
		if hasKind && (len(code)-len(after))*5 > tagSize*8 {
			return text[:start], text[start : len(text)-len(after)], after
		}
	}
}

// Writer returns a writer that restores values on the way to w, however the text is split. Close it to write the end.
func (k *Key) Writer(w io.Writer) io.WriteCloser { return &writer{key: k, out: w} }

type writer struct {
	key  *Key
	out  io.Writer
	held string
}

func (w *writer) Write(data []byte) (int, error) {
	text := w.held + string(data)
	ready := unfinished(text)
	w.held = text[ready:]
	_, err := io.WriteString(w.out, w.key.Restore(text[:ready]))
	return len(data), err
}

func (w *writer) Close() error {
	_, err := io.WriteString(w.out, w.key.Restore(w.held))
	w.held = ""
	return err
}

// unfinished returns where a stand-in starts that may go on after text, or else text's length.
func unfinished(text string) int {
	for length := len(prefix) - 1; length > 0; length-- {
		if strings.HasSuffix(text, prefix[:length]) {
			return len(text) - length
		}
	}
	start := strings.LastIndex(text, prefix)
	if start < 0 || len(text)-start > maxLength || strings.Trim(text[start+len(prefix):], alphabet+"_") != "" {
		return len(text)
	}
	return start
}
