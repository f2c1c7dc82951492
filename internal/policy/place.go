package policy

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/analyze/secretfiles"
)

// A Place is where a policy is applied.
type Place struct {
	// Workspace is what the policy's relative paths start from. Where it is empty they match nothing.
	Workspace string
	// Worktrees stand for the workspace in its repository's other worktrees. [NewJudge] finds them.
	Worktrees []string
	// Resolver reads a call's paths.
	Resolver paths.Resolver
	// Secrets are the values in the workspace's secret files.
	Secrets *secretfiles.Values
}

// NewPlace returns the place of the named workspace. With none named it is the current folder,
// unless that is / or the home folder, where "the project" would be everything.
func NewPlace(workspace string) (Place, error) {
	current, err := os.Getwd()
	if err != nil && !filepath.IsAbs(workspace) {
		return Place{}, fmt.Errorf("find the current folder: %w", err)
	}
	var resolver paths.Resolver
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		if resolver.Home, err = resolver.Resolve(home); err != nil {
			return Place{}, err
		}
	}
	if resolver.Dir, err = resolver.Resolve(cmp.Or(current, workspace)); err != nil {
		return Place{}, err
	}
	if workspace != "" {
		resolver.Dir, err = resolver.Resolve(workspace)
	} else if resolver.Dir == resolver.Home || resolver.Dir == filepath.Dir(resolver.Dir) {
		return Place{Resolver: resolver}, nil
	}
	return Place{Workspace: resolver.Dir, Resolver: resolver, Secrets: secretfiles.In(resolver.Dir)}, err
}

// Protect returns the place with more files that no agent may change, nor read if they are private.
func (p Place) Protect(private bool, files ...string) (Place, error) {
	own := append([]paths.Own(nil), p.Resolver.Own...)
	for _, file := range files {
		absolute, err := filepath.Abs(file)
		if err != nil {
			return Place{}, err
		}
		resolved, err := p.Resolver.Resolve(absolute)
		if err != nil {
			return Place{}, err
		}
		own = append(own, paths.Own{Path: resolved, Private: private})
		if resolved != absolute { // replacing a link on the way would do as well as changing the file
			own = append(own, paths.Own{Path: absolute, Private: private})
		}
	}
	p.Resolver.Own = own
	return p, nil
}

func (p Place) atWorkspace() paths.Resolver {
	return paths.Resolver{Dir: p.Workspace, Home: p.Resolver.Home}
}
