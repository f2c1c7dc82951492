package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
)

// ProjectFileName is a repository's own policy, at the top of the workspace.
const ProjectFileName = ".trilock.yaml"

// ReadProject returns the text of a project's file, which a stranger may have made a link or a device.
func ReadProject(file string) ([]byte, error) {
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s must be a plain file", file)
	}
	return read(file)
}

// WithProject returns p with a project's file laid over it. The project's lists of paths, hosts,
// denied tables and rules add to p's.
//
// Unless the file is trusted it only tightens: a call must then pass both with the file and without
// it, and nothing but a call's verdict and the denied files follows the file.
func (p *Policy) WithProject(source []byte, file string, trusted bool) (*Policy, error) {
	own := cmp.Or(p.own, p)
	overlay, err := own.fresh()
	if err != nil {
		return nil, err
	}
	overlay.own, overlay.Teams = own, nil
	if err := overlay.layProject(source, file); err != nil {
		return nil, inFile(file, err)
	}
	if err := (&Policy{Rules: overlay.Rules[len(own.Rules):]}).CompileConditions(); err != nil {
		return nil, err
	}
	if trusted {
		digest := sha256.Sum256(append([]byte(own.hash), source...))
		overlay.hash = hex.EncodeToString(digest[:8])
		overlay.Teams, err = own.teamsWithProject(source, file)
		return overlay, err
	}
	tightened := *own
	tightened.own, tightened.untrusted = own, overlay
	tightened.Files.Deny = overlay.Files.Deny
	tightened.Rules = slices.Clone(own.Rules)
	for _, rule := range overlay.Rules[len(own.Rules):] {
		if rule.Then != Allow {
			rule.Approvers = "" // it would take the place of the tool's own
			tightened.Rules = append(tightened.Rules, rule)
		}
	}
	return &tightened, nil
}

// teamsWithProject is for a trusted file. With any other, the policy without the file holds a call to its team.
func (p *Policy) teamsWithProject(source []byte, file string) (teams []Team, err error) {
	for _, team := range p.Teams {
		if team.applied, err = p.withTeam(team.name(), team.layer); err != nil {
			return nil, err
		}
		if err := team.applied.layProject(source, file); err != nil {
			return nil, inFile(file, err)
		}
		teams = append(teams, team)
	}
	return teams, nil
}

func (p *Policy) layProject(source []byte, file string) error {
	root, _, err := checkedDocument(source)
	if err != nil {
		return err
	}
	if node := cmp.Or(member(root, "extends"), member(root, "teams")); node != nil {
		return at(node, errors.New("a project's file changes the user's policy, so it has no `extends` or `teams`"))
	}
	return p.lay(layer{file: file, root: root}, &p.Files.Read, &p.Files.Write, &p.Files.Disposable, &p.Network.Allow)
}

// Alone returns a copy of p that judges calls by its own sections only: without its teams, and without the
// second judgement under an untrusted project's file.
func (p *Policy) Alone() Policy {
	alone := *p
	alone.Teams, alone.untrusted = nil, nil
	return alone
}

// withProject holds a judgement to the project's file.
func (j *Judge) withProject(judgement Judgement, request Request, enforcesAll bool) Judgement {
	if j.untrusted != nil && judgement.Verdict != Deny {
		other := j.untrusted.judge(request, enforcesAll)
		if other.Verdict != Allow && other.Reason != judgement.Reason {
			judgement.Overrule(other.Verdict, other.Rule, other.Reason, nil)
		}
	}
	// The lists in force have the project's entries too, which don't belong in the user's file.
	changesList := func(change Change) bool { return change.Set == "" }
	if judgement.Fix != nil {
		judgement.Fix = judgement.Fix.AsRules("")
		if slices.ContainsFunc(judgement.Fix.Changes, changesList) {
			judgement.Fix = nil
		}
	}
	return judgement
}
