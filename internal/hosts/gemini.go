package hosts

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/hosts/settings"
)

// Gemini is the Gemini CLI.
var Gemini = &Host{
	Name: "gemini", Title: "Gemini CLI", Wrapper: "untrusted_context",
	Events: []EventType{
		{Name: "BeforeTool", Stage: BeforeCall, Answer: geminiAnswer},
		{Name: "AfterTool", Stage: AfterCall, Answer: geminiAnswer},
		{Name: "BeforeAgent", Stage: UserPrompt, Answer: geminiAnswer},
		{Name: "SessionEnd", Stage: SessionEnd},
	},
	decode: decodeGemini, spellings: geminiSpellings, ownFolders: geminiOwnFolders,
	tools: []Tool{
		{names: "run_shell_command", arguments: arguments{{"command", "shell"}, {"dir_path?", "cwd"}}},
		{names: "read_file", arguments: arguments{{"file_path", read}}},
		{names: "read_many_files", implies: includedFiles},
		{names: "write_file", arguments: arguments{{"file_path", write}}, Result: OwnWords},
		{names: "replace", arguments: arguments{{"file_path", write}}, implies: guessedFiles, Result: OwnWords},
		{names: "list_directory", search: &search{folder: "dir_path"}},
		{names: "glob", search: &search{folder: "dir_path", pattern: "pattern"}},
		{names: "grep_search search_file_content",
			search: &search{folder: "dir_path", pattern: "include_pattern", showsContent: true}},
		{names: "web_fetch", arguments: arguments{{"url?", "url"}}, implies: linksInPrompt, Result: Web},
		{names: "google_web_search", Does: verbs{"api:get"}, Result: Web},
		{names: "read_mcp_resource", Does: verbs{"api:get"}, loose: arguments{{"uri", resource}}},
		{names: "save_memory", Does: verbs{"memory:write"}, Result: OwnWords},
		{names: "invoke_agent read_background_output", Does: verbs{}},
		{Does: verbs{}, Result: OwnWords, names: `activate_skill ask_user complete_task enter_plan_mode exit_plan_mode
			get_internal_docs list_background_processes tracker_add_dependency tracker_create_task tracker_get_task
			tracker_list_tasks tracker_update_task tracker_visualize update_topic write_todos`},
	},
	commonTools: "read_many_files replace grep_search google_web_search save_memory write_todos ask_user",

	folder: geminiFolder, userFile: geminiFolder + "/settings.json", overrides: []string{".gemini/settings.json"},
	controls: []string{geminiFolder + "/trustedFolders.json", geminiFolder + "/.env", ".gemini/.env"},
	managed: managedFiles{
		"/etc/gemini-cli/settings.json",
		"/Library/Application Support/GeminiCli/settings.json",
		`C:\ProgramData\gemini-cli\settings.json`,
	},
	Handler: Handler{JSON: `{"name": "", "type": "command", "command": "", "timeout": 86400000}`, FailsOpen: true, Expands: true},
	off:     setting{key: "hooksConfig.enabled", value: false, reachesManaged: true}, obstacle: geminiObstacle,
	ServerFiles: []string{geminiFolder + "/settings.json", ".gemini/settings.json"}, URLKey: "httpUrl",
	Launch: &Launch{
		Servers:   "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com www.googleapis.com",
		Variables: "GEMINI_ GOOGLE_", Env: "GEMINI_CLI_TRUST_WORKSPACE=true", // else it runs no hook
		SignIn: "oauth_creds.json", Copied: "google_accounts.json", Shown: "GEMINI.md .env agents commands extensions policies skills",
	},
}

const geminiFolder = "${GEMINI_CLI_HOME:-~}/.gemini"

// Ask is undocumented, and ends a headless run without a word. Nothing tells a hook which kind of run it is in.
var geminiAnswer = Answer{
	Verdict: "decision", Deny: `"deny"`, Ask: `"ask"`, Reason: "reason", Notice: "systemMessage",
	Label: specific + "additionalContext", Input: specific + "tool_input",
}

func decodeGemini(e *Event) {
	e.Project = e.Dir // it stays the session's
	if response := e.fields["tool_response"]; response.Get("llmContent").Exists() {
		e.Response, e.Failed = []byte(response.Get("llmContent").Raw), response.Get("error").IsObject()
	}
	// Beside a picture, parts of text would read as fields of a document.
	if parts := gjson.ParseBytes(e.Response); parts.IsArray() {
		var kept []string
		for _, part := range parts.Array() {
			kind := part.Get("inlineData.mimeType").Str
			if slices.Contains([]string{"image", "audio", "video"}, path.Dir(kind)) || kind == "application/pdf" {
				e.Pictures = true
			} else {
				kept = append(kept, part.Raw)
			}
		}
		e.Response = []byte("[" + strings.Join(kept, ",") + "]")
	}
}

// The transcript is TEMP/PROJECT/chats/NAME.
func geminiOwnFolders(transcript, session string) (notes, readable []string) {
	project := filepath.Dir(filepath.Dir(transcript))
	return []string{filepath.Join(project, "memory"), filepath.Join(project, session, "plans")}, []string{filepath.Join(project, "tool-outputs")}
}

// geminiSpellings returns the other files that Gemini CLI may take a name to mean.
func geminiSpellings(name string) []string {
	bare := name
	if mention, isMention := strings.CutPrefix(name, "@"); isMention {
		bare = strings.TrimLeft(mention, `/\`)
	}
	names := []string{bare, strings.TrimPrefix(bare, "file://")}
	for _, name := range names {
		if decoded, err := url.PathUnescape(name); err == nil {
			names = append(names, decoded)
		}
	}
	return names
}

// guessedFiles covers replace looking through the project for a relative name that doesn't exist.
func guessedFiles(e *Event) ([]analyze.Value, error) {
	name := e.Argument("file_path")
	if _, err := os.Stat(filepath.Join(e.Dir, name)); err == nil || filepath.IsAbs(name) {
		return nil, nil
	}
	endings := append(e.spellings(name), name)
	return filesUnder(e.Dir, "file:write", func(relative string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool {
			return strings.HasSuffix(relative, filepath.ToSlash(ending)) && path.Base(relative) == filepath.Base(ending)
		})
	})
}

func linksInPrompt(e *Event) (links []analyze.Value, _ error) {
	for word := range strings.FieldsFuncSeq(e.Argument("prompt"), func(r rune) bool { return r == '\ufeff' || r != '\u0085' && unicode.IsSpace(r) }) {
		if strings.Contains(word, "://") { // Gemini CLI's own test, on words split as JavaScript does
			links = append(links, analyze.Value{Kind: "url", Text: word})
		}
	}
	return links, nil
}

func geminiObstacle(_ context.Context, s Settings) *Obstacle {
	for _, file := range s.layers {
		for _, name := range file.Get("hooksConfig", "disabled").Array() {
			if name.Str == s.handler().Get("name").Str {
				return &Obstacle{file.Path + " lists it under hooksConfig.disabled", "Remove it from that list."}
			}
		}
	}
	// A project's own settings can't make it trusted.
	trustsAll := setting{key: "security.folderTrust.enabled", value: false}.in(s.managed, s.user) != nil
	if trustsAll || geminiTrusts(s.user, Expand(".")) {
		return nil
	}
	return &Obstacle{"Gemini CLI runs no hooks in a folder that it doesn't trust", "Trust the project in Gemini CLI, with /permissions."}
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
