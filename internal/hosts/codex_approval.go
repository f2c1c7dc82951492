package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const approveInCodex = "Start Codex and approve Trilock's hooks under /hooks."

// enableInCodex approves, by the hash that Codex gives, just the entries in the user's file.
// What it can't do, [codexObstacle] reports.
func enableInCodex(ctx context.Context, s Settings) string {
	if s.IsManaged {
		return requireCodexHooks(filepath.Join(filepath.Dir(s.managed.Path), "requirements.toml"))
	}
	listed, _ := codexHooks(ctx, s.Host, filepath.Dir(s.user.Path))
	written, _ := os.Stat(s.user.Path)
	state := map[string]any{}
	for _, entry := range listed {
		if source, _ := os.Stat(entry.Get("sourcePath").Str); os.SameFile(source, written) && !runsInCodex(entry) {
			state[entry.Get("key").Str] = map[string]any{"enabled": true, "trusted_hash": entry.Get("currentHash").Str}
		}
	}
	if len(state) == 0 {
		return ""
	}
	edit := map[string]any{"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"}
	if _, err := askCodex(ctx, "config/batchWrite", map[string]any{"edits": []any{edit}}); err != nil {
		return ""
	}
	return "Approved these hooks, and no others, in Codex, as /hooks does."
}

// requireCodexHooks keeps a project from switching the feature off. It leaves an administrator's own file alone.
func requireCodexHooks(file string) string {
	const requirement = "[features]\nhooks = true\n"
	text, err := os.ReadFile(file)
	switch {
	case string(text) == requirement:
		return ""
	case errors.Is(err, os.ErrNotExist) && os.WriteFile(file, []byte(requirement), 0o644) == nil:
		return "Wrote " + file + ", so that no project can switch hooks off."
	}
	return "So that no project can switch hooks off, see that " + file + " has:\n" + requirement
}

func runsInCodex(entry gjson.Result) bool {
	trust := entry.Get("trustStatus").Str
	return entry.Get("enabled").Bool() && (trust == "trusted" || trust == "managed")
}

func codexObstacle(ctx context.Context, s Settings) *Obstacle {
	listed, err := codexHooks(ctx, s.Host, Expand("."))
	if err != nil {
		return &Obstacle{fmt.Sprintf("Codex skips a hook until it is approved, and couldn't be asked (%v)", err), approveInCodex}
	}
	running := map[string]bool{}
	for _, entry := range listed {
		if source := entry.Get("source").Str; source != "project" && runsInCodex(entry) {
			running[entry.Get("eventName").Str] = true
		}
	}
	switch {
	case len(listed) == 0:
		return &Obstacle{"Codex doesn't load it", "Remove `hooks = false` under [features] from the project's and " +
			"the user's .codex/config.toml, or install the hook with --managed."}
	case len(running) < len(s.Host.entries(s.file(), "")):
		return &Obstacle{"Codex skips it, as it is disabled or not approved", approveInCodex}
	}
	return nil
}

// codexHooks returns our hooks as Codex sees them from a folder.
func codexHooks(ctx context.Context, host *Host, folder string) (ours []gjson.Result, err error) {
	result, err := askCodex(ctx, "hooks/list", map[string]any{"cwds": []string{folder}})
	for _, entry := range result.Get("data.0.hooks").Array() {
		if host.isOurs(entry.Get("command").Str) {
			ours = append(ours, entry)
		}
	}
	return ours, err
}

// askCodex makes one request of `codex app-server`, the interface of Codex's own front ends.
func askCodex(ctx context.Context, method string, params any) (result gjson.Result, err error) {
	ctx, stop := context.WithTimeout(ctx, 30*time.Second)
	defer stop()
	server, err := hostCommand(ctx, "codex", "app-server")
	if err != nil {
		return result, err
	}
	server.WaitDelay = time.Second
	in, inErr := server.StdinPipe()
	out, outErr := server.StdoutPipe()
	if err := errors.Join(inErr, outErr, server.Start()); err != nil {
		return result, err
	}
	hangUp := func() { _, _ = in.Close(), out.Close() }
	defer func() { hangUp(); _ = server.Wait() }()
	context.AfterFunc(ctx, hangUp)
	for _, request := range []map[string]any{
		{"id": 1, "method": "initialize", "params": map[string]any{"clientInfo": map[string]string{"name": "trilock", "version": "1"}}},
		{"method": "initialized"},
		{"id": 2, "method": method, "params": params},
	} {
		if err := json.NewEncoder(in).Encode(request); err != nil {
			return result, err
		}
	}
	for replies := json.NewDecoder(out); ; {
		var raw json.RawMessage
		if err := replies.Decode(&raw); err != nil {
			return result, fmt.Errorf("codex app-server gave no answer: %w", err)
		}
		if reply := gjson.ParseBytes(raw); reply.Get("error").Exists() {
			return result, errors.New(strings.TrimSpace(reply.Get("error.message").Str))
		} else if reply.Get("id").Int() == 2 && reply.Get("result").Exists() {
			return reply.Get("result"), nil
		}
	}
}
