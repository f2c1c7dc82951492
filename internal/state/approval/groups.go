package approval

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A Group names some approvers, such as finance.
type Group string

// Validate refuses a name that could pass for a list, or for another name.
func (g Group) Validate() error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:/@", r)
	}
	if g == "" || len(g) > 100 || strings.ContainsFunc(string(g), odd) {
		return fmt.Errorf("%q is not the name of one group: use up to 100 bytes of letters, digits and - _ . : / @", string(g))
	}
	return nil
}

// Groups is a sorted set of groups.
type Groups []Group

// ParseGroups reads what [Groups.String] writes.
func ParseGroups(text string) (groups Groups) {
	for name := range strings.SplitSeq(text, ",") {
		groups = groups.With(Group(name))
	}
	return groups
}

func (groups Groups) String() string { return strings.Join(groups.Names(), ",") }

// Names returns the groups as plain text.
func (groups Groups) Names() (names []string) {
	for _, group := range groups {
		names = append(names, string(group))
	}
	return names
}

// With returns the groups and one more, unless its name is empty.
func (groups Groups) With(group Group) Groups {
	if group == "" {
		return groups
	}
	return slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(groups), group))))
}

// Include reports whether each of the others is among the groups.
func (groups Groups) Include(others Groups) bool {
	return !slices.ContainsFunc(others, func(group Group) bool { return !slices.Contains(groups, group) })
}

// A Person is someone who answers requests.
type Person struct {
	Name   string `json:"name"`
	Groups Groups `json:"groups"`
	// UserID is the id that the person has as an end user, if a provider has signed them in.
	UserID string `json:"-"`
}

// Errors for an answer from the wrong person.
var (
	ErrOtherGroup = errors.New("it is for a group of approvers that you are not in")
	ErrOwnRequest = errors.New("this call was made by or for you, so another member of the group must answer it")
)

// Sees reports whether a request is one for this person: it names no group, or only groups that they are in.
func (p Person) Sees(r Request) bool { return p.Groups.Include(r.Approvers) }

// Requested reports whether a group's request was made by or for this person.
func (p Person) Requested(r Request) bool {
	same := func(name string) bool { return name != "" && (strings.EqualFold(name, p.Name) || name == p.UserID) }
	return len(r.Approvers) > 0 && slices.ContainsFunc(r.question.Requesters, same)
}

// CheckAnswerer says why this person can't answer a request, if they can't.
func (p Person) CheckAnswerer(r Request) error {
	switch {
	case !p.Sees(r):
		return fmt.Errorf("request %s: %w", r.ID, ErrOtherGroup)
	case r.Status != Pending:
		return &ClosedError{r}
	case p.Requested(r):
		return ErrOwnRequest
	}
	return nil
}

// MayAnswer reports whether a request waits for this person's answer.
func (p Person) MayAnswer(r Request) bool { return p.CheckAnswerer(r) == nil }
