package install

import (
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/hosts/settings"
	"github.com/trilock-project/trilock/internal/serve/hook"
)

// timeout is the host's, which lets a call through in some of them. The hook's own comes first.
const timeout = hook.Deadline * 3

// A handler is one hook in a host's settings.
type handler struct {
	Name       string `json:"name,omitempty"`
	Type       string `json:"type,omitempty"`
	Command    string `json:"command"`
	Matcher    string `json:"matcher,omitempty"`
	Timeout    int64  `json:"timeout"`
	OnFailure  string `json:"onFailure,omitempty"`
	FailClosed bool   `json:"failClosed,omitzero"`
}

// An entry is one of our handlers, found in a file.
type entry struct {
	path []string
	gjson.Result
	// narrowed says that its group has a matcher, and so leaves tools out.
	narrowed bool
}

func isOurs(host *hook.Host, command string) bool {
	program, flags, found := strings.Cut(command+" ", " hook "+host.Name+" ")
	return found && (strings.Contains(strings.ToLower(program), "trilock") || strings.HasPrefix(flags, "--home "))
}

func entries(file *settings.File, host *hook.Host, event string) (found []entry) {
	for i, group := range file.Get("hooks", event).Array() {
		path, matcher := []string{"hooks", event, strconv.Itoa(i)}, group.Get("matcher").Str
		if isOurs(host, group.Get("command").Str) { // Cursor has no groups
			found = append(found, entry{path, group, false})
		}
		for j, member := range group.Get("hooks").Array() {
			if isOurs(host, member.Get("command").Str) {
				found = append(found, entry{slices.Concat(path, []string{"hooks", strconv.Itoa(j)}), member, !slices.Contains([]string{"", "*", ".*"}, matcher)})
			}
		}
	}
	return found
}

// add replaces an earlier entry where it stands: Codex's approvals of the user's other hooks go by position.
func add(file *settings.File, host *hook.Host, line string, managed bool) (err error) {
	wanted := handler{Type: "command", Command: line, Timeout: int64(timeout.Seconds()), OnFailure: "block"}
	switch host {
	case hook.Gemini:
		wanted = handler{Name: geminiName(file), Type: "command", Command: line, Timeout: timeout.Milliseconds()}
		if managed {
			err = file.Set(true, "hooksConfig", "enabled")
		}
	case hook.Cursor:
		wanted = handler{Command: line, Timeout: wanted.Timeout, FailClosed: true}
		if !file.Get("version").Exists() {
			err = file.Set(1, "version")
		}
	}
	for _, event := range host.Events() {
		if wanted.Matcher = ""; event == "preToolUse" {
			wanted.Matcher = hook.CursorMatcher
		}
		err = errors.Join(err, put(file, host, event, wanted))
	}
	return err
}

func put(file *settings.File, host *hook.Host, event string, wanted handler) error {
	earlier := entries(file, host, event)
	switch {
	case len(earlier) > 0 && !earlier[0].narrowed:
		drop(file, earlier[1:])
		return file.Set(wanted, earlier[0].path...)
	case host == hook.Cursor:
		return file.Set(wanted, "hooks", event, settings.End)
	}
	drop(file, earlier)
	return file.Set(map[string][]handler{"hooks": {wanted}}, "hooks", event, settings.End)
}

// geminiName can't be guessed: a project may disable any hook by name, even a managed one.
func geminiName(file *settings.File) string {
	for _, earlier := range entries(file, hook.Gemini, hook.Gemini.Events()[0]) {
		if name := earlier.Get("name").Str; strings.HasPrefix(name, "trilock-") {
			return name
		}
	}
	return "trilock-" + strings.ToLower(rand.Text()[:12])
}

func remove(file *settings.File, host *hook.Host) {
	for event := range file.Get("hooks").Map() {
		if ours := entries(file, host, event); len(ours) > 0 {
			drop(file, ours)
			dropIfEmpty(file, "hooks", event)
			dropIfEmpty(file, "hooks")
		}
	}
}

func drop(file *settings.File, ours []entry) {
	for _, e := range slices.Backward(ours) {
		file.Delete(e.path...)
		if inGroup := len(e.path) > 3; inGroup && file.Get(e.path[:4]...).Raw == "[]" {
			file.Delete(e.path[:3]...)
		}
	}
}

func dropIfEmpty(file *settings.File, path ...string) {
	if raw := file.Get(path...).Raw; raw == "[]" || raw == "{}" {
		file.Delete(path...)
	}
}
