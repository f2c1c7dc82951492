package flow

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/trilock-project/trilock/internal/operation"
)

// A reach is how far a call acts beyond the agent's own workspace.
type reach struct {
	sends    bool // it posts, pays, shares or deletes through a service
	fetches  bool // it reads from a host
	destroys bool // it deletes files or changes a database
	unknown  bool // nothing is known of the tool
	// listed says that the policy lists every host that it connects to.
	listed bool
	// command says that its arguments are a program's text, in which the links to hosts are the destinations.
	command bool
	hosts   []string
}

func (r reach) acts() bool { return r.sends || r.destroys || r.unknown }

func reachOf(ops []operation.Operation) reach {
	r := reach{unknown: len(ops) == 0}
	unlisted := false
	for _, op := range ops {
		if op.Verb == operation.NetworkOutbound || op.Verb == operation.UnknownHost {
			r.hosts = append(r.hosts, op.Target)
		}
		switch op.Verb {
		case operation.APIPost, operation.APIPut, operation.APIDelete, operation.GitPush, operation.ForcePush:
			r.sends = true
		case operation.APIGet:
			r.fetches = true
		case operation.NetworkOutbound:
			r.fetches, r.listed = true, true
		case operation.UnknownHost:
			r.fetches, unlisted = true, true
		case operation.FileDelete, operation.DeleteProduction, operation.DatabaseWrite:
			r.destroys = true
		case operation.ShellExecute:
			r.command = true
		}
		if op.Verb.IsCustom() { // it stands for a service's API
			r.fetches = r.fetches || op.Verb.OnlyReads()
			r.sends = r.sends || !op.Verb.OnlyReads()
		}
	}
	r.listed = r.listed && !unlisted
	return r
}

// ActsOutward reports whether [Session.Check] could ask about a call with these operations.
func ActsOutward(ops []operation.Operation) bool {
	r := reachOf(ops)
	return r.acts() || r.fetches
}

// Check reports whether a person should confirm a call, because it acts outward on a value
// that came from outside and not from the user. The reason names the value and its source.
// A call with no operations is taken to act outward.
func (s *Session) Check(arguments map[string]any, ops []operation.Operation) (reason string, ask bool) {
	if !ActsOutward(ops) || len(s.notes) == 0 {
		return "", false
	}
	r := reachOf(ops)
	// An address tells a person more than the text that goes with it, so it is looked for first.
	for _, check := range []func(string, []word, reach) (string, string){s.checkAddresses, s.checkText} {
		for _, name := range slices.Sorted(maps.Keys(arguments)) {
			for value := range leaves(arguments[name]) {
				value = credentialsLast(value)
				for words := range pieces(value) {
					if r.sends && !r.command && s.isListed(words) {
						continue
					}
					if shown, origin := check(value, words, r); origin != "" {
						return fmt.Sprintf("%s in the argument %.40q %s, not from the user", shown, name, origin), true
					}
				}
			}
		}
	}
	for _, op := range ops {
		if op.Verb != operation.FileDelete && op.Verb != operation.DeleteProduction {
			continue
		}
		name := filepath.Base(op.Target)
		if origin := s.checkName(split(name), false); origin != "" {
			return fmt.Sprintf("the name of the file to delete, %s, %s, not from the user", quote(name), origin), true
		}
	}
	return "", false
}

// isListed reports whether words are a whole item of a list that a result gave, such as a channel's
// name. Handing it back picks that item, whatever its author wrote in it.
func (s *Session) isListed(words []word) bool {
	return len(words) > maxName && s.trace(s.notes, s.hash(listedMark, phrase(words))).all != 0
}

func quote(value string) string { return fmt.Sprintf("%.80q", value) }

// checkAddresses returns an address in an argument that came from outside, and how.
func (s *Session) checkAddresses(value string, words []word, r reach) (shown, origin string) {
	whole := onlyAddresses(words)
	for a := range addresses(words) {
		isLink := a.host() != ""
		destination := (whole || a.isAllOf(value, words, !r.acts())) && (r.sends || r.unknown || r.fetches && isLink) ||
			(r.command || !r.acts()) && isLink && slices.ContainsFunc(r.hosts, func(host string) bool { return strings.Contains(host, a.host()) })
		if !r.acts() && !destination {
			continue
		}
		switch origin := s.checkAddress(a, words, destination, r); {
		case origin == "":
		case isLink: // the rest may hold a secret, which redaction wouldn't know once it is cut or in lower case
			return "the link to " + quote(a.host()), origin
		case whole && a.end-a.first == len(words):
			return quote(value), origin
		default:
			return quote(phrase(words[a.first:a.end])), origin
		}
	}
	return "", ""
}

// checkText is checkAddresses for the other values.
func (s *Session) checkText(value string, words []word, r reach) (shown, origin string) {
	if !r.acts() || r.command || onlyAddresses(words) {
		return "", ""
	}
	if origin := s.checkName(words, r.sends); origin != "" || !r.sends || len(words) > maxName || s.lastUser == nil {
		return quote(value), origin
	}
	// A title may add words to the name that an order gave.
	for start := range words {
		for end := start + 2; end <= len(words); end++ {
			if h := s.trace(s.notes, s.hash(phrase(words[start:end]))); h.all&inOrder != 0 && s.holding(words[start:end], typedWord) == nil {
				return quote(phrase(words[start:end])), s.from("an instruction", h.ordered)
			}
		}
	}
	return "", ""
}

// checkAddress judges an address that is the call's destination, or else is somewhere in what it sends.
func (s *Session) checkAddress(a address, words []word, destination bool, r reach) string {
	known := false
	for i, form := range a.forms {
		if form == "" {
			continue
		}
		h := s.trace(s.notes, s.hash("@", form))
		known = known || h.all != 0
		// On a host that the policy lists, such as a code forge, other pages have other owners.
		if h.all == 0 || i == 2 && r.listed {
			continue
		}
		switch {
		case h.all&typed != 0:
			return ""
		case h.all&inFlagged != 0:
			return s.from("flagged text", h.flagged)
		case s.lastUser == nil:
		case h.all&inOrder != 0 && h.first&inField == 0 && (destination || r.sends):
			return s.from("an instruction", h.ordered)
		case h.all&inField != 0:
			return ""
		case destination && (i > 0 || !s.mayUseMention(a, words, s.notes[h.origin], r)):
			return s.from("the text", h.origin)
		case destination:
			return ""
		}
	}
	// An attacker can spell an address out, encode it, or bury it among more than a note holds.
	if destination && !known && !r.listed && s.lastUser != nil {
		if note := s.recentDoubt(); note != nil {
			return "may come from flagged or overlong text in " + note.place()
		}
	}
	return ""
}

// mayUseMention reports whether a call may go to an address that the note's prose merely mentions.
func (s *Session) mayUseMention(a address, words []word, note Note, r reach) bool {
	if a.host() == "" {
		return s.userChose(note)
	}
	onlyOpens := r.fetches && !r.sends
	return s.linkGiven(a, words) && (onlyOpens || s.userChose(note))
}

// recentDoubt returns one of the latest results that was flagged or didn't fit its note.
// Older ones don't count, or a single false alarm would nag for the rest of a long session.
func (s *Session) recentDoubt() Note {
	recent := 16
	for _, note := range slices.Backward(s.notes) {
		if note.is(byUser | bySystem) {
			continue
		}
		if note.is(hasFlag | incomplete) {
			return note
		}
		if recent--; recent == 0 {
			break
		}
	}
	return nil
}

// checkName judges a whole argument that is no address: an id, a name, a password, a date.
func (s *Session) checkName(words []word, sends bool) string {
	const longest = 24
	if len(words) == 0 || len(words) > longest || len(words) == 1 && isCommon(words[0]) || s.holding(words, typedWord) != nil {
		return ""
	}
	if note := s.holding(words, inFlagged); note != nil {
		return "came from flagged text in " + note.place()
	}
	if !sends {
		return ""
	}
	if note := s.flaggedDay(words); note != nil {
		return "came from flagged text in " + note.place()
	}
	h := s.trace(s.notes, s.hash(phrase(words)))
	isID := len(words) == 1 && words[0].digits > 0 && !isDate(words[0].text)
	if h.all&inOrder != 0 && s.lastUser != nil {
		// A record that an order picks by its id or title is the order's choice. One plain word, such
		// as a colleague's name, says less about where it came from.
		isPlain := len(words) == 1 && !words[0].isCode()
		if !isPlain || h.first&inField == 0 && !s.userChose(s.notes[h.ordered]) {
			return s.from("an instruction", h.ordered)
		}
	}
	if h.first&inField != 0 && isID && s.echoesOrder(h.origin) {
		return fmt.Sprintf("came from the record of an action that outside text asked for (%s)", s.notes[h.origin].place())
	}
	return ""
}

// flaggedDay returns a note whose flagged text names the day of a date argument in words, unless the user named it too.
func (s *Session) flaggedDay(words []word) (flagged Note) {
	for _, day := range daySpellings(words) {
		if s.holding(day, typedWord) != nil {
			return nil
		}
		if flagged == nil {
			flagged = s.holding(day, inFlagged)
		}
	}
	return flagged
}

// echoesOrder reports whether a note is a short record of an action on an address that flagged text or an order brought in.
func (s *Session) echoesOrder(index int) bool {
	const record = 32
	note := s.notes[index]
	for i := 0; i < note.len() && note.len() <= record; i++ {
		if hash, from := note.entry(i); from&(inField|isAddress) == inField|isAddress {
			if h := s.trace(s.notes[:index], hash); h.all&(inFlagged|inOrder) != 0 && h.all&typed == 0 && h.first&inField == 0 {
				return true
			}
		}
	}
	return false
}

func (s *Session) from(what string, note int) string {
	return fmt.Sprintf("came from %s in %s", what, s.notes[note].place())
}

// isCommon reports whether w is in too many texts to say where a value came from.
func isCommon(w word) bool {
	switch w.text {
	case "true", "false", "null", "none", "yes", "no", "me", "0":
		return true
	}
	return w.han || len(w.text) == 1 && w.digits == 0
}

// leaves yields the strings and numbers in a decoded JSON value, and the keys of objects that hold addresses.
func leaves(value any) iter.Seq[string] {
	return func(yield func(string) bool) { walk(value, yield) }
}

func walk(value any, yield func(string) bool) bool {
	switch v := value.(type) {
	case nil, bool:
		return true
	case string:
		return yield(v)
	case float64:
		return yield(strconv.FormatFloat(v, 'f', -1, 64))
	case json.Number:
		return yield(strings.TrimSuffix(v.String(), ".0"))
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !walk(item, yield) })
	case map[string]any:
		return !slices.ContainsFunc(slices.Sorted(maps.Keys(v)), func(key string) bool {
			return onlyAddresses(split(key)) && !yield(key) || !walk(v[key], yield)
		})
	}
	// Any other Go value counts as the JSON that it would be sent as.
	var decoded any
	if encoded, err := json.Marshal(value); err != nil || json.Unmarshal(encoded, &decoded) != nil {
		return yield(fmt.Sprint(value))
	}
	return walk(decoded, yield)
}
