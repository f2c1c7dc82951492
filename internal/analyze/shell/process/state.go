package process

import (
	"maps"
	"slices"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
)

// A State is what a shell remembers between commands. Nothing in it is changed in place, so a copy is a snapshot.
type State struct {
	Folders []Folder // each folder that the shell may be in
	Dead    bool     // no run gets here; the commands are still analysed
	// Failed is set by a builtin whose failure leaves another state than its success.
	Failed *State

	variables []variable
	made      map[string]int // the folders that were surely made, each with the number of deletes before that
}

// Subshell runs body and then restores the state.
func (p *Process) Subshell(body func()) {
	outer, jumps := p.State, len(p.Jumps)
	body()
	p.State, p.Jumps = outer, p.Jumps[:jumps]
}

// Elsewhere runs body on another machine or in a container. Its paths mean nothing here, so only its
// dangerous operations count.
func (p *Process) Elsewhere(body func()) {
	remote := p.Remote
	p.Subshell(func() {
		p.Remote, p.State = true, State{Folders: []Folder{{}}}
		body()
	})
	p.Remote = remote
}

// Repeat runs a loop's body until that teaches nothing new. It ends because variables only become
// unknown, and folders only pile up to their limit.
func (p *Process) Repeat(body func()) {
	p.VaryOutput()
	for {
		before := p.State
		p.Rejoin(body)
		p.State = p.Join(before, p.State)
		if p.equal(before) {
			return
		}
	}
}

// Rejoin runs body, and then covers the states in which it may have been left early. They stay
// listed, since a break or return may leave the next level too.
func (p *Process) Rejoin(body func()) {
	from := len(p.Jumps)
	body()
	if len(p.Jumps) == from {
		return
	}
	p.VaryOutput()
	all := p.Jumps[from]
	for _, jump := range p.Jumps[from+1:] {
		all = p.Join(all, jump)
	}
	p.Jumps = append(p.Jumps[:from], all)
	p.Cover(all)
}

// Cover widens the current state to cover others as well.
func (p *Process) Cover(others ...State) {
	for _, other := range others {
		p.State = p.Join(p.State, other)
	}
}

// Join returns a state that covers both x and y.
func (p *Process) Join(x, y State) State {
	switch {
	case y.Dead && !x.Dead, x.equal(y):
		return x
	case x.Dead && !y.Dead:
		return y
	}
	for _, f := range y.Folders {
		x.Folders = WithFolder(x.Folders, f)
	}
	p.Spend(16 * len(x.made))
	x.made = maps.Clone(x.made)
	maps.DeleteFunc(x.made, func(folder string, deletes int) bool {
		other, both := y.made[folder]
		return !both || other != deletes
	})
	if sameSlice(x.variables, y.variables) {
		return x
	}
	p.Spend(len(x.variables) * len(y.variables))
	merged := slices.Clone(x.variables)
	for i, v := range merged {
		j := y.find(v.name)
		switch {
		case j < 0:
			merged[i].values = unknown(v.name, v.values)
		case v.equal(y.variables[j]):
		case value.IsNumber(v.values) && value.IsNumber(y.variables[j].values):
			merged[i].values = []value.Value{value.Number()}
		default:
			merged[i].values = unknown(v.name, slices.Concat(v.values, y.variables[j].values))
		}
	}
	for _, v := range y.variables {
		if !x.IsSet(v.name) {
			merged = append(merged, variable{v.name, unknown(v.name, v.values), v.exported})
		}
	}
	x.variables = merged
	return x
}

func (s *State) equal(other State) bool {
	return s.Dead == other.Dead && slices.Equal(s.Folders, other.Folders) && maps.Equal(s.made, other.made) &&
		(sameSlice(s.variables, other.variables) || slices.EqualFunc(s.variables, other.variables, variable.equal))
}

func sameSlice[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }
