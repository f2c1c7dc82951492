package install

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// A Client is one file of a client's, with the number of its servers that are behind the proxy,
// that could be, and that can't be as they are.
type Client struct {
	Name, Path                 string
	Guarded, Open, Unsupported int
}

// Survey reads the settings of the clients that take no hook. A hook sees the MCP calls of the others.
func Survey() (clients []Client) {
	for _, c := range usualConfigs() {
		_, noHook := hosts.Find(c.client)
		if noHook == nil || c.client == "vscode" && hosts.Copilot.Present() {
			continue
		}
		v := &visit{Job: Job{Program: "trilock"}, config: c}
		_, _ = v.editJSON() // a file that can't be read lists no servers
		client := Client{Name: c.client, Path: c.path}
		for _, line := range v.lines {
			switch {
			case strings.HasSuffix(line, ": already wrapped"):
				client.Guarded++
			case strings.HasSuffix(line, ": wrapped"):
				client.Open++
			default:
				client.Unsupported++
			}
		}
		clients = append(clients, client)
	}
	return clients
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
