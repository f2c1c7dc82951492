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
