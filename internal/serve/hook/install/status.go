package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/hosts/settings"
	"github.com/trilock-project/trilock/internal/serve/hook"
)

// A Status says whether a host's hook guards a session started in the current folder.
type Status struct {
	Host *hook.Host
	// Installed without InForce is a hook that is silently off, or that blocks everything.
	Installed, InForce bool
	// Detail says why, and Fix what to do.
	Detail, Fix string
}

// Statuses reports on each host that this machine has. It runs each installed hook once, with a
// scratch store, and asks Codex which hooks it would run.
func Statuses(ctx context.Context) (all []Status) {
	for _, host := range hook.Hosts() {
		user, _ := settingsPath(host, false)
		if _, missing := exec.LookPath(host.Name); missing == nil || exists(filepath.Dir(user)) || exists(host.ManagedFile()) {
			all = append(all, statusOf(ctx, host))
		}
	}
	return all
}

func statusOf(ctx context.Context, host *hook.Host) Status {
	status := Status{Host: host, Detail: "The hook is not installed.", Fix: "Run `trilock init " + host.Name + "`."}
	for _, managed := range []bool{true, false} {
		file, err := loadSettings(host, managed)
		if err != nil {
			return Status{Host: host, Detail: err.Error(), Fix: "Mend the file."}
		}
		if !installed(file, host) {
			continue
		}
		status.Installed = true
		if managed {
			status.Fix = "Run `trilock init " + host.Name + " --managed` as an administrator."
		}
		if err := intact(ctx, file, host); err != nil {
			status.Detail = fmt.Sprintf("The hook in %s is broken: %v", file.Path, err)
		} else if obstacle := obstacleTo(ctx, host, managed); obstacle != nil {
			status.Detail, status.Fix = "The hook is not in force here: "+obstacle.cause+".", obstacle.fix
		} else {
			status.InForce, status.Detail, status.Fix = true, "The hook in "+file.Path+" is in force.", ""
		}
		break
	}
	return status
}

// A Setup is how a host's hook was installed.
type Setup struct {
	Managed, Sandbox bool
	// Server is the address of the guard's server, if it has one.
	Server string
}

// SetupOf reads the hook that [Statuses] reports on. With none, it returns the zero value.
func SetupOf(host *hook.Host) Setup {
	for _, managed := range []bool{true, false} {
		file, err := loadSettings(host, managed)
		if err != nil {
			continue
		}
		if found := entries(file, host, host.Events()[0]); len(found) > 0 {
			words := strings.Fields(found[0].Get("command").Str)
			setup := Setup{Managed: managed, Sandbox: slices.Contains(words, "--sandbox")}
			if i := slices.Index(words, "--server"); i >= 0 && i+1 < len(words) {
				setup.Server = strings.Trim(words[i+1], `'"`)
			}
			return setup
		}
	}
	return Setup{}
}

func loadSettings(host *hook.Host, managed bool) (*settings.File, error) {
	path, err := settingsPath(host, managed)
	if err != nil {
		return nil, err
	}
	return settings.Load(path)
}

func installed(file *settings.File, host *hook.Host) bool {
	return slices.ContainsFunc(host.Events(), func(event string) bool { return len(entries(file, host, event)) > 0 })
}

func intact(ctx context.Context, file *settings.File, host *hook.Host) error {
	for _, event := range host.Events() {
		if found := entries(file, host, event); len(found) == 0 || found[0].narrowed {
			return fmt.Errorf("it doesn't get every %s event", event)
		}
	}
	return prove(ctx, host, entries(file, host, host.Events()[0])[0].Get("command").Str)
}

// An obstacle keeps a host from running an installed hook as it should.
type obstacle struct{ cause, fix string }

// obstacleTo looks from the current folder.
func obstacleTo(ctx context.Context, host *hook.Host, managed bool) *obstacle {
	here, _ := os.Getwd()
	var layers layers
	user, _ := settingsPath(host, false)
	names := []string{host.ManagedFile(), filepath.Join(here, "."+host.Name, "settings.local.json"), filepath.Join(here, "."+host.Name, host.File), user}
	for _, name := range names {
		file, err := settings.Load(name)
		if err != nil {
			return &obstacle{err.Error(), "Mend the file."}
		}
		layers = append(layers, file)
	}
	if installed(layers.managed(), host) && installed(layers.user(), host) {
		return &obstacle{"it is in both the managed and the user's settings, so one copy uses up each approval and the other still blocks",
			"Run `trilock init " + host.Name + " --undo` as that user."}
	}
	switch host {
	case hook.Claude:
		return layers.inClaude(managed)
	case hook.Gemini:
		return layers.inGemini(here)
	case hook.Codex:
		return inCodex(ctx, here)
	}
	return nil
}

// layers are a host's settings, the strongest first.
type layers []*settings.File

func (l layers) managed() *settings.File { return l[0] }
func (l layers) user() *settings.File    { return l[len(l)-1] }

// sets returns an obstacle if the strongest layer that has the key gives it this value.
func (l layers) sets(value gjson.Type, key ...string) *obstacle {
	for _, file := range l {
		if found := file.Get(key...); found.Type == value {
			return &obstacle{fmt.Sprintf("%s sets %s to %s", file.Path, strings.Join(key, "."), found.Raw), "Remove that setting, or install the hook with --managed."}
		} else if found.Exists() {
			break
		}
	}
	return nil
}

func (l layers) inClaude(managed bool) *obstacle {
	if managed {
		return l[:1].sets(gjson.True, "disableAllHooks")
	}
	if !json.Valid(bytes.TrimPrefix(l.user().Bytes(), []byte("\ufeff"))) {
		return &obstacle{l.user().Path + " has comments or a stray comma, so Claude Code skips the whole file", "Make it plain JSON."}
	}
	return cmp.Or(l.sets(gjson.True, "disableAllHooks"), l[:1].sets(gjson.True, "allowManagedHooksOnly"))
}

func (l layers) inGemini(here string) *obstacle {
	event := hook.Gemini.Events()[0]
	for _, ours := range slices.Concat(entries(l.managed(), hook.Gemini, event), entries(l.user(), hook.Gemini, event)) {
		for _, file := range l {
			if slices.ContainsFunc(file.Get("hooksConfig", "disabled").Array(), func(name gjson.Result) bool { return name.Str == ours.Get("name").Str }) {
				return &obstacle{file.Path + " lists it under hooksConfig.disabled", "Remove it from that list."}
			}
		}
	}
	if off := l.sets(gjson.False, "hooksConfig", "enabled"); off != nil {
		return off
	}
	// A project's own settings can't make it trusted.
	if (layers{l.managed(), l.user()}).sets(gjson.False, "security", "folderTrust", "enabled") != nil || geminiTrusts(l.user(), here) {
		return nil
	}
	return &obstacle{"Gemini CLI runs no hooks in a folder that it doesn't trust", "Trust the project in Gemini CLI, with /permissions."}
}

// geminiTrusts goes by the longest rule that covers the folder.
func geminiTrusts(user *settings.File, folder string) (trusted bool) {
	if forced := os.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); forced == "true" || forced == "false" {
		return forced == "true"
	}
	rules, err := settings.Load(cmp.Or(os.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(filepath.Dir(user.Path), "trustedFolders.json")))
	if err != nil {
		return false
	}
	longest := 0
	for path, level := range rules.Get().Map() {
		covered := path
		if level.Str == "TRUST_PARENT" {
			covered = filepath.Dir(path)
		}
		if paths.Within(folder, covered) && len(path) > longest {
			longest, trusted = len(path), level.Str != "DO_NOT_TRUST"
		}
	}
	return trusted
}
