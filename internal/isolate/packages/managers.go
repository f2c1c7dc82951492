package packages

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// keepINI returns an INI file with only the wanted keys, or "" if it has none.
func (s *Settings) keepINI(text, separators string, wanted func(key string) bool) string {
	var kept strings.Builder
	keeping, found := false, false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		end := strings.IndexAny(trimmed, separators)
		continues := strings.TrimLeft(line, " \t") != line && (end < 0 || strings.HasPrefix(trimmed[end:], "://"))
		switch {
		case strings.HasPrefix(trimmed, "["):
			kept.WriteString(trimmed + "\n")
		case continues && keeping:
			kept.WriteString("  " + s.keep(trimmed) + "\n")
		case end > 0 && !continues:
			key := strings.TrimSpace(trimmed[:end])
			keeping = wanted(strings.ReplaceAll(strings.ToLower(key), "_", "-"))
			if keeping {
				found = true
				kept.WriteString(key + "=" + s.keep(strings.Trim(trimmed[end+1:], " \t\"'")) + "\n")
			}
		}
	}
	if !found {
		return ""
	}
	return kept.String()
}

func (s *Settings) readNPM() {
	wanted := func(key string) bool {
		isScope := strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")
		return isScope || wordlist.Has("registry cafile strict-ssl ignore-scripts omit-lockfile-registry-resolved nodedir", key)
	}
	file := cmp.Or(os.Getenv("npm_config_userconfig"), os.Getenv("NPM_CONFIG_USERCONFIG"), filepath.Join(s.user.Home, ".npmrc"))
	s.give(".npmrc", s.keepINI(s.read(s.configFolder(), "pnpm/rc")+"\n"+s.read(file), "=", wanted))
}

func (s *Settings) readPip() {
	wanted := func(key string) bool { return wordlist.Has("index-url extra-index-url trusted-host cert", key) }
	keep := func(path ...string) string { return s.keepINI(s.read(path...), "=:", wanted) }
	keep("/etc/pip.conf") // the command sees this one itself
	s.give(".pip/pip.conf", keep(s.user.Home, ".pip/pip.conf"))
	s.give(".config/pip/pip.conf", cmp.Or(keep(os.Getenv("PIP_CONFIG_FILE")), keep(s.configFolder(), "pip/pip.conf")))
}

// keepTOML returns a TOML file with only the values whose own key is among the wanted.
func (s *Settings) keepTOML(text, tables, wanted string) string {
	var document map[string]any
	if text == "" || toml.Unmarshal([]byte(text), &document) != nil {
		return "" // the manager refuses a broken file outside the sandbox too
	}
	maps.DeleteFunc(document, func(key string, _ any) bool { return !wordlist.Has(tables+" "+wanted, key) })
	var keep func(key string, value any) any
	keep = func(key string, value any) any {
		switch value := value.(type) {
		case map[string]any:
			for key := range value {
				value[key] = keep(key, value[key])
			}
			maps.DeleteFunc(value, func(_ string, value any) bool { return value == nil })
			return value
		case []any:
			for i := range value {
				if value[i] = keep(key, value[i]); value[i] == nil {
					return nil
				}
			}
			return value
		}
		if !wordlist.Has(wanted, key) {
			return nil
		}
		if text, ok := value.(string); ok {
			return s.keep(text)
		}
		return value
	}
	kept, _ := toml.Marshal(keep("", document))
	return string(kept)
}

func (s *Settings) readUV() {
	const wanted = "index-url extra-index-url allow-insecure-host native-tls index-strategy name url default explicit"
	s.keepTOML(s.read("/etc/uv/uv.toml"), "index pip", wanted)
	s.give(".config/uv/uv.toml", s.keepTOML(s.read(s.configFolder(), "uv/uv.toml"), "index pip", wanted))
}

// CargoHome returns the user's folder for Cargo.
func CargoHome(home string) string {
	return cmp.Or(os.Getenv("CARGO_HOME"), filepath.Join(home, ".cargo"))
}

func (s *Settings) readCargo() {
	home := CargoHome(s.user.Home)
	text := cmp.Or(s.read(home, "config"), s.read(home, "config.toml"))
	const wanted = "registry replace-with index protocol default cainfo check-revoke git-fetch-with-cli"
	s.give(".cargo/config.toml", s.keepTOML(text, "source registries http net", wanted))
}

const goVariables = "GOPROXY GOSUMDB GONOSUMDB GONOPROXY GOPRIVATE GOINSECURE"

// readGo lets the user's file win over the toolchain's, as Go does.
func (s *Settings) readGo() {
	program, err := exec.LookPath("go")
	if err != nil {
		return
	}
	program, _ = filepath.EvalSymlinks(program)
	root := cmp.Or(os.Getenv("GOROOT"), filepath.Dir(filepath.Dir(program)))
	own := cmp.Or(os.Getenv("GOENV"), filepath.Join(s.configFolder(), "go/env"))
	values := map[string]string{}
	for line := range strings.Lines(s.read(root, "go.env") + "\n" + s.read(own)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if wordlist.Has(goVariables, name) && os.Getenv(name) == "" {
			values[name] = value
		}
	}
	for name, value := range values {
		s.Env[name] = s.keep(value)
	}
	if database := values["GOSUMDB"]; strings.Contains(database, ".") && !strings.ContainsAny(database, " +") {
		s.keep("https://" + database)
	}
}
