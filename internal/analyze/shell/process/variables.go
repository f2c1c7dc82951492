package process

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/trilock-project/trilock/internal/analyze/shell/value"
)

const maxVariables = 1000

// A variable holds one value, or an array's. The positional parameters are the array "@".
type variable struct {
	name     string
	values   []value.Value
	exported bool
}

func (v variable) equal(other variable) bool {
	return v.name == other.name && v.exported == other.exported && slices.Equal(v.values, other.values)
}

func (s *State) find(name string) int {
	return slices.IndexFunc(s.variables, func(v variable) bool { return v.name == name })
}

// IsSet reports whether the command has set the variable.
func (s *State) IsSet(name string) bool { return s.find(name) >= 0 }

func unknown(name string, values []value.Value) []value.Value {
	return []value.Value{value.Variable(name, values...)}
}

// Set gives a variable its values.
func (p *Process) Set(name string, values ...value.Value) {
	p.Spend(16*len(p.variables) + len(p.ReadOnly))
	if slices.Contains(p.ReadOnly, name) {
		values = unknown(name, values)
	}
	switch i := p.find(name); {
	case i >= 0:
		p.variables = slices.Clone(p.variables)
		p.variables[i].values = values
	case len(p.variables) >= maxVariables:
		p.Refuse("the command sets more than %d variables", maxVariables)
	default:
		p.variables = append(slices.Clip(p.variables), variable{name, values, name == "HOME"})
	}
}

// Unset takes a variable's value away. IFS then splits as it does by default, and any other is unknown.
func (p *Process) Unset(name string) {
	if name == "IFS" {
		p.Set(name, value.Of(blanks))
	} else {
		p.Forget(name)
	}
}

// Forget makes a variable unknown.
func (p *Process) Forget(name string) { p.Set(name, value.Variable(name)) }

// Count notes that arithmetic changes a variable. A number stays one.
func (p *Process) Count(name string) {
	if value.IsNumber(p.Lookup(name)) {
		p.Set(name, value.Number())
	} else {
		p.Forget(name)
	}
}

// Export passes a variable on to new shells.
func (p *Process) Export(name string) {
	p.Set(name, p.Lookup(name)...) // which leaves a copy that is safe to change
	p.variables[p.find(name)].exported = true
}

// Exported yields the variables that the command passes to its programs.
func (p *Process) Exported() iter.Seq2[string, value.Value] {
	p.Spend(16 * len(p.variables))
	return func(yield func(string, value.Value) bool) {
		for _, v := range p.variables {
			if v.exported && len(v.values) > 0 && !yield(v.name, v.values[0]) {
				return
			}
		}
	}
}

// KeepExported drops the variables that a new shell doesn't get.
func (p *Process) KeepExported() {
	p.Spend(16 * len(p.variables))
	p.variables = slices.DeleteFunc(slices.Clone(p.variables), func(v variable) bool { return !v.exported })
}

// ClearVariables drops every variable, as env -i does.
func (p *Process) ClearVariables() {
	p.variables = nil
	p.Forget("HOME")
	p.Forget("TMPDIR")
}

// Restore gives a variable the values that it had in an earlier state.
func (p *Process) Restore(name string, earlier State) {
	if i := earlier.find(name); i >= 0 {
		p.Set(name, earlier.variables[i].values...)
	} else {
		p.Unset(name)
	}
}

const blanks = " \t\n"

// Lookup returns a variable's values. The guard doesn't know the environment that the command will get.
func (p *Process) Lookup(name string) []value.Value {
	p.Spend(len(p.variables))
	if position, err := strconv.Atoi(name); err == nil && position > 0 {
		all := p.Lookup("@")
		p.Spend(min(position, len(all)))
		before := all[:min(position-1, len(all))]
		if slices.ContainsFunc(before, value.Value.UnknownStart) {
			return unknown(name, all)
		}
		return all[len(before):min(position, len(all))]
	}
	v := value.Variable(name)
	switch i := p.find(name); {
	case i >= 0 && p.Aliased:
		return unknown(name, p.variables[i].values)
	case i >= 0:
		return p.variables[i].values
	case name == "IFS":
		v = value.Of(blanks)
	case name == "HOME" && p.Files.Home != "" && !p.Remote:
		v = value.Of(filepath.ToSlash(p.Files.Home))
	case name == "TMPDIR" && os.Getenv(name) != "" && !p.Remote:
		v = value.Of(filepath.ToSlash(os.Getenv(name)))
	case name == "$", name == "RANDOM":
		v = value.Number()
	case name == "PWD":
		v = p.WorkingFolder()
	}
	return []value.Value{v}
}

// Scalar returns a variable's first value.
func (p *Process) Scalar(name string) value.Value {
	if values := p.Lookup(name); len(values) > 0 {
		return values[0]
	}
	return value.Value{}
}
