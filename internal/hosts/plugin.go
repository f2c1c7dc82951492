package hosts

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/hosts/settings"
)

// A pluginFile is a whole file of ours, for a host that has no settings for hooks. In its text, COMMAND stands for
// the hook's command line. The first of a host's files has it.
type pluginFile struct {
	path, text string
	// javaScript says that the text follows [pluginStart], and takes the command line as a string.
	javaScript bool
}

//go:embed plugins/hook.js
var pluginStart string

// pluginEvents are what our own plugins send. ask is the verdict for a question, if the host can put one.
func pluginEvents(ask string) []EventType {
	answer := Answer{Silence: "{}", Verdict: "decision", Deny: `"deny"`, Ask: ask, Reason: "reason", Notice: "notice", Input: "input"}
	return []EventType{
		{Name: "before", Stage: BeforeCall, Answer: answer},
		{Name: "after", Stage: AfterCall, Answer: Answer{Silence: "{}", Label: "label", Output: "output", TextOnly: true}},
		{Name: "prompt", Stage: UserPrompt, Answer: answer},
	}
}

// NeedsScripts reports whether the hook is installed as POSIX shell scripts.
func (h *Host) NeedsScripts() bool { return h.plugin != nil && !h.plugin[0].javaScript }

// render returns the file's text around the command line.
func (h *Host) render(f pluginFile) (before, after string, hasCommand bool) {
	text := f.text
	if f.javaScript {
		timeout := h.Deadline() + 2*time.Second
		text = strings.Replace(pluginStart, "TIMEOUT", strconv.FormatInt(timeout.Milliseconds(), 10), 1) + text
	}
	return strings.Cut(text, "COMMAND")
}

// editPlugin writes the files, or with no command line removes them.
func (h *Host) editPlugin(line string) (edits []*settings.Text, _ error) {
	for _, f := range h.plugin {
		file, err := settings.LoadText(Expand(f.path))
		if err != nil {
			return nil, err
		}
		ours := strings.Contains(string(file.Content), "by `trilock init`")
		text, rest, hasCommand := h.render(f)
		switch {
		case line == "" && !ours:
			continue
		case line == "":
			text = ""
		case len(file.Content) > 0 && !ours:
			return nil, fmt.Errorf("%s is another hook, and %s has room for only one there; move it first", file.Path, h.Title)
		case f.javaScript:
			text += document.Quote(line) + rest
		case hasCommand:
			text += line + rest
		}
		if strings.HasPrefix(text, "#!") {
			file.Mode = 0o700
		}
		file.Content = []byte(text)
		edits = append(edits, file)
	}
	return edits, nil
}

// pluginCommand returns the command line in the installed plugin, if all its files are as this version writes them.
func (h *Host) pluginCommand() string {
	first, _ := settings.LoadText(Expand(h.plugin[0].path)) // one that can't be read is empty
	before, after, _ := h.render(h.plugin[0])
	line := strings.TrimSuffix(strings.TrimPrefix(string(first.Content), before), after)
	if h.plugin[0].javaScript {
		line = gjson.Parse(line).Str
	}
	edits, err := h.editPlugin(line)
	if err != nil || settings.AnyChanged(edits) {
		return ""
	}
	return line
}
