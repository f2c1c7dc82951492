package install

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/trilock-project/trilock/internal/hosts"
)

// A config is a file in which a client lists its servers.
type config struct {
	client, path string
	// urlKey names a remote server's address in an entry that has no type.
	urlKey string
}

// Clients lists the clients whose settings are looked for.
func Clients() (names []string) {
	for _, c := range usualConfigs() {
		names = append(names, c.client)
	}
	return slices.Compact(names)
}

// usualConfigs returns the user's files, and those of the project in the current folder.
func usualConfigs() (configs []config) {
	for _, host := range hosts.All {
		for _, file := range host.ServerFiles {
			configs = append(configs, config{host.Name, hosts.Expand(file), cmp.Or(host.URLKey, "url")})
		}
	}
	apps, _ := os.UserConfigDir() // without one, no file is found there
	return append(configs,
		config{"claude-desktop", filepath.Join(apps, "Claude", "claude_desktop_config.json"), "url"},
		config{"vscode", filepath.Join(apps, "Code", "User", "mcp.json"), "url"},
		config{"vscode", hosts.Expand(".vscode/mcp.json"), "url"},
		config{"windsurf", hosts.Expand("~/.codeium/windsurf/mcp_config.json"), "serverUrl"},
	)
}
