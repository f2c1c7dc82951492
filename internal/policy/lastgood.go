package policy

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// IsCutFrom reports whether a file's text is the start of an earlier one and may allow more than that did.
// Half of a file can be a valid policy without its denials, and a writer may stall for any time.
func IsCutFrom(earlier, text, file string, preset Preset) bool {
	if len(text) >= len(earlier) || !strings.HasPrefix(earlier, text) {
		return false
	}
	whole, badWhole := Parse([]byte(earlier), file, preset)
	p, badPart := Parse([]byte(text), file, preset)
	if badWhole != nil || badPart != nil {
		return true // a team's file may need the common one, so it can't be compared alone
	}
	grantsLess := subset(p.Files.Read, whole.Files.Read) && subset(p.Files.Write, whole.Files.Write) &&
		subset(p.Network.Allow, whole.Network.Allow) && subset(p.rulesThat(true), whole.rulesThat(true))
	return !grantsLess || !slices.Equal(p.rulesThat(false), whole.rulesThat(false)) ||
		!reflect.DeepEqual(p.otherSettings(), whole.otherSettings())
}

// rulesThat returns the allow rules, or the others, in a form that can be compared.
func (p *Policy) rulesThat(allow bool) (rules []Rule) {
	for _, rule := range p.Rules {
		rule.condition = nil
		if (rule.Then == Allow) == allow {
			rules = append(rules, rule)
		}
	}
	return rules
}

// otherSettings returns what the file sets, but for its rules and the lists that only grant.
func (p *Policy) otherSettings() (sections map[string]any) {
	_ = yaml.Unmarshal([]byte(p.text), &sections) // it has been parsed before
	delete(sections, "rules")
	for name, grants := range map[string][]string{"files": {"read", "write"}, "network": {"allow"}} {
		section, _ := sections[name].(map[string]any)
		maps.DeleteFunc(section, func(key string, _ any) bool { return slices.Contains(grants, key) })
		if len(section) == 0 {
			delete(sections, name)
		}
	}
	return sections
}

func subset[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
}
