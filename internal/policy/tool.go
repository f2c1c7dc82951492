package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/match"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// A Level says whether a tool runs unasked.
type Level string

// The levels.
const (
	Auto    Level = "auto"
	Confirm Level = "confirm"
	Denied  Level = "deny"
)

// Words lists the levels.
func (Level) Words() []string { return []string{"auto", "confirm", "deny"} }

// Kinds gives the kind of each argument to parse.
type Kinds = map[analyze.Field]analyze.Kind

// Verbs lists what a tool does.
type Verbs = []Verb

// A Tool declares what a tool does and how its arguments are read.
type Tool struct {
	Level     Level          `yaml:"level" doc:"auto runs unasked, confirm asks a person, deny never runs."`
	Does      Verbs          `yaml:"does" doc:"What every call does, whatever its arguments."`
	Arguments Kinds          `yaml:"arguments" doc:"The kind of each argument to parse: path, options.log, paths[], edits[].path; a final ? marks it optional."`
	Schema    *Schema        `yaml:"schema" doc:"A JSON Schema that the arguments must fit."`
	Rate      quota.Rate     `yaml:"rate" doc:"The most calls for each user of an agent, such as 5/minute."`
	Approvers approval.Group `yaml:"approvers" doc:"The group whose members alone may answer when a call of this tool asks, unless a rule names one."`
	Trusted   bool           `yaml:"trusted" doc:"The results are not outside content: they are redacted, but not scanned or wrapped."`
}

// Tool returns how the policy treats the named tool. declared is what the tool or the way in says
// of it, and may be nil; key by key, the policy's exact entry goes first, then its patterns, then that.
func (p *Policy) Tool(name string, declared *Tool) (tool Tool, listed bool) {
	tool, listed = p.Tools[name]
	for _, pattern := range p.toolPatterns {
		if wider := p.Tools[pattern]; match.Match(name, pattern) {
			wider.Trusted = wider.Trusted && !listed
			tool.fillFrom(&wider)
			listed = true
		}
	}
	if declared != nil {
		tool.relaxBeside(declared)
		tool.fillFrom(declared)
	}
	switch {
	case p.UnlistedTools != Denied:
		tool.Level = cmp.Or(tool.Level, p.UnlistedTools)
	case listed:
		tool.Level = cmp.Or(tool.Level, Confirm)
	default:
		tool.Level = Denied
	}
	return tool, listed
}

// patternsOf returns the names with wildcards: those with the most literal characters first, and of equals the strictest.
func patternsOf(tools map[string]Tool) []string {
	rank := func(pattern string) int {
		level := tools[pattern].Level
		return 4*(len(pattern)-strings.Count(pattern, "*")) + slices.Index(level.Words(), string(level))
	}
	patterns := slices.DeleteFunc(slices.Collect(maps.Keys(tools)), func(name string) bool { return !match.IsPattern(name) })
	slices.SortFunc(patterns, func(a, b string) int { return cmp.Or(rank(b)-rank(a), cmp.Compare(a, b)) })
	return patterns
}

// relaxBeside makes the policy's arguments optional where the way in knows the tool without them.
// One policy serves many hosts, and their read_file tools name the file differently.
func (t *Tool) relaxBeside(declared *Tool) {
	if len(t.Arguments) == 0 || len(declared.Arguments) == 0 && declared.Does == nil {
		return
	}
	relaxed := make(Kinds, len(t.Arguments))
	for field, kind := range t.Arguments {
		if !field.Optional() && declared.Arguments[field] == "" {
			field += "?"
		}
		relaxed[field] = kind
	}
	t.Arguments = relaxed
}

func (t *Tool) fillFrom(declared *Tool) {
	t.Level, t.Schema, t.Rate = cmp.Or(t.Level, declared.Level), cmp.Or(t.Schema, declared.Schema), cmp.Or(t.Rate, declared.Rate)
	t.Trusted, t.Approvers = t.Trusted || declared.Trusted, cmp.Or(t.Approvers, declared.Approvers)
	if t.Does == nil {
		t.Does = declared.Does
	}
	if len(t.Arguments) == 0 {
		t.Arguments = declared.Arguments
		return
	}
	merged := maps.Clone(t.Arguments)
	for field, kind := range declared.Arguments {
		if required := analyze.Field(strings.TrimSuffix(string(field), "?")); merged[required] == "" && merged[required+"?"] == "" {
			merged[field] = kind
		}
	}
	t.Arguments = merged
}

// values picks the declared arguments out of a call, in the order of their names. It returns the first fault with the rest.
func (t Tool) values(arguments analyze.Arguments) (values []analyze.Value, fault error) {
	if len(t.Arguments) == 0 {
		return nil, nil
	}
	for _, field := range slices.Sorted(maps.Keys(t.Arguments)) {
		if t.Arguments[field] == analyze.Parameters {
			continue
		}
		texts, err := field.Values(arguments)
		fault = cmp.Or(fault, err)
		kind := t.kindByAction(field, arguments)
		for _, text := range texts {
			values = append(values, analyze.Value{Kind: kind, Text: text})
		}
	}
	return values, fault
}
