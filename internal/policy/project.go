package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"reflect"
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
	overlay, err := Parse([]byte(own.text), own.file, own.Extends)
	if err != nil {
		return nil, err
	}
	overlay.shared, overlay.own = own.shared, own
	if err := overlay.layProject(source); err != nil {
		return nil, inFile(file, err)
	}
	if trusted {
		digest := sha256.Sum256(append([]byte(own.hash), source...))
		overlay.hash = hex.EncodeToString(digest[:8])
		return overlay, nil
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

func (p *Policy) layProject(source []byte) error {
	root, _, err := checkedDocument(source)
	if err != nil {
		return err
	}
	if node := member(root, "extends"); node != nil {
		return at(node, errors.New("a project's file changes the user's policy, so it has no `extends`"))
	}
	lists := []any{
		&p.Files.Read, &p.Files.Write, &p.Files.Deny, &p.Files.Production, &p.Files.Disposable,
		&p.Network.Allow, &p.Tables.Deny, &p.Rules, &p.Limits,
	}
	before := make([]reflect.Value, len(lists))
	for i, pointer := range lists {
		list := reflect.ValueOf(pointer).Elem()
		before[i] = list.Slice(0, list.Len())
		list.SetZero()
	}
	if err := p.lay(root); err != nil {
		return err
	}
	for i, pointer := range lists {
		list := reflect.ValueOf(pointer).Elem()
		list.Set(reflect.AppendSlice(before[i], list))
	}
	return nil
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
