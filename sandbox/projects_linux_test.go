package sandbox

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
)

type files = map[string]string

// A project depends on the package greet, which only the user's own registry has.
type project struct {
	files files
	// again installs from the downloads that were kept, with no network.
	install, test, serve, again string
}

var projects = map[string]project{
	"npm": {
		files: files{
			".gitignore":   "node_modules",
			"package.json": `{"name": "app", "scripts": {"test": "node --test", "start": "node main.js"}}`,
			"main.js":      `require('http').createServer((_, a) => a.end(require('greet'))).listen(process.env.PORT, () => console.log('READY'))`,
			"app.test.js":  `require('node:test')('greets', () => require('assert').equal(require('greet'), 'hello'))`,
		},
		install: "npm install --no-audit greet", test: "npm test", serve: "npm start", again: "npm ci --offline --no-audit",
	},
	"python3": {
		files: files{
			".gitignore": ".venv\n__pycache__",
			"main.py": "import greet, os, socket\ns = socket.create_server(('127.0.0.1', int(os.environ['PORT'])))\nprint('READY', flush=True)\n" +
				"c, _ = s.accept()\nc.recv(4096)\nc.sendall(b'HTTP/1.0 200 OK\\r\\n\\r\\n' + greet.word.encode())",
			"test_app.py": "import greet, multiprocessing, unittest\nclass T(unittest.TestCase):\n" +
				"  def test(self): multiprocessing.Lock(); assert greet.word == 'hello'",
		},
		install: "python3 -m venv .venv && .venv/bin/python -m pip install --disable-pip-version-check greet",
		test:    ".venv/bin/python -m unittest", serve: ".venv/bin/python main.py",
		again: ".venv/bin/python -c 'import greet'", // pip's cache needs its index
	},
	"go": {
		files: files{
			"go.mod": "module app\ngo 1.22\n",
			"main.go": `package main
				import ("net"; "os"; "example.com/greet")
				func main() {
					l, _ := net.Listen("tcp", "127.0.0.1:"+os.Getenv("PORT")); println("READY")
					c, _ := l.Accept(); c.Read(make([]byte, 4096)); c.Write([]byte("HTTP/1.0 200 OK\r\n\r\n" + greet.Word))
				}`,
			"main_test.go": "package main\nimport \"testing\"\nfunc TestTemp(t *testing.T) { t.TempDir() }",
		},
		install: "go get example.com/greet@v1.0.0", test: "go test -vet=off .", serve: "go run .", again: "go mod verify && go mod download",
	},
	"cargo": {
		files: files{
			".gitignore": "target",
			"Cargo.toml": "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\ngreet = '1'",
			"src/main.rs": `use std::io::{Read, Write};
				fn main() {
					let l = std::net::TcpListener::bind(format!("127.0.0.1:{}", std::env::var("PORT").unwrap())).unwrap(); println!("READY");
					let mut c = l.accept().unwrap().0; c.read(&mut [0; 4096]).unwrap();
					write!(c, "HTTP/1.0 200 OK\r\n\r\n{}", greet::WORD).unwrap();
				}
				#[test] fn greets() { assert_eq!(greet::WORD, "hello") }`,
		},
		install: "cargo fetch", test: "cargo test", serve: "cargo run", again: "cargo fetch --offline",
	},
}

func TestProjectsInstallTestServeAndCommit(t *testing.T) {
	if testing.Short() {
		t.Skip("runs compilers")
	}
	useOwnRegistry(t)
	for program, p := range projects {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, Process)
			r.need(program, "git")
			r.write(p.files)
			r.write(files{".env": canary})
			step := func(script string, command Command) {
				command.Env = append(command.Env, "CGO_ENABLED=0", "GOGC=400", "GOFLAGS=-modcacherw -gcflags=all=-l")
				if output, result := r.run(script, command); result.Status != 0 || len(result.Blocked) > 0 {
					t.Fatalf("%s\n%s%s", script, output, result.Report())
				}
			}
			step(p.install, Command{Network: Allowlist})
			step(p.again+" && "+p.test, Command{})

			port, page := freePort(r), ""
			var visit sync.WaitGroup
			cue := func() { visit.Go(func() { page = served(port); r.write(files{"visited": ""}) }) }
			step(p.serve+" & until [ -e visited ] || ! kill -0 $!; do sleep 0.05; done",
				Command{Publish: []int{port}, Env: []string{fmt.Sprint("PORT=", port)}, Stdout: &transcript{cue: cue}})
			if visit.Wait(); page != "hello" {
				t.Errorf("the server gave %q", page)
			}

			step("git init -q && git add -A && git commit -qm first && git config --list", Command{})
			if log := r.outside("git log --format=%an --name-only"); !strings.HasPrefix(log, `李 "Li" Test`) || strings.Contains(log, ".env") {
				t.Error(log)
			}
		})
	}
}

// useOwnRegistry makes a home folder whose settings name a registry that the policy doesn't list.
func useOwnRegistry(t *testing.T) {
	var content files
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if text, ok := content[r.URL.Path]; ok {
			_, _ = w.Write([]byte(text))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	url := strings.Replace(server.URL, "127.0.0.1", "mirror.example.com", 1)
	crate := tarball(files{
		"greet-1.0.0/Cargo.toml": "[package]\nname = 'greet'\nversion = '1.0.0'", "greet-1.0.0/src/lib.rs": `pub const WORD: &str = "hello";`,
	})
	const wheel, module = "greet-1.0-py3-none-any.whl", "/go/example.com/greet/@v/v1.0.0"
	content = files{
		"/npm/greet": `{"name": "greet", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
			{"name": "greet", "version": "1.0.0", "dist": {"tarball": "` + url + `/npm/greet.tgz"}}}}`,
		"/npm/greet.tgz": tarball(files{"package/package.json": `{"name": "greet", "version": "1.0.0"}`, "package/index.js": "module.exports = 'hello'"}),
		"/pip/greet/":    `<!DOCTYPE html><a href="/pip/` + wheel + `">` + wheel + `</a>`,
		"/pip/" + wheel: zipped(files{
			"greet.py": "word = 'hello'", "greet-1.0.dist-info/RECORD": "",
			"greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
			"greet-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		}),
		module + ".info":              `{"Version": "v1.0.0"}`,
		module + ".mod":               "module example.com/greet\n",
		module + ".zip":               zipped(files{"example.com/greet@v1.0.0/greet.go": "package greet\nconst Word = \"hello\""}),
		"/cargo/config.json":          `{"dl": "` + url + `/cargo"}`,
		"/cargo/gr/ee/greet":          fmt.Sprintf(`{"name": "greet", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, sha256.Sum256([]byte(crate))),
		"/cargo/greet/1.0.0/download": crate,
	}
	identity, _ := os.ReadFile(os.Getenv("HOME") + "/.gitconfig")
	home := &rig{T: t, work: t.TempDir()}
	home.write(files{
		".gitconfig":           string(identity),
		".npmrc":               "registry=" + url + "/npm/\n//mirror.example.com/:_authToken=" + canary,
		".config/pip/pip.conf": "[global]\nindex-url = " + url + "/pip\ntrusted-host = mirror.example.com",
		".cargo/config.toml":   "[source.crates-io]\nreplace-with = 'own'\n[source.own]\nregistry = 'sparse+" + url + "/cargo/'",
	})
	t.Setenv("HOME", home.work)
	t.Setenv("GOPROXY", url+"/go")
}

func tarball(content files) string {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for name, text := range content {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text)), Mode: 0o644})
		_, _ = archive.Write([]byte(text))
	}
	_, _ = archive.Close(), compressed.Close()
	return packed.String()
}

func zipped(content files) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range content {
		file, _ := archive.Create(name)
		_, _ = file.Write([]byte(text))
	}
	_ = archive.Close()
	return packed.String()
}
