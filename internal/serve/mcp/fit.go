package mcp

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/document"
)

// fit returns redacted structured content that the tool's output schema still takes. Where a
// marker would break a format, a pattern or a length, the value is masked in its own shape.
func fit(t *tool, original, redacted string) (string, bool) {
	fits := func(text string) bool { return t.output().Fits(gjson.Parse(text).Value()) }
	// The validator ignores formats, but clients don't.
	hasFormats := strings.Contains(t.definition.Get("outputSchema").Raw, `"format"`)
	for _, masks := range []func(string) bool{
		func(text string) bool { return hasFormats && !strings.ContainsAny(text, " \n") },
		func(string) bool { return true },
	} {
		if candidate, ok := reshape(original, redacted, masks); ok && fits(candidate) {
			return candidate, true
		}
	}
	return redacted, !fits(original) // what never fitted is no worse now
}

// reshape goes through both documents in step. A hidden number becomes 0.
func reshape(original, redacted string, masks func(string) bool) (string, bool) {
	var out bytes.Buffer
	before, after := document.Tokens(original), document.Tokens(redacted)
	writer := jsontext.NewEncoder(&out, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for {
		was, err := before.ReadToken()
		if err != nil {
			return "", false
		}
		token, err := after.ReadToken()
		switch {
		case err != nil:
			return "", false
		case was.Kind() == '0' && token.Kind() == '"':
			token = jsontext.Int(0)
		case was.Kind() != token.Kind():
			return "", false
		case was.Kind() == '"' && was.String() != token.String() && masks(was.String()):
			token = jsontext.String(mask(was.String(), token.String()))
		}
		if writer.WriteToken(token) != nil {
			return "", false
		}
		if writer.StackDepth() == 0 {
			return strings.TrimSpace(out.String()), true
		}
	}
}

// mask blanks the letters and digits of the part of text that redaction changed.
func mask(text, redacted string) string {
	runes, other := []rune(text), []rune(redacted)
	start, end := 0, len(runes)
	for start < end && start < len(other) && runes[start] == other[start] {
		start++
	}
	for rest := len(other); end > start && rest > start && runes[end-1] == other[rest-1]; rest-- {
		end--
	}
	hexadecimal := strings.Trim(string(runes[start:end]), "0123456789abcdefABCDEF-") == ""
	for i := start; i < end; i++ {
		switch r := runes[i]; {
		case unicode.IsDigit(r), hexadecimal && r != '-':
			runes[i] = '0'
		case unicode.IsUpper(r):
			runes[i] = 'X'
		case !strings.ContainsRune("@.-_:/+() ", r):
			runes[i] = 'x'
		}
	}
	return string(runes)
}
