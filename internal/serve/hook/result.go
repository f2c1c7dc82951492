package hook

import (
	"context"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/document"
)

// Keys of the hosts' results: those that hold plain text, those that say how to show it, and
// those of MCP's wrapping for text.
var (
	textKeys     = []string{"", "text", "content", "stdout", "stderr", "output", "result"}
	shapeKeys    = []string{"type", "mode", "status", "mimeType", "media_type"}
	wrappingKeys = []string{"type", "text", "content", "result", "structuredContent", "isError"}
)

func (h *Hook) inspect(ctx context.Context, guard *engine.Guard, e *event) (reply, error) {
	known := e.host.tools()[e.tool]
	result := engine.Result{
		Tool: e.tool, Declared: known.declaration(), Caller: h.caller(e), HostID: e.callID(nil), Failed: e.failed, Duration: e.duration,
	}
	hide := func(text string) string {
		return document.Redact(text, guard.Redactor(), guard.Policy().Redact.Results)
	}
	var output string
	switch {
	case known.result == unseen:
	case e.hasFields():
		result.Text, output = redactFields(string(e.response), hide)
	default:
		result.Text, output = redactPassages(string(e.response), hide)
	}
	inspection, err := guard.Inspect(ctx, result)
	answer := reply{label: inspection.Warning()}
	if inspection.Scan.Injection {
		answer.notice = "Trilock flagged a likely prompt injection in the result of " + terminal.Safe(e.tool) + "."
	}
	if output != "" {
		answer.output, answer.text = []byte(output), "The call ran. Trilock hid secrets in its result, which follows.\n"+inspection.Text
	} else if e.shortened {
		answer.output = e.response
	}
	if err == nil && inspection.Text != "" && h.wraps(ctx, guard, e) {
		answer.wrap(e, inspection, guard.Policy().Injection.OutsideLimit)
	}
	return answer, err
}

// hasFields reports a result that the model reads as JSON. Any other is text in a wrapping of the host's or of MCP's.
func (e *event) hasFields() bool {
	if _, builtIn := e.host.tools()[e.tool]; builtIn {
		return false
	}
	for s := range document.Strings(string(e.response)) {
		if s.IsKey && !slices.Contains(wrappingKeys, s.Text) {
			return true
		}
	}
	return false
}

// redactFields returns a response's redacted text, and the response anew if that hid anything.
// The text is JSON still, since data flow tells a whole field from a line in one.
func redactFields(response string, hide func(string) string) (text, output string) {
	response = document.Plain(response)
	hidden := hide(response)
	if hidden != response {
		output = hidden
	}
	return document.Rewrite(hidden, func(s document.String) string {
		if s.IsMedia() {
			return ""
		}
		return s.Text
	}), output
}

// redactPassages is redactFields for wrapped text. If a secret spans passages, the first one takes the whole redacted text.
func redactPassages(response string, hide func(string) string) (text, output string) {
	var lines []string
	for s := range document.Strings(response) {
		if isPassage(s) {
			lines = append(lines, caption(s)+s.Text)
		}
	}
	whole := strings.Join(lines, "\n")
	if text = hide(whole); text == whole {
		return text, ""
	}
	lines = lines[:0]
	output = document.Rewrite(response, func(s document.String) string {
		if !isPassage(s) {
			return s.Text
		}
		lines = append(lines, hide(caption(s)+s.Text))
		return strings.TrimPrefix(lines[len(lines)-1], caption(s))
	})
	if strings.Join(lines, "\n") != text {
		output = filled(response, text, isPassage)
	}
	return text, output
}

// isPassage leaves out the host's filePath, which repeats the call's argument.
func isPassage(s document.String) bool {
	return !s.IsKey && s.Text != "" && !isShape(s) && s.Key != "filePath" && !s.IsMedia()
}

func isShape(s document.String) bool {
	return document.IsWord(s.Text) && (s.IsKey || slices.Contains(shapeKeys, s.Key))
}

// caption is a passage's key, where that may tell what it is, as "password: " does.
func caption(s document.String) string {
	if s.InList || slices.Contains(textKeys, s.Key) {
		return ""
	}
	return s.Key + ": "
}

// filled puts text in the first of the chosen values, and empties every other chosen string.
func filled(response, text string, chosen func(document.String) bool) string {
	return document.Rewrite(response, func(s document.String) (shown string) {
		if !chosen(s) {
			return s.Text
		}
		if !s.IsKey {
			shown, text = text, ""
		}
		return shown
	})
}

// blanked returns the response in its own shape, with text in place of all that it said.
func (e *event) blanked(text string) []byte {
	chosen := isPassage
	if e.hasFields() {
		chosen = func(s document.String) bool { return !isShape(s) && !s.IsMedia() }
	}
	return []byte(filled(string(e.response), text, chosen))
}
