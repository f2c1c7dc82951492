package hosts

import (
	"net/http"
	"slices"
	"strings"
)

// An API says how a host calls a model. Its requests have a header that starts with prefix.
type API struct {
	header, prefix string
	// SessionHeader names the conversation.
	SessionHeader string
}

// Calling returns the host that sent a request to a model, or nil.
func Calling(header http.Header) *Host {
	for _, host := range All {
		if host.API.header != "" && strings.HasPrefix(header.Get(host.API.header), host.API.prefix) {
			return host
		}
	}
	return nil
}

// The hosts put advice of their own into users' messages and tools' results. It
// reads much like an injection, and what it names isn't the user's word.

// IsAdvice reports a part of a user's message that the host wrote.
func IsAdvice(text string) bool {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "# AGENTS.md instructions") {
		return strings.HasSuffix(text, "</INSTRUCTIONS>")
	}
	tags := []string{"system-reminder", "environment_context", "user_instructions", "turn_aborted", "skill", "subagent_notification"}
	return text == "Tool loaded." || slices.ContainsFunc(tags, func(tag string) bool {
		end := "</" + tag + ">"
		return strings.HasPrefix(text, "<"+tag+">") && strings.Index(text, end) == len(text)-len(end)
	})
}

// SpeaksIn reports a tool whose result is the host's advice or the user's answer, with nothing from outside.
func (h *Host) SpeaksIn(name string) bool {
	tool, _ := h.Tool(name)
	return tool.Result == OwnWords || tool.Result == Unseen
}

// CutReminders parts a result from the routine reminders that Claude Code adds to its end.
func CutReminders(result string) (output, reminders string) {
	const start, end = "\n\n<system-reminder>\n", "\n</system-reminder>"
	for output = result; strings.HasSuffix(output, end); {
		at := strings.LastIndex(output, start)
		if at < 0 || !isRoutine(strings.TrimSuffix(output[at+len(start):], end)) {
			break
		}
		if output = output[:at]; !strings.HasPrefix(result[at+len(start):], tokensLeft) {
			break // one of prose at most, so that forged ones don't add up
		}
	}
	return output, result[len(output):]
}

const tokensLeft = "<total_tokens>"

// isRoutine is narrow, because a tool's output can forge a reminder: short prose with a known start
// that names no address, path or command.
func isRoutine(reminder string) bool {
	if count, isCount := strings.CutPrefix(reminder, tokensLeft); isCount {
		return strings.TrimLeft(count, "0123456789") == " tokens left</total_tokens>"
	}
	const longest = 450
	prose := strings.ReplaceAll(strings.TrimSpace(reminder)+" ", ". ", " ")
	return len(prose) <= longest &&
		(strings.HasPrefix(prose, "The task tools haven't been used") || strings.HasPrefix(prose, "The TodoWrite tool hasn't been used")) &&
		strings.Trim(strings.ToLower(prose), "abcdefghijklmnopqrstuvwxyz ,'()_-") == ""
}
