package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/wordlist"
)

// dependencyPaths hold what package managers, toolchains and coding agents have installed. Each names
// the part of a tool's folder that has no credentials.
const dependencyPaths = `
	~/go/pkg/mod ~/sdk ~/.cargo/registry ~/.cargo/git/checkouts ~/.rustup/toolchains
	~/.m2/repository ~/.gradle/caches ~/.gradle/wrapper ~/.ivy2/cache ~/.cache/coursier ~/.sdkman/candidates ~/.jdks
	~/.nuget/packages ~/.dotnet/sdk ~/.pub-cache/hosted ~/.pub-cache/git ~/.hex/packages ~/.cabal/packages ~/.ghcup
	~/.gem/ruby ~/.local/share/gem/ruby ~/.rbenv/versions ~/.rvm/gems ~/.rvm/rubies ~/.conan2/p ~/.julia/packages
	~/.pyenv/versions ~/.cache/uv ~/.local/share/uv/python ~/.local/share/uv/tools ~/.local/lib ~/.local/include
	~/.nvm/versions ~/.volta/tools ~/.bun/install ~/.cache/deno ~/.cache/ms-playwright ~/.cache/typescript
	~/.asdf/installs ~/.local/share/mise/installs ~/.platformio/packages ~/Android/Sdk ~/Library/Android/sdk
	~/Library/Developer/Xcode/DerivedData ~/Library/Caches/Coursier
	/bin /sbin /lib /usr/bin /usr/sbin /usr/include /usr/lib /usr/lib64 /usr/libexec /usr/share /etc/os-release
	/usr/local/{bin,include,lib,share,go,Cellar,opt,cargo/registry,rustup,bundle/gems} /go/pkg/mod /nix/store
	/opt/homebrew/{bin,include,lib,share,Cellar,opt} /home/linuxbrew/.linuxbrew/{bin,include,lib,share,Cellar,opt}
	/usr/local/cuda* /opt/{cuda,rocm,ros,conda,java,android-sdk} ~/{miniconda3,anaconda3,miniforge3}/{envs,lib,pkgs,include}
	~/.cache/huggingface/hub ~/.cache/go-build ~/.local/share/pnpm ~/Library/pnpm ~/.yarn/berry/cache ~/.cocoapods/repos
	~/flutter ~/fvm/versions ~/.stack/programs ~/.opam ~/.cache/zig ~/.espressif/tools
	/proc/{cpuinfo,meminfo,version,loadavg,uptime} /etc/{hosts,resolv.conf,timezone,debian_version,lsb-release}
	/opt/hostedtoolcache /Applications /Library/Developer /Library/Frameworks /Library/Java /System/Library/Frameworks
	~/.claude/commands ~/.claude/skills ~/.claude/agents ~/.claude/rules ~/.claude/plans ~/.claude/output-styles
	~/.claude/CLAUDE.md ~/.claude/plugins/{cache,marketplaces} ~/.claude/projects/*/memory
	~/.claude/projects/*/*/tool-results ~/.agents/skills ~/.codex/{skills,prompts,AGENTS.md}
	~/.gemini/{skills,commands,GEMINI.md} ~/.qwen/{skills,commands,QWEN.md} ~/.cursor/{skills,commands,rules}
	~/.copilot/{skills,agents} ~/.config/opencode/{skill,skills,command,commands,agent,agents,AGENTS.md}`

// isDependency is asked only about a path outside the workspace, so most calls never resolve the list.
func (a *FileAccess) isDependency(path string) bool {
	installed := func(name string) bool { return wordlist.Has("node_modules site-packages dist-packages", name) }
	return slices.ContainsFunc(strings.Split(path, string(filepath.Separator)), installed) || a.dependencies().match(path)
}

func bindDependencies(place Place) (patterns pathPatterns) {
	for path := range strings.FieldsSeq(dependencyPaths) {
		pattern, _ := Path(path).bind(place.atWorkspace(), false) // one that can't be resolved matches nothing
		patterns = append(patterns, pattern)
	}
	return patterns
}
