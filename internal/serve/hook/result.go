package hook

import (
	"context"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/serve/document"
)

// Keys of the hosts' results: those that hold plain text, those that say how to show it, and
// those of MCP's wrapping for text.
var (
	textKeys     = []string{"", "text", "content", "stdout", "stderr", "output", "result"}
	shapeKeys    = []string{"type", "mode", "status", "mimeType", "media_type"}
	wrappingKeys = []string{"type", "text", "content", "result", "structuredContent", "isError"}
)

func (h *Hook) inspect(ctx context.Context, guard *engine.Guard, e *hosts.Event) (hosts.Reply, error) {
	known, _ := e.Host.Tool(e.Tool)
	result := engine.Result{
		Tool: e.Tool, Declared: known.Declaration(), Caller: h.caller(e), HostID: callID(*e, nil), Failed: e.Failed, Duration: e.Duration,
	}
	hide := func(text string) string {
		return document.Redact(text, guard.Redactor(), guard.Policy().Redact.Results)
	}
	var output string
	switch {
	case known.Result == hosts.Unseen:
	case hasFields(e):
		result.Text, output = redactFields(string(e.Response), hide)
	default:
		result.Text, output = redactPassages(string(e.Response), hide)
	}
	inspection, err := guard.Inspect(ctx, result)
	answer := hosts.Reply{Label: inspection.Warning()}
	if inspection.Scan.Injection {
		answer.Notice = "Trilock flagged a likely prompt injection in the result of " + terminal.Safe(e.Tool) + "."
	}
	if output != "" {
		answer.Output, answer.Text = []byte(output), "The call ran. Trilock hid secrets in its result, which follows.\n"+inspection.Text
	} else if e.Shortened {
		answer.Output = e.Response
	}
	if err == nil && inspection.Text != "" && h.wraps(ctx, guard, e) {
		wrap(&answer, e, inspection, guard.Policy().Injection.OutsideLimit)
	}
	return answer, err
}

// hasFields reports a result that the model reads as JSON. Any other is text in a wrapping of the host's or of MCP's.
func hasFields(e *hosts.Event) bool {
	if _, builtIn := e.Host.Tool(e.Tool); builtIn {
		return false
	}
	for s := range document.Strings(string(e.Response)) {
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
func blanked(e *hosts.Event, text string) []byte {
	chosen := isPassage
	if hasFields(e) {
		chosen = func(s document.String) bool { return !isShape(s) && !s.IsMedia() }
	}
	return []byte(filled(string(e.Response), text, chosen))
}
