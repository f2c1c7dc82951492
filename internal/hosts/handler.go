package hosts

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/hosts/settings"
)

// A Handler says how the hook is entered in a host's settings.
type Handler struct {
	// JSON is the entry, with its command and any name left empty. Its time-out is longer than the hook's own,
	// and a whole day in a host that would then run the call.
	JSON string
	// flat says that entries stand in no groups, in a file that has a version.
	flat bool
	// FailsOpen says that the host runs a call whose hook was killed, and Expands that it replaces $NAME in its settings.
	FailsOpen, Expands bool
}

// An entry is one of our handlers, found in a file.
type entry struct {
	path []string
	gjson.Result
	// narrowed says that its group has a matcher, and so leaves tools out.
	narrowed bool
}

func (h *Host) isOurs(command string) bool {
	program, flags, found := strings.Cut(command+" ", " hook "+h.Name+" ")
	return found && (strings.Contains(strings.ToLower(program), "trilock") || strings.HasPrefix(flags, "--home "))
}

// entries returns our handlers for an event, or with no event for all.
func (h *Host) entries(file *settings.File, event string) (found []entry) {
	for name, groups := range file.Get("hooks").ForEach {
		if event != "" && name.Str != event {
			continue
		}
		for i, group := range groups.Array() {
			path := []string{"hooks", name.Str, strconv.Itoa(i)}
			if h.isOurs(group.Get("command").Str) {
				found = append(found, entry{path, group, false})
			}
			narrowed := !slices.Contains([]string{"", "*", ".*"}, group.Get("matcher").Str)
			for j, member := range group.Get("hooks").Array() {
				if h.isOurs(member.Get("command").Str) {
					found = append(found, entry{slices.Concat(path, []string{"hooks", strconv.Itoa(j)}), member, narrowed})
				}
			}
		}
	}
	return found
}

// addHook enters a command line in the host's settings, for each of its events.
func (h *Host) addHook(file *settings.File, line string, managed bool) (err error) {
	handler, _ := sjson.SetRaw(h.Handler.JSON, "command", document.Quote(line))
	if gjson.Get(handler, "name").Exists() {
		handler, _ = sjson.Set(handler, "name", h.handlerName(file))
	}
	if h.Handler.flat && !file.Get("version").Exists() {
		err = file.Set(1, "version")
	}
	if managed && h.off.reachesManaged {
		err = errors.Join(err, file.Set(!h.off.value, strings.Split(h.off.key, ".")...))
	}
	for _, event := range h.Events {
		if !event.watchedBy(line) {
			drop(file, h.entries(file, event.Name))
			continue
		}
		wanted := handler
		if matcher := event.matcherFor(line); matcher != "" {
			wanted, _ = sjson.Set(handler, "matcher", matcher)
		}
		if event.Stage == SessionEnd { // Codex drops a hook that would block what can't be blocked
			wanted, _ = sjson.Delete(handler, "onFailure")
		}
		err = errors.Join(err, h.put(file, event.Name, jsontext.Value(wanted)))
	}
	return err
}

func hasSandbox(line string) bool { return strings.Contains(line+" ", " --sandbox ") }

func (t EventType) watchedBy(line string) bool { return t.Stage != SessionEnd || hasSandbox(line) }

func (t EventType) matcherFor(line string) string {
	if hasSandbox(line) {
		return cmp.Or(t.sandboxMatcher, t.Matcher)
	}
	return t.Matcher
}

// put replaces an earlier entry where it stands: Codex's approvals of the user's other hooks go by position.
func (h *Host) put(file *settings.File, event string, wanted any) error {
	earlier := h.entries(file, event)
	if len(earlier) > 0 && !earlier[0].narrowed {
		drop(file, earlier[1:])
		return file.Set(wanted, earlier[0].path...)
	}
	drop(file, earlier)
	if !h.Handler.flat {
		wanted = map[string][]any{"hooks": {wanted}}
	}
	return file.Set(wanted, "hooks", event, settings.End)
}

// handlerName can't be guessed: a project may disable any hook by name, even a managed one.
func (h *Host) handlerName(file *settings.File) string {
	for _, earlier := range h.entries(file, "") {
		if name := earlier.Get("name").Str; strings.HasPrefix(name, "trilock-") {
			return name
		}
	}
	return "trilock-" + strings.ToLower(rand.Text()[:12])
}

// drop deletes entries, and each group, list and object that this leaves empty.
func drop(file *settings.File, ours []entry) {
	for _, e := range slices.Backward(ours) {
		if inGroup := len(e.path) > 3; inGroup && len(file.Get(e.path[:4]...).Array()) == 1 {
			e.path = e.path[:3]
		}
		file.Prune(e.path...)
	}
}
