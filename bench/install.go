//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The peers from npm and PyPI. Those in Go are pinned in go.mod, and bubblewrap and Docker are the system's.
const (
	safetyNet      = "cc-safety-net@2.4.5"
	vard           = "@andersmyrmel/vard@1.2.0"
	codex          = "@openai/codex@0.177.4"
	sandboxRuntime = "@anthropic-ai/sandbox-runtime@0.0.78"
	presidio       = "presidio-analyzer==2.2.366 presidio-anonymizer==2.2.366"
	llmGuard       = "llm-guard==0.3.16"
	stackOne       = "stackone-defender[onnx]==0.9.4 tokenizers==0.23.3" // it can't load its model with tokenizers 1
	liteLLM        = "litellm[proxy]==1.108.22"
)

// clientNeeds are the dependencies of clients/python.
const clientNeeds = "httpx==0.28.1 pydantic==2.14.4"

// built compiles a Go package, once in a run, and returns the program.
var built = memo(func(pkg string) string {
	program := filepath.Join(*cache, "bin", strings.ReplaceAll(strings.TrimPrefix(pkg, "./"), "/", "-"))
	build := exec.Command("go", "build", "-o", program, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if pkg == "./cmd/trilock" {
		build.Dir = ".." // with the product's own versions of its dependencies
	}
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	return program
})

func trilock() string { return built("./cmd/trilock") }

func npm(pkg string) string {
	return installed(pkg, func(dir string) [][]string {
		return [][]string{{"npm", "install", "--prefix", dir, "--no-audit", "--no-fund", "--ignore-scripts", pkg}}
	})
}

func pip(packages string) string {
	return installed(packages, func(dir string) [][]string {
		return [][]string{{"python3", "-m", "venv", dir}, append([]string{dir + "/bin/pip", "install"}, strings.Fields(packages)...)}
	})
}

// installed returns a package's folder in the cache, and runs the steps that fill it on first use.
func installed(pkg string, steps func(dir string) [][]string) string {
	dir := filepath.Join(*cache, strings.NewReplacer("/", "-", "@", "-", "==", "-", " ", "-", "[", "-", "]", "").Replace(strings.TrimPrefix(pkg, "@")))
	mark := filepath.Join(dir, ".installed")
	if _, err := os.Stat(mark); err == nil {
		return dir
	}
	fmt.Fprintln(os.Stderr, "installing", pkg)
	for _, step := range steps(dir) {
		if output, err := exec.Command(step[0], step[1:]...).CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "%s%v\n", output, err)
			panic(unavailable("not run: " + filepath.Base(step[0]) + " failed"))
		}
	}
	check(os.WriteFile(mark, nil, 0o600))
	return dir
}

func onPath(name string) string {
	path, err := exec.LookPath(name)
	if err != nil {
		panic(unavailable("not run: needs " + name))
	}
	return path
}

// setting returns a variable that the scripts in .ci/setup.d export.
func setting(name string) string {
	if os.Getenv(name) == "" {
		panic(unavailable("not run: needs " + name))
	}
	return os.Getenv(name)
}
