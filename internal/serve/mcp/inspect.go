package mcp

import (
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/engine"
)

// maxFrames is how deep the protocol's own objects nest. Anything deeper is a document.
const maxFrames = 10

// A source is where a server's text comes from.
type source struct {
	engine.Result
	tool *tool
	// In a listing, names and URIs stay whole, since the client sends them back.
	listing bool
}

// A splitter finds the parts of a message.
type splitter struct {
	document.Places
	// keepsNames leaves names and URIs out.
	keepsNames bool
	// structured is the index of the part that holds the structured content, or -1.
	structured int
}

// inspect returns a server's message as the client may see it.
func (s *session) inspect(ctx context.Context, m *message, from source) (raw string, err error) {
	defer failOnPanic(&err)
	found := splitter{keepsNames: from.listing || strings.HasPrefix(from.Tool, "notifications/resources/"), structured: -1}
	at, body := "result", m.result
	if m.method != "" {
		at, body = "params", m.params
	} else if !body.Exists() {
		body = m.error
	}
	found.frame(body, 0, false)
	from.Parts, from.Editing, from.KeepShape = found.Parts, true, true
	inspection, err := s.Guard.Inspect(ctx, from.Result)
	if err != nil {
		return "", err
	}
	texts := inspection.Finished()
	fits := found.mendStructure(texts, from.tool)
	raw = found.Fill(gjson.Result{Raw: m.raw}, texts)
	if (!fits || inspection.Scan.Injection) && body.Get("result").IsObject() {
		at += ".result" // a task's state carries its result one level down
	}
	if !fits {
		raw = withoutStructure(raw, at)
	}
	if inspection.Scan.Injection {
		raw = withNote(raw, at, inspection.Warning())
	}
	return raw, nil
}

// mendStructure gives the structured content the redacted form of any file that it copies, and
// reports whether it still fits the tool's output schema.
func (r *splitter) mendStructure(texts []string, t *tool) (fits bool) {
	if r.structured < 0 {
		return true
	}
	original, hidden := r.Parts[r.structured].Text, &texts[r.structured]
	fits = true
	if *hidden != original && t != nil && t.definition.Get("outputSchema").Exists() {
		if !gjson.Valid(*hidden) {
			*hidden = encode(*hidden) // a number alone was read as text
		}
		*hidden, fits = fit(t, document.Plain(original), *hidden)
	}
	for i, part := range r.Parts {
		if part.Form == document.Media && texts[i] != part.Text {
			*hidden = strings.ReplaceAll(document.Plain(*hidden), part.Text, texts[i])
		}
	}
	return fits
}

// frame reads one of the protocol's own objects or lists. Some clients give the model all that is in content.
func (r *splitter) frame(frame gjson.Result, depth int, inContent bool) {
	switch {
	case frame.Type == gjson.String:
		r.text(frame)
		return
	case frame.Type != gjson.JSON:
		return
	case depth > maxFrames:
		r.document(frame, "")
		return
	}
	frame.ForEach(func(key, value gjson.Result) bool {
		if key.Type == gjson.String && !document.IsWord(key.Str) {
			r.text(key)
		}
		isText := value.Type == gjson.String
		switch name := key.Str; {
		case frame.IsArray():
			r.frame(value, depth+1, inContent)
		case isText && isProtocolWord(name) && document.IsWord(value.Str):
		case isText && !inContent && (isOpaque(name) || name == "url" && frame.Get("mode").Str == "url"):
		case isText && (name == "uri" || name == "uriTemplate" || name == "name") && r.keepsNames:
		case isText && (name == "blob" || name == "data" && frame.Get("mimeType").Exists()):
			r.Add(document.Media, "", value)
		case isText:
			r.text(value)
		case name == "inputRequests" && !inContent:
			value.ForEach(func(_, request gjson.Result) bool {
				r.frame(request, depth+1, false)
				return true
			})
		case isFrame(name):
			r.frame(value, depth+1, inContent || name == "content" || name == "contents")
		case value.Type == gjson.JSON, value.Type == gjson.Number && name == "structuredContent":
			r.document(value, name)
		}
		return true
	})
}

// isProtocolWord reports a key whose value should be one of the protocol's own words.
func isProtocolWord(key string) bool {
	switch key {
	case "type", "mimeType", "role", "method", "mode", "level", "status", "resultType", "cacheScope":
		return true
	}
	return false
}

// isOpaque reports a key whose value is for the client alone, and must reach it whole.
func isOpaque(key string) bool {
	switch key {
	case "createdAt", "lastUpdatedAt", "requestState", "nextCursor", "taskId", "progressToken", "requestId", "elicitationId":
		return true
	}
	return false
}

func isFrame(key string) bool {
	switch key {
	case "content", "contents", "messages", "resource", "result", "error", "params", "task", "tasks", "elicitations",
		"resources", "resourceTemplates", "prompts", "arguments":
		return true
	}
	return false
}

func (r *splitter) text(value gjson.Result) { r.Add(document.Text, "", value) }

// document notes JSON of the server's own design.
func (r *splitter) document(value gjson.Result, key string) {
	form := document.JSON
	switch key {
	case "structuredContent":
		r.structured = len(r.Parts)
	case "_meta", "annotations", "icons", "requestedSchema":
		form = document.Metadata
	}
	r.Add(form, "", value)
}
