package mcp

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// MaxMessage is the size, in bytes, of the largest message in either direction.
const MaxMessage = 32 << 20

// JSON-RPC and MCP error codes.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeInvalidParams  = -32602
	codeInternal       = -32603
	codeHeaderMismatch = -32020
)

// statelessRevision is the first in which each request carries its own version and capabilities.
const statelessRevision = "2026-07-28"

// Methods that the proxy acts on.
const (
	methodInitialize  = "initialize"
	methodInitialized = "notifications/initialized"
	methodCancelled   = "notifications/cancelled"
	methodListen      = "subscriptions/listen"
	methodListTools   = "tools/list"
	methodCallTool    = "tools/call"
	methodRead        = "resources/read"
	methodGetPrompt   = "prompts/get"
)

// Paths, under a request's params, of what the stateless revision says of the client.
const (
	metaVersion      = `_meta.io\.modelcontextprotocol/protocolVersion`
	metaCapabilities = `_meta.io\.modelcontextprotocol/clientCapabilities`
	metaClient       = `_meta.io\.modelcontextprotocol/clientInfo`
)

type object = map[string]any

// A message is one JSON-RPC message on one line. Its parts point into raw.
type message struct {
	raw                       string
	method                    string
	id, params, result, error gjson.Result
}

func (m *message) isRequest() bool  { return m.method != "" && m.id.Exists() }
func (m *message) isResponse() bool { return m.method == "" }
func (m *message) version() string  { return m.params.Get(metaVersion).Str }
func (m *message) stateless() bool  { return m.version() >= statelessRevision }

// A fault is an error that a JSON-RPC peer is told of.
type fault struct {
	code int
	text string
}

func (f *fault) Error() string { return f.text }

func faultf(code int, format string, args ...any) error {
	return &fault{code, fmt.Sprintf(format, args...)}
}

var errTooLarge = faultf(codeInvalidRequest, "the message is over the limit of %d MiB", MaxMessage>>20)

// fromClient reads a client's message. Keys that repeat inside arguments are left for the guard to deny.
func fromClient(data []byte) (*message, error) {
	m, err := parse(data, jsontext.AllowDuplicateNames(true))
	if err != nil {
		return nil, err
	}
	for _, judged := range []string{methodCallTool, methodRead, methodListTools} {
		switch {
		case !strings.EqualFold(strings.TrimSpace(m.method), judged):
		case m.method != judged:
			return nil, faultf(codeInvalidRequest, "the method must be spelled %s", judged)
		case !m.id.Exists():
			return nil, faultf(codeInvalidRequest, "%s needs an id", judged)
		default:
			return m, members(m.params, []string{"name", "arguments", "uri", "requestState", "inputResponses", "_meta"}, nil)
		}
	}
	return m, nil
}

func fromServer(data []byte) (*message, error) {
	return parse(data, jsontext.AllowDuplicateNames(false))
}

func parse(data []byte, duplicates jsontext.Options) (*message, error) {
	// JavaScript writes half a surrogate pair when it cuts a string short.
	lenient := jsontext.AllowInvalidUTF8(true)
	if !jsontext.Value(data).IsValid(duplicates, lenient) {
		return nil, faultf(codeParse, "the message is not valid JSON, or repeats a key")
	}
	// Valid JSON has line ends only between tokens. A reader that splits there would see other messages.
	m := &message{raw: strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(string(data)), "\r", ""), "\n", "")}
	root := gjson.Parse(m.raw)
	if root.IsArray() {
		return nil, faultf(codeInvalidRequest, "batches are not supported: send one message at a time")
	}
	var version, method gjson.Result
	err := members(root, []string{"jsonrpc", "method", "id", "params", "result", "error"},
		[]*gjson.Result{&version, &method, &m.id, &m.params, &m.result, &m.error})
	m.method = method.Str
	switch answers := m.result.Exists() || m.error.Exists(); {
	case err != nil:
		return nil, err
	case version.Str != "2.0", method.Exists() == answers, method.Exists() && m.method == "", m.result.Exists() && m.error.Type != gjson.Null:
		return nil, faultf(codeInvalidRequest, "the message is not a JSON-RPC 2.0 request, notification or response")
	case m.isRequest() && !validID(m.id):
		return nil, faultf(codeInvalidRequest, "a request's id must be a string or a number")
	}
	return m, nil
}

// members picks the named members of an object. It refuses a name that comes twice or in another
// letter case, since the next reader might pick another value.
func members(parent gjson.Result, names []string, into []*gjson.Result) (err error) {
	var seen uint
	parent.ForEach(func(key, value gjson.Result) bool {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key.Str) })
		switch {
		case i < 0:
			return true
		case key.Str != names[i] || seen&(1<<i) != 0:
			err = faultf(codeInvalidRequest, "the key %q must come once, in this spelling", names[i])
			return false
		case into != nil:
			*into[i] = value
		}
		seen |= 1 << i
		return true
	})
	return err
}

func validID(id gjson.Result) bool { return id.Type == gjson.String || id.Type == gjson.Number }

// keyOf is the same for ids that a peer may have written anew, such as 1 and 1.0.
func keyOf(id gjson.Result) string {
	if id.Type != gjson.Number {
		return "s" + id.Str
	}
	if !strings.ContainsAny(id.Raw, ".eE") {
		return id.Raw
	}
	return strconv.FormatFloat(id.Num, 'f', -1, 64)
}

// idOfBroken finds the id in what can't be parsed: early in it, or last, where JavaScript peers put it.
func idOfBroken(data []byte) gjson.Result {
	if id := gjson.GetBytes(data[:min(len(data), 4096)], "id"); validID(id) {
		return id
	}
	tail := strings.TrimSpace(string(data[max(0, len(data)-keptTail):]))
	if at := strings.LastIndex(tail, `"id"`); at >= 0 && gjson.Valid("{"+tail[at:]) {
		return gjson.Get("{"+tail[at:], "id")
	}
	return gjson.Result{}
}

func encode(value any) string {
	data, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) // of plain values only
	return string(data)
}

func rawID(id gjson.Result) string {
	if !validID(id) || !gjson.Valid(id.Raw) { // it may come from a broken message
		return "null"
	}
	return id.Raw
}

func errorResponse(id gjson.Result, err error) string {
	known := &fault{code: codeInternal}
	errors.As(err, &known)
	return `{"jsonrpc":"2.0","id":` + rawID(id) + `,"error":` + encode(object{"code": known.code, "message": "Trilock: " + err.Error()}) + "}"
}

func resultResponse(id gjson.Result, result object) string {
	return `{"jsonrpc":"2.0","id":` + rawID(id) + `,"result":` + encode(result) + "}"
}

const ownPrefix = "trilock-"

// ownRequest returns a request under an id that neither peer can guess.
func ownRequest(method, params string) *message {
	return known(`{"jsonrpc":"2.0","id":"` + ownPrefix + rand.Text() + `","method":"` + method + `","params":` + params + "}")
}

func notification(method, params string) *message {
	return known(`{"jsonrpc":"2.0","method":"` + method + `","params":` + params + "}")
}

// known reads a message that the proxy has made or patched.
func known(raw string) *message {
	root := gjson.Parse(raw)
	return &message{raw: raw, method: root.Get("method").Str, id: root.Get("id"), params: root.Get("params"),
		result: root.Get("result"), error: root.Get("error")}
}

// patch sets the JSON at a path of a valid document. An empty value deletes it.
func patch(document, path, value string) string {
	if value == "" {
		document, _ = sjson.Delete(document, path) // fails only for a malformed path
	} else {
		document, _ = sjson.SetRaw(document, path, value)
	}
	return document
}

func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
