package rollout

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// A lesson is one way in which the policy must widen for a call to pass.
type lesson struct {
	kind lessonKind
	// value is the tool, folder, host, table or verb. role is set for a verb, and for a table to write.
	value, role string
}

type lessonKind int

const (
	listTool lessonKind = iota
	readFolder
	writeFolder
	reachHost
	allowTable
	permitVerb
	// askForVerb and writeTable together let a role write to some tables, and ask about the others.
	askForVerb
	writeTable
)

// covers reports whether learning l would also give what other gives.
func (l lesson) covers(other lesson) bool {
	isFolder := l.kind == readFolder || l.kind == writeFolder
	return l == other || isFolder && l.kind == other.kind && paths.Within(other.value, l.value)
}

// lessonsOf turns a judgement's fix into lessons. It fails if any part of the fix needs a person's decision.
func lessonsOf(judgement policy.Judgement, record *audit.Record, p *policy.Policy) (lessons []lesson, ok bool) {
	if judgement.Verdict == policy.Allow && judgement.Would == "" {
		return nil, true
	}
	fix, basis, tool := judgement.Fix, record.Basis, record.Tool
	if fix == nil || len(fix.Notes) > 0 {
		return nil, false
	}
	ok = true
	learn := func(fit bool, kind lessonKind, value, role string) {
		ok, lessons = ok && fit, append(lessons, lesson{kind, value, role})
	}
	for _, lift := range fix.Lifts {
		learn(lift.Operation == operation.DatabaseWrite && isPlainName(lift.Target), writeTable, lift.Target, record.Role)
	}
	for _, change := range fix.Changes {
		switch key := strings.Join(change.Key, "."); {
		case change.Remove != "":
			ok = false
		case change.Key[0] == "tools":
			// A level that the policy or the tool's maker has chosen stays.
			_, listed := p.Tool(tool, nil)
			learn(!listed && basis.Level == "" && isPlainName(tool), listTool, tool, "")
		case key == "files.read":
			folder, fit := folderFor(change.Add, basis)
			learn(fit, readFolder, folder, "")
		case key == "files.write":
			folder, fit := folderFor(change.Add, basis)
			learn(fit && !holdsSettings(folder, basis), writeFolder, folder, "")
		case key == "network.allow":
			learn(urls.ZoneOf(change.Add) == urls.Public, reachHost, change.Add, "")
		case key == "tables.allow":
			learn(isPlainName(change.Add), allowTable, change.Add, "")
		case change.Add == string(operation.DatabaseWrite) && p.Tables.Allow == nil:
			learn(true, askForVerb, change.Add, change.Key[1])
			for _, op := range judgement.Operations {
				if op.Verb == operation.DatabaseWrite {
					learn(isPlainName(op.Target), writeTable, op.Target, record.Role)
				}
			}
		default: // a role's permissions, or its confirm
			learn(change.Add != "" && !slices.Contains([]operation.Verb{operation.APIDelete, operation.CodeRun}, operation.Verb(change.Add)),
				permitVerb, change.Add, change.Key[1])
		}
	}
	return lessons, ok
}

// isPlainName is false for a name that a policy would read as a pattern.
func isPlainName(name string) bool { return name != "" && !strings.ContainsAny(name, `*?\`) }

// folderFor returns the entry of `files` for a path: its folder, or the path alone where the folder
// holds much else. There is none for the system's folders, or for one that holds the home folder or the workspace.
func folderFor(path string, basis *audit.Basis) (entry string, ok bool) {
	home := homeOf(basis)
	isWide := func(folder string) bool {
		parent := filepath.Dir(folder)
		isHidden := parent == home && strings.HasPrefix(filepath.Base(folder), ".")
		isAHome := parent == "/home" || parent == "/Users"
		return parent == filepath.Dir(parent) || isHidden || isAHome || paths.Within(home, folder) || paths.Within(basis.Workspace, folder)
	}
	isSystem := slices.ContainsFunc([]string{"/etc", "/private/etc", "/proc", "/sys", "/dev"}, func(folder string) bool {
		return paths.Within(path, folder)
	})
	if folder := filepath.Dir(path); !isWide(folder) && !paths.IsFolder(path) {
		path = folder
	}
	return path, !isWide(path) && !isSystem
}

func homeOf(basis *audit.Basis) string {
	own, _ := os.UserHomeDir()
	return cmp.Or(basis.Home, own)
}

// holdsSettings reports a path in one of the home folder's hidden folders, where programs and their settings are.
func holdsSettings(path string, basis *audit.Basis) bool {
	return strings.HasPrefix(path, homeOf(basis)+string(filepath.Separator)+".")
}

// isDangerous leaves out a connection to an unlisted host, which is how hosts are learned.
func isDangerous(op operation.Operation) bool {
	_, dangerous := operation.DangerOf(op.Verb)
	return dangerous && op.Verb != operation.UnknownHost || op.Verb == operation.TouchGuard
}
