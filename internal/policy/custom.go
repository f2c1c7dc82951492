package policy

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/agnivade/levenshtein"

	"github.com/trilock-project/trilock/internal/operation"
)

const customVerbPattern = `^[a-z][a-z0-9_-]*(:[a-z0-9_-]+)+$`

var customVerbForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(customVerbPattern) })

func takesCustomVerbs(known vocabulary) bool {
	switch known.(type) {
	case *Permission, *Verb:
		return true
	}
	return false
}

// accepts reports one of the words, or a custom verb that isn't one of them misspelt.
func accepts(known vocabulary, word string) bool {
	if slices.Contains(known.Words(), word) {
		return true
	}
	isNear := func(other string) bool { return levenshtein.ComputeDistance(word, other) <= 2 }
	return takesCustomVerbs(known) && operation.Verb(word).IsCustom() && customVerbForm().MatchString(word) &&
		!slices.ContainsFunc(known.Words(), isNear)
}

// checkHeld refuses a rule's custom verb that no role has. It is probably misspelt, and the rule would never apply.
func (p *Policy) checkHeld(verb Verb) error {
	if !operation.Verb(verb).IsCustom() {
		return nil
	}
	for _, role := range p.Roles {
		if slices.Contains(role.Permissions, Permission(verb)) || slices.Contains(role.Ask, Permission(verb)) {
			return nil
		}
	}
	return fmt.Errorf("no role has the permission %q", verb)
}
