package view

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate/inside"
)

var (
	systemFolders = []string{
		"/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
		"/nix/store", "/gnu/store", "/snap", "/home/linuxbrew/.linuxbrew", "/sys/devices/system/cpu",
	}
	bareSystem = []string{
		"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/include", "/usr/share",
		"/usr/local/bin", "/usr/local/lib", "/usr/local/go", "/bin", "/sbin", "/lib", "/lib64",
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts", "/etc/localtime", "/sys/devices/system/cpu",
	}
	// homeToolchains are where version managers install. They hold programs, and no credentials.
	homeToolchains = []string{
		".pyenv", ".nvm", ".rustup", ".rbenv", ".asdf", ".volta", ".sdkman", ".tool-versions", "sdk",
		".local/share/mise", ".local/share/fnm", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx", ".local/pipx",
	}
	toolchainVariables = []string{"GOROOT", "JAVA_HOME", "RUSTUP_HOME", "PYENV_ROOT", "NVM_DIR", "VIRTUAL_ENV", "CONDA_PREFIX"}
	// prefixMarks show that the folder above a bin folder is one installation.
	prefixMarks = []string{"pyvenv.cfg", "conda-meta", "pkg/tool", "lib/modules", "include/node"}
)

func (v *View) addSystem() {
	folders := systemFolders
	if v.options.Bare {
		folders = bareSystem
	}
	for _, dir := range folders {
		v.expose(dir)
	}
	if session := v.options.Session; session.rootOnly == nil && os.Geteuid() == 0 {
		session.rootOnly = inBackground(func() []string { return rootOnly("/etc", 2) })
	}
	v.addTemp("/dev/shm")
	v.addTemp("/var/tmp")
}

// expose shows a file or folder read-only, also under its given name if that leads through a link.
func (v *View) expose(name string) {
	if name = filepath.Clean(name); !filepath.IsAbs(name) {
		return
	}
	target, ok := v.follow(name)
	if !ok || target == "/tmp" || paths.Within(v.rules.Home, target) && !slices.Contains(systemFolders, name) ||
		paths.Secret(target) || v.rules.Denied(target) {
		return
	}
	if v.vacant(target) {
		v.add(inside.ReadOnly, target, target)
	}
	if v.vacant(name) && !v.holdsMount(name) {
		v.mounts[name] = inside.Mount{Access: inside.Link, Source: target, Target: name}
	}
}

// vacant reports whether nothing of the host is at path yet.
func (v *View) vacant(path string) bool {
	mount, ok := v.covering(path)
	return !ok || mount.Access == inside.Temp && mount.Target != path
}

func (v *View) holdsMount(dir string) bool {
	for target := range v.mounts {
		if paths.Within(target, dir) {
			return true
		}
	}
	return false
}

func (v *View) addToolchains() {
	var names []string
	for _, name := range homeToolchains {
		names = append(names, filepath.Join(v.rules.Home, name))
	}
	for _, variable := range toolchainVariables {
		names = append(names, os.Getenv(variable))
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if dir = filepath.Clean(dir); filepath.IsAbs(dir) && v.vacant(dir) {
			names = append(names, installation(dir)...)
		}
	}
	// The program comes along, also where its name on PATH is a link to a folder of its own.
	if program, err := exec.LookPath(v.options.Program); err == nil {
		names = append(names, program)
		if target, ok := v.follow(program); ok {
			names = append(names, nodePackages(target)...)
		}
	}
	slices.Sort(names) // parents first
	for _, name := range slices.Compact(names) {
		v.expose(name)
	}
}

// installation returns a folder of PATH with the neighbours that its programs need.
func installation(bin string) []string {
	prefix := filepath.Dir(bin)
	if filepath.Base(bin) == "shims" && (exists(prefix+"/versions") || exists(prefix+"/installs")) {
		return []string{prefix} // a version manager
	}
	if isProject(bin) {
		return nil
	}
	if filepath.Base(bin) != "bin" {
		return append(nodePackages(bin), bin)
	}
	parts := []string{bin, prefix + "/lib", prefix + "/libexec"}
	marked := slices.ContainsFunc(prefixMarks, func(mark string) bool { return exists(prefix + "/" + mark) })
	if marked && filepath.Base(prefix) != ".local" && !isProject(prefix) {
		parts = append(parts, prefix)
	}
	return parts
}

// nodePackages returns the node_modules folder that holds a path, if one does: a program there loads its neighbours.
func nodePackages(path string) []string {
	if above, _, ok := strings.Cut(path, "/node_modules/"); ok {
		return []string{above + "/node_modules"}
	}
	return nil
}

// inBackground starts work, and returns a function that waits for its result.
func inBackground[T any](work func() T) func() T {
	result := sync.OnceValue(work)
	go result()
	return result
}

func isProject(dir string) bool { return exists(dir+"/.git") || exists(dir+"/.env") }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
