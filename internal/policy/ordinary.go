package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/analyze/gitindex"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Ordinary lists the kinds of a developer's everyday work that pass unasked. The coding preset switches them all on.
// None of them lifts files.deny, tables.deny or a rule.
type Ordinary struct {
	LocalServers   bool `yaml:"local_servers" doc:"Servers on loopback may be used with any method, and other private addresses ask."`
	LocalDatabases bool `yaml:"local_databases" doc:"Ordinary writes pass on a database on loopback, in the project or in a local container, for a role that has database:write under ask."`
	Worktrees      bool `yaml:"worktrees" doc:"The other worktrees of the repository count as the workspace."`
	Dependencies   bool `yaml:"dependencies" doc:"Dependencies' sources, toolchains, system headers and coding agents' commands, skills and notes may be read."`
	Browsing       bool `yaml:"browsing" doc:"A GET passes for a well-known documentation or code host, and for a link that the user typed or an unflagged result gave."`
	EnvTemplates   bool `yaml:"env_templates" doc:"A secret file that isn't there yet may be made from its template, and a committed .npmrc without credentials may be read."`
	Undoable       bool `yaml:"undoable" doc:"A delete or a git discard that undo covers passes, unless it takes your uncommitted work, a secret file or most of the project."`
	Learning       bool `yaml:"learning" doc:"A yes to reading a folder, to a GET of a host, to commands that only look on one, or to editing a skill or settings file holds for the session."`
}

// A Session answers what the judge can't see in a call. Each answer is no in doubt.
type Session interface {
	// Approved reports whether a person has said yes to a call with this lesson.
	Approved(lesson string) bool
	// LinkGiven reports whether the user typed the link, or an unflagged result gave it, exactly.
	LinkGiven(link string) bool
	// AgentMade reports whether agents alone have changed the files since each was absent, or had
	// content for which inGit says yes.
	AgentMade(files []string, inGit func(file string, content []byte) bool) bool
}

// isOrdinary reports whether a protection needn't ask about op.
func (j *Judge) isOrdinary(c *judging, op operation.Operation) bool {
	switch op.Verb {
	case operation.RecursiveDelete:
		return j.disposable(c, op.Target) || j.isUndoable(c)
	case operation.DiscardWork:
		return j.files.inTemp(op.Loses.Under) || j.isUndoable(c)
	case operation.UnknownHost:
		return j.isBrowsing(c, op.Target) ||
			c.isLookingAt(op.Target) && j.learned(c, "commands that only look on "+op.Target)
	case operation.WriteUnknown:
		return j.isWriteInside(c, op.Under)
	case operation.ReadSecret:
		return j.ordinary(c).EnvTemplates && j.isSharedSettings(c, op.Target)
	case operation.WriteSecret:
		return j.ordinary(c).EnvTemplates && j.isFromTemplate(c, op.Target)
	case operation.WriteRunsLater:
		return j.files.inTemp(op.Target) || j.removesSkill(c, op.Target) || j.learnedEditing(c, op.Target)
	}
	return false
}

// ordinary leaves a sandbox's connections, which belong to no tool, to the sandbox's own rules.
func (j *Judge) ordinary(c *judging) Ordinary {
	if c.Tool == "" {
		return Ordinary{}
	}
	return j.policy.Ordinary
}

// staysLocal reports whether the call connects to nothing but the developer's own servers.
func (j *Judge) staysLocal(c *judging) bool {
	return !slices.ContainsFunc(c.Operations, func(op operation.Operation) bool {
		isRequest := op.Verb.In("api")
		return op.Verb == operation.UnknownHost || isRequest && op.Target == "" ||
			op.Verb == operation.NetworkOutbound && !j.isLocalServer(c, op.Target)
	})
}

// isLocalServer reports a host on this machine's loopback, or one that a local container knows by a
// bare name, as a Compose service is.
func (j *Judge) isLocalServer(c *judging, host string) bool {
	if !j.ordinary(c).LocalServers {
		return false
	}
	zone := urls.ZoneOf(host)
	isService := zone == urls.Private && !strings.ContainsAny(urls.NameOf(host), ".:")
	isElsewhere := func(op operation.Operation) bool {
		local := zone == urls.Loopback && op.From != operation.OtherMachine || isService && op.From == operation.LocalContainer
		return op.Verb == operation.NetworkOutbound && op.Target == host && !local
	}
	return (zone == urls.Loopback || isService) && !slices.ContainsFunc(c.Operations, isElsewhere)
}

// isLookingAt reports whether all that the call does with host is run commands there that change nothing.
func (c *judging) isLookingAt(host string) bool {
	isTo := func(op operation.Operation) bool { return op.Verb == operation.NetworkOutbound && op.Target == host }
	acts := func(op operation.Operation) bool { return isTo(op) && !op.Looks }
	return slices.ContainsFunc(c.Operations, isTo) && !slices.ContainsFunc(c.Operations, acts)
}

// isNewWorktree reports a worktree that git is about to make beside the project. In the home folder
// a new folder may mean something to other programs, as ~/bin does, so there it must bear the project's name.
func (j *Judge) isNewWorktree(c *judging, op operation.Operation) bool {
	parent, project := filepath.Split(j.files.Workspace)
	name, beside := strings.CutPrefix(op.Target, parent)
	if !op.Worktree || !j.ordinary(c).Worktrees || !beside || parent == "" {
		return false
	}
	_, err := os.Lstat(op.Target)
	plain := filepath.Base(name) == name && filepath.Clean(parent) != j.files.Resolver.Home
	return err != nil && (plain || strings.HasPrefix(name, project))
}

// isLocalUse reports a use of a permission under the role's `ask` that stays on the developer's machine.
func (j *Judge) isLocalUse(c *judging, needs operation.Verb, op operation.Operation) bool {
	if needs != operation.DatabaseWrite {
		return j.isLocalServer(c, urls.HostOf(op.Target))
	}
	elsewhere := func(op operation.Operation) bool { // a database may be a file
		return op.Verb == operation.FileRead && !j.files.inProject(op.Target) && !j.files.inTemp(op.Target)
	}
	return j.ordinary(c).LocalDatabases && op.Local && op.From != operation.OtherMachine &&
		j.staysLocal(c) && !slices.ContainsFunc(c.Operations, elsewhere)
}

// isBrowsing reports whether all that the call does with an unlisted host is an ordinary GET.
func (j *Judge) isBrowsing(c *judging, host string) bool {
	links, extras := c.linksTo(host)
	if len(links) == 0 {
		return false
	}
	zone := urls.ZoneOf(host)
	isGiven := func(link string) bool { return !extras && c.Session != nil && c.Session.LinkGiven(link) }
	isOther := func(link string) bool { return !urls.IsWellKnown(link) && !isGiven(link) }
	if j.ordinary(c).Browsing && zone == urls.Public && !slices.ContainsFunc(links, isOther) {
		return true
	}
	return zone != urls.Control && j.learned(c, "a GET of "+urls.NameOf(host))
}

// linksTo returns the URLs that the call fetches from host, or none if it does anything else there.
// extras reports that more than the URLs may be sent.
func (c *judging) linksTo(host string) (links []string, extras bool) {
	for _, op := range c.Operations {
		if op.Verb != operation.NetworkOutbound || op.Target != host {
			continue
		}
		if op.Link == "" {
			return nil, false
		}
		links, extras = append(links, op.Link), extras || op.Extras
	}
	return links, extras || !c.runsShell() && !c.allUnderstood()
}

// onlyLinks returns the call's URLs, if fetching them plainly is all that it does beyond this machine.
func (c *judging) onlyLinks() (all []string) {
	for _, op := range c.Operations {
		if op.Verb != operation.NetworkOutbound {
			continue
		}
		links, extras := c.linksTo(op.Target)
		if len(links) == 0 || extras {
			return nil
		}
		all = append(all, op.Link)
	}
	if operation.Any(c.Operations, operation.FileDelete, operation.DatabaseWrite, operation.GitPush, operation.APIPost,
		operation.APIPut, operation.APIDelete) {
		return nil
	}
	return all
}

func (c *judging) runsShell() bool {
	return slices.ContainsFunc(c.values, func(value analyze.Value) bool { return value.Kind.IsCommand() })
}

// isFromTemplate reports a new secret file in the project that a command fills from a template, or
// that a file tool writes beside one.
func (j *Judge) isFromTemplate(c *judging, file string) bool {
	if _, err := os.Lstat(file); err == nil || !j.files.inProject(file) {
		return false
	}
	if c.runsShell() {
		return slices.ContainsFunc(c.Operations, func(op operation.Operation) bool {
			return op.Verb == operation.FileRead && paths.Template(op.Target)
		})
	}
	entries, _ := os.ReadDir(filepath.Dir(file))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return paths.Template(entry.Name()) && stem(entry.Name()) == stem(filepath.Base(file))
	})
}

// isSharedSettings reports a project's .npmrc that is as git has it, and whose credentials, if any, are variables.
func (j *Judge) isSharedSettings(c *judging, file string) bool {
	if filepath.Base(file) != ".npmrc" || !j.files.inProject(file) || c.does(operation.FileWrite, file) {
		return false
	}
	content, err := ReadProject(file)
	for line := range strings.Lines(strings.ToLower(string(content))) {
		key, setting, _ := strings.Cut(line, "=")
		signsIn := strings.Contains(key, "_") || strings.Contains(key, "key") || strings.Contains(setting, "@")
		if signsIn && !strings.HasPrefix(strings.Trim(setting, ` "`), "${") {
			return false
		}
	}
	return err == nil && c.indexes.Blob(file) == gitindex.BlobOf(content)
}

// stem returns the env of .env.local, and the secrets of secrets.example.yaml.
func stem(name string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(name, "."), ".")
	return first
}

// learned reports whether a yes in this session covers the lesson or a wider one. If none does, a
// yes to this call will teach the lesson.
func (j *Judge) learned(c *judging, lesson string, wider ...string) bool {
	if !j.ordinary(c).Learning || c.Session == nil {
		return false
	}
	if c.Session.Approved(lesson) || slices.ContainsFunc(wider, c.Session.Approved) {
		return true
	}
	if len(c.Lessons) < maxReasons && !slices.Contains(c.Lessons, lesson) {
		c.Lessons = append(c.Lessons, lesson)
	}
	return false
}

// projectFolders are usual at the top of a project.
const projectFolders = ".git src lib app public docs test tests packages internal cmd node_modules"

// isDeep is false for a folder such as ~/work or /opt, whose src may hold many projects.
func isDeep(folder, home string) bool {
	parent := filepath.Dir(folder)
	return parent != home && parent != filepath.Dir(parent)
}

// learnedReading is [Judge.learned] for a read outside the workspace. The lesson is the project
// that holds the path, or else its folder, but never the home folder or one above it.
func (j *Judge) learnedReading(c *judging, path string) bool {
	folder := path
	if info, err := os.Stat(path); err == nil && !info.IsDir() || err != nil && filepath.Ext(path) != "" {
		folder = filepath.Dir(path)
	}
	var wider []string
	lesson := fmt.Sprintf("reading %s itself", path)
	inner := folder
	for above := folder; above != filepath.Dir(above) && !paths.Within(j.files.Resolver.Home, above); above = filepath.Dir(above) {
		wider = append(wider, "reading in "+above)
		_, err := os.Lstat(filepath.Join(above, ".git"))
		isProject := wordlist.Has(projectFolders, filepath.Base(inner)) && isDeep(above, j.files.Resolver.Home)
		if err == nil || above == folder || isProject {
			lesson = "reading in " + above
		}
		inner = above
	}
	return j.learned(c, lesson, wider...)
}

// removesSkill reports the delete of a coding agent's skill or command, which undo covers. Nothing runs
// later for that, as it might when settings or a hook go.
func (j *Judge) removesSkill(c *judging, path string) bool {
	slashed := filepath.ToSlash(path) + "/"
	isSkill := strings.Contains(slashed, "/skills/") || strings.Contains(slashed, "/commands/")
	return isSkill && c.does(operation.FileDelete, path) && !c.does(operation.FileWrite, path) && j.isUndoable(c)
}

func (c *judging) does(verb operation.Verb, target string) bool {
	return slices.ContainsFunc(c.Operations, func(op operation.Operation) bool { return op.Verb == verb && op.Target == target })
}

// learnedEditing is [Judge.learned] for a change to one skill, or to one file of settings.
func (j *Judge) learnedEditing(c *judging, path string) bool {
	slashed := filepath.ToSlash(path)
	if c.does(operation.FileDelete, path) || !filepath.IsAbs(path) || !paths.RunsLater(path) || strings.Contains(slashed, "/.git/") {
		return false
	}
	if before, rest, isSkill := strings.Cut(slashed, "/skills/"); isSkill {
		name, _, _ := strings.Cut(rest, "/")
		return j.learned(c, "editing the skill "+before+"/skills/"+name)
	}
	return wordlist.Has(".md .json .jsonc .toml .yaml .yml", filepath.Ext(path)) && j.learned(c, "editing "+path)
}
