package engine

import (
	"os"
	"path/filepath"

	"github.com/trilock-project/trilock/internal/policy"
)

// projectFile returns the workspace's own policy, or "" if it has none.
func (g *Guard) projectFile() string {
	file := filepath.Join(g.place.Workspace, policy.ProjectFileName)
	if _, err := os.Lstat(file); g.place.Workspace == "" || os.IsNotExist(err) {
		return ""
	}
	return file
}

// trustName is what the trusted text of a project's file is remembered under. No path looks like it.
func trustName(file string) string { return "trusted " + file }

// stamps are those of a policy's file, of the files that it leads to, of the project's file and of the trust in that.
type stamps struct{ own, included, project, trust stamp }

func (g *Guard) stamps(own stamp) stamps {
	all := stamps{own: own}
	if active := g.current.Load(); active != nil {
		all.included = stampOf(active.included...)
	}
	if file := g.projectFile(); file != "" {
		all.project, all.trust = stampOf(file), stampOf(memoryFile(trustName(file)))
	}
	return all
}

// withProject lays the project's file over p.
func (g *Guard) withProject(p *Policy, file string) (*Policy, error) {
	source, err := whenSaved(func() ([]byte, error) { return policy.ReadProject(file) }, file)
	if err != nil {
		return nil, err
	}
	return p.WithProject(source, file, g.central == nil && IsTrusted(file, source) && isUsersOwn(p))
}

// isUsersOwn is false for an administrator's policy, which a user's trust must not loosen.
func isUsersOwn(p *Policy) bool {
	if p.File() == "" {
		return true
	}
	opened, err := os.OpenFile(p.File(), os.O_WRONLY, 0)
	return err == nil && opened.Close() == nil
}

// IsTrusted reports whether a person has accepted a project's file with exactly this text.
func IsTrusted(file string, source []byte) bool { return remembered(trustName(file)) == string(source) }

// Trust accepts a project's file for as long as it has this text. No text takes the trust back.
func Trust(file string, source []byte) error { return remember(trustName(file), string(source)) }
