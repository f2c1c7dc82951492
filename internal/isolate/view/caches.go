package view

import (
	"cmp"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/trilock-project/trilock/internal/isolate/inside"
)

const cacheTarget = "/run/trilock/cache"

// dependencyCaches serve builds without a network, and their tools insist on writing to them.
var dependencyCaches = []string{".cargo/registry", ".cargo/git", ".m2/repository"}

// addCaches gives toolchains caches that last, but that no program outside the sandbox reads.
func (v *View) addCaches() {
	cache := filepath.Join(v.memory, "cache")
	if v.memory == "" || os.MkdirAll(cache, 0o700) != nil || !v.add(inside.Writable, cache, cacheTarget) {
		v.addTemp(cacheTarget)
	}
	v.Env = append(v.Env, "XDG_CACHE_HOME="+cacheTarget, "GOMODCACHE="+cacheTarget+"/go-mod", "npm_config_cache="+cacheTarget+"/npm")

	// Go reads the host's downloads as a module proxy.
	gopath, _, _ := strings.Cut(cmp.Or(os.Getenv("GOPATH"), filepath.Join(v.rules.Home, "go")), ":")
	downloads := filepath.Join(cmp.Or(os.Getenv("GOMODCACHE"), gopath+"/pkg/mod"), "cache/download")
	if exists(downloads) {
		v.expose(downloads)
		v.Env = append(v.Env, "GOPROXY="+(&url.URL{Scheme: "file", Path: downloads}).String()+","+defaultGoProxy())
	}
	// Go makes its module cache read-only, which would stop the user from deleting ours.
	v.Env = append(v.Env, "GOFLAGS="+strings.TrimSpace(os.Getenv("GOFLAGS")+" -modcacherw"))

	for _, name := range dependencyCaches {
		if dir := filepath.Join(v.Home, name); v.vacant(dir) && !v.rules.Denied(filepath.Join(v.rules.Home, name)) {
			if source, ok := v.follow(filepath.Join(v.rules.Home, name)); ok && !v.inRoots(source) && isDir(source) {
				v.mounts[dir] = inside.Mount{Access: inside.Scratch, Source: source, Target: dir, IsDir: true, Size: v.options.TempSize, OrReadOnly: true}
			}
		}
	}
}

// defaultGoProxy returns what the toolchain's go.env names. The user's own GOPROXY may hold a password.
func defaultGoProxy() string {
	program, err := exec.LookPath("go")
	if err != nil {
		return "direct"
	}
	program, _ = filepath.EvalSymlinks(program)
	settings, _ := os.ReadFile(filepath.Join(cmp.Or(os.Getenv("GOROOT"), filepath.Dir(filepath.Dir(program))), "go.env"))
	for line := range strings.Lines(string(settings)) {
		if proxy, ok := strings.CutPrefix(line, "GOPROXY="); ok {
			return strings.TrimSpace(proxy)
		}
	}
	return "direct"
}
