package policy

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/operation"
)

// Sandbox is the policy's sandbox section. A zero value means the tier's default.
type Sandbox struct {
	Tier        string        `yaml:"tier" doc:"Where commands run: host, process, container or microvm. The default is process on Linux and container elsewhere."`
	Network     string        `yaml:"network" doc:"What commands may connect to: none, allowlist (the hosts in network.allow, and the user's own registries and remotes) or open (any public host). The default is none, and allowlist for a coding agent."`
	Publish     []int         `yaml:"publish" doc:"Ports on which a command's server can be reached from this machine's loopback interface."`
	Reach       []int         `yaml:"reach" doc:"Ports of this machine's loopback interface that commands can connect to, by any protocol."`
	Wait        time.Duration `yaml:"wait" doc:"How long a connection to an unlisted host waits for a yes. The default is 2m at a terminal, and 20s otherwise."`
	Timeout     time.Duration `yaml:"timeout" doc:"How long a command may run. The default is 30s for the built-in shell tool, and no limit otherwise."`
	MaxOutputKB int           `yaml:"max_output_kb" doc:"How much of each output stream is passed on, in KiB. The default is 64 for the built-in shell tool, and no limit otherwise."`
	MemoryMB    int           `yaml:"memory_mb" doc:"Memory limit in MiB. The default is half the machine's in the process tier, and 512 in a container or microVM."`
	CPUs        float64       `yaml:"cpus" doc:"CPU limit in cores. The default is none in the process tier, 0.5 in a container and 1 in a microVM."`
	Processes   int           `yaml:"processes" doc:"Limit on processes and threads. The default is 4096 in the process tier, and 256 in a container or microVM."`
	TmpMB       int           `yaml:"tmp_mb" doc:"Size of the private /tmp in MiB. The default is the memory limit in the process tier, and 100 in a container."`
	Env         []string      `yaml:"env" doc:"Names of environment variables to pass in, besides the built-in harmless ones."`
	Credentials []Credential  `yaml:"credentials" doc:"Keys that the egress proxy adds to requests, so that commands never see them."`
	Engine      string        `yaml:"engine" doc:"The container engine's program. The default is docker if it is installed, else podman."`
	Image       string        `yaml:"image" doc:"The container image. The default is debian:stable-slim."`
	Runtime     string        `yaml:"runtime" doc:"The container runtime, such as runsc for gVisor. The default is the engine's."`
	User        string        `yaml:"user" doc:"The container's UID:GID. The default is the caller's, or 65534:65534 when that is root."`
	Guest       string        `yaml:"guest" doc:"The folder made by trilock microvm prepare. The default is in the user's cache folder."`
}

// A Credential is a key that stays outside the sandbox.
type Credential struct {
	Env    string `yaml:"env" doc:"The variable that holds the key. Inside the sandbox it holds a placeholder."`
	URL    string `yaml:"url" doc:"The base URL of the service that the key belongs to."`
	URLEnv string `yaml:"url_env" doc:"The variable that gives commands the local address to use in place of the URL."`
	Header string `yaml:"header" doc:"The request header that carries the key, if it isn't Authorization, X-Api-Key, Api-Key or X-Goog-Api-Key."`
}

// Validate reports the first setting that no tier could honour.
func (s Sandbox) Validate() error {
	switch {
	case !slices.Contains([]string{"", "host", "process", "container", "microvm"}, s.Tier):
		return fmt.Errorf("unknown tier %q: use host, process, container or microvm", s.Tier)
	case !slices.Contains([]string{"", "none", "allowlist", "open"}, s.Network):
		return fmt.Errorf("unknown network mode %q: use none, allowlist or open", s.Network)
	case min(s.Timeout, s.Wait) < 0 || min(s.MaxOutputKB, s.MemoryMB, s.Processes, s.TmpMB) < 0:
		return errors.New("a limit can't be negative")
	case max(s.MaxOutputKB, s.MemoryMB, s.TmpMB) > 1<<30 || s.Processes > 1<<22:
		return errors.New("a limit is too large: sizes are in MiB or KiB, as their names say")
	case s.CPUs != 0 && !(s.CPUs >= 0.01 && s.CPUs <= 4096):
		return fmt.Errorf("cpus is %v, and must be from 0.01 to 4096", s.CPUs)
	case strings.HasPrefix(s.Image, "-"):
		return fmt.Errorf("%q is not an image name", s.Image)
	}
	for _, port := range slices.Concat(s.Publish, s.Reach) {
		if port < 1 || port > 65535 {
			return fmt.Errorf("%d is not a port: those go from 1 to 65535", port)
		}
		if slices.Contains(s.Publish, port) && slices.Contains(s.Reach, port) {
			return fmt.Errorf("port %d can't be both published and reached: its server is either inside or outside", port)
		}
	}
	for _, name := range s.Env {
		if !variableName(name) {
			return errors.New("env lists names of variables, without values or wildcards")
		}
	}
	for _, credential := range s.Credentials {
		if err := credential.Validate(); err != nil {
			return err
		}
		if slices.Contains(s.Env, credential.Env) {
			return fmt.Errorf("%s is under both env and credentials: take it out of env, which would pass the key in", credential.Env)
		}
	}
	return nil
}

// Validate checks that the key has a name and one destination, which it reaches encrypted.
func (c Credential) Validate() error {
	if !variableName(c.Env) || !variableName(c.URLEnv) {
		return errors.New("a credential needs env and url_env, each the name of a variable")
	}
	base, err := url.Parse(c.URL)
	if err != nil || base.Hostname() == "" || base.User != nil || base.RawQuery != "" {
		return fmt.Errorf("the url of credential %s must look like https://api.example.com/v1", c.Env)
	}
	if base.Scheme != "https" && (base.Scheme != "http" || !urls.IsLoopback(base.Hostname())) {
		return fmt.Errorf("the url of credential %s must use https, unless it is on this machine", c.Env)
	}
	return nil
}

// ListFile returns the fix that adds a path to files.read or files.write, which now has list.
func ListFile(key string, list []Path, path string) *Fix {
	return &Fix{Changes: []Change{{Key: []string{"files", key}, Add: escapeGlob(path), List: words(list)}}}
}

// LiftFile returns the fix that lifts a protection for a file, or for all in a folder.
func LiftFile(protection operation.Verb, path string) *Fix {
	fix := new(Fix)
	fix.lift(operation.Operation{Verb: protection, Target: path})
	return fix
}
