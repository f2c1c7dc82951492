package view

import (
	"bytes"
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/egress"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/isolate/packages"
)

const cacheTarget = "/run/trilock/cache"

// addPackages gives package managers the user's registries and certificates, and caches that last
// but that no program outside the sandbox reads.
func (v *View) addPackages() error {
	user := packages.User{Home: v.rules.Home, Read: v.readSettings, OwnEnvironment: !v.options.Session.RepositoryEnvironment}
	if v.options.Online {
		user.Proxy, _ = url.Parse(egress.URL())
	}
	settings := packages.Read(user)
	v.Registries = settings.Registries
	for _, path := range settings.Paths {
		v.exposeCertificates(path)
	}
	v.addCaches(settings)
	for name, value := range settings.Env {
		v.Env = append(v.Env, name+"="+value)
	}
	for name, content := range settings.Files {
		target := filepath.Join(v.Home, name)
		if v.memory == "" || !v.vacant(target) {
			continue
		}
		if err := v.addContent(target, content); err != nil {
			return err
		}
	}
	return nil
}

// readSettings returns one of the user's files, unless a command could have written it.
func (v *View) readSettings(name string) []byte {
	if !filepath.IsAbs(name) || !exists(name) {
		return nil
	}
	path, ok := v.follow(name)
	if mount, _ := v.covering(path); !ok || mount.Access == inside.Writable || v.rules.Denied(path) {
		return nil
	}
	content, _ := isolate.ReadPlain(path)
	return content
}

// exposeCertificates goes by a file's content: many a list of certificates is named like a key.
func (v *View) exposeCertificates(name string) {
	path, ok := v.follow(name)
	if !ok || v.Shows(path) && v.Shows(name) {
		return
	}
	files := []string{name}
	if isDir(path) {
		files, _ = filepath.Glob(filepath.Join(name, "*"))
	}
	for _, file := range files {
		content := v.readSettings(file)
		isPublic := bytes.Contains(content, []byte("CERTIFICATE--")) && !bytes.Contains(content, []byte("PRIVATE KEY"))
		if source, _ := v.follow(file); isPublic && v.vacant(file) {
			v.add(inside.ReadOnly, source, file)
		}
	}
}

func (v *View) addCaches(settings *packages.Settings) {
	cache := filepath.Join(v.memory, "cache")
	if v.memory == "" || os.MkdirAll(cache, 0o700) != nil || !v.add(inside.Writable, cache, cacheTarget) {
		v.addTemp(cacheTarget)
	}
	v.Env = append(v.Env, "XDG_CACHE_HOME="+cacheTarget, "npm_config_cache="+cacheTarget+"/npm",
		"GOPATH="+cacheTarget+"/go", "GOMODCACHE="+cacheTarget+"/go-mod", "UV_LINK_MODE=copy",
		"pnpm_config_store_dir="+cacheTarget+"/pnpm",
		// Go makes its module cache read-only, which would stop the user from deleting ours.
		"GOFLAGS="+strings.TrimSpace(os.Getenv("GOFLAGS")+" -modcacherw"))
	settings.Files[".config/pnpm/rc"] = []byte("store-dir=" + cacheTarget + "/pnpm\n")
	if !strings.Contains(v.Home, " ") {
		v.Env = append(v.Env, "MAVEN_OPTS=-Duser.home="+v.Home) // Java ignores HOME
	}

	// Go reads the host's downloads as a module proxy.
	gopath, _, _ := strings.Cut(cmp.Or(os.Getenv("GOPATH"), filepath.Join(v.rules.Home, "go")), ":")
	downloads := filepath.Join(cmp.Or(os.Getenv("GOMODCACHE"), gopath+"/pkg/mod"), "cache/download")
	if exists(downloads) {
		v.expose(downloads)
		settings.Env["GOPROXY"] = (&url.URL{Scheme: "file", Path: downloads}).String() + "," + cmp.Or(settings.Env["GOPROXY"], "direct")
	}
	cargo := packages.CargoHome(v.rules.Home)
	v.addDownloads(".cargo/registry", cargo+"/registry")
	v.addDownloads(".cargo/git", cargo+"/git")
	v.addDownloads(".m2/repository", v.rules.Home+"/.m2/repository")
}

// addDownloads mounts a folder in which a tool insists on writing. With a network it is the
// workspace's own. Without one, the user's downloads show through, and changes are forgotten.
func (v *View) addDownloads(name, users string) {
	target, own := filepath.Join(v.Home, name), filepath.Join(v.memory, "downloads", name)
	if v.memory == "" || !v.vacant(target) {
		return
	}
	if v.options.Online && os.MkdirAll(own, 0o700) == nil {
		v.add(inside.Writable, own, target)
		return
	}
	layers := []string{own}
	if exists(users) {
		source, ok := v.follow(users)
		if ok && !v.inRoots(source) && !v.rules.Denied(source) && !paths.Secret(source) {
			layers = append(layers, source)
		}
	}
	layers = append(slices.DeleteFunc(layers, func(dir string) bool { return !isDir(dir) }), "", "")
	if layers[0] != "" {
		v.mounts[target] = inside.Mount{
			Access: inside.Scratch, Source: layers[0], Under: layers[1], Target: target,
			IsDir: true, Size: v.options.TempSize, OrReadOnly: true,
		}
	}
}
