package redact

import (
	"cmp"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// Config holds the user's additions to the built-in rules.
type Config struct {
	Patterns   []Pattern `yaml:"patterns" doc:"Further text to hide."`
	Exceptions []string  `yaml:"exceptions" doc:"Regular expressions; a value that one of them matches whole is not hidden."`
}

// A Pattern is a user's own kind of sensitive text.
type Pattern struct {
	Name  string `yaml:"name" doc:"The kind that the marker shows: letters, digits, - and _."`
	Match string `yaml:"match" doc:"A regular expression (RE2). A group named value narrows what is hidden."`
	Class Class  `yaml:"class" doc:"secrets (the default) or personal."`
}

// Validate reports the first pattern or exception that can't be used.
func (c Config) Validate() error {
	_, err := New(c)
	return err
}

// Patterns run on stretches of text that hold none of these, so that a match leaves JSON whole.
const stretchEnds = "\"\\\r\n"

// A stretch longer than patternWindow is searched in windows that overlap by patternOverlap.
const (
	patternWindow  = 64 << 10
	patternOverlap = 4 << 10
)

type pattern struct {
	kind       string
	class      Class
	expression *regexp.Regexp
	group      int
}

func (p Pattern) compile() (pattern, error) {
	if p.Name == "" || len(p.Name) > maxKind || !only(p.Name, base64URL) {
		return pattern{}, errors.New("name must be 1 to 40 letters, digits, - or _")
	}
	tree, err := syntax.Parse(p.Match, syntax.Perl)
	if err != nil {
		return pattern{}, err
	}
	if needsStretchEnd(tree) {
		return pattern{}, errors.New("a match can't hold a double quote, backslash or line break: match the value alone")
	}
	expression, err := regexp.Compile(p.Match)
	if err != nil {
		return pattern{}, err
	}
	if expression.MatchString("") {
		return pattern{}, errors.New("match must not fit empty text")
	}
	return pattern{p.Name, cmp.Or(p.Class, Secrets), expression, max(0, expression.SubexpIndex("value"))}, nil
}

func needsStretchEnd(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral:
		return strings.ContainsAny(string(tree.Rune), stretchEnds)
	case syntax.OpQuest, syntax.OpStar:
		return false
	}
	return slices.ContainsFunc(tree.Sub, needsStretchEnd)
}

// scanPatterns is [scanner.scan] for the user's patterns.
func (s *scanner) scanPatterns(patterns []pattern, at int) int {
	for at < len(s.text) {
		end, next := s.stretch(at)
		if s.starved {
			break
		}
		for _, p := range patterns {
			if p.class&s.classes == 0 || end == at {
				continue
			}
			for _, match := range p.expression.FindAllStringSubmatchIndex(s.text[at:end], -1) {
				if from, to := match[2*p.group], match[2*p.group+1]; from < to && at+match[0] < next {
					from, to = s.wholeNumber(at+from, at+to, at, end)
					s.add(p.kind, from, to)
				}
			}
		}
		at = next
	}
	return at
}

// stretch returns the end of the stretch that starts at start, and where the next one starts.
func (s *scanner) stretch(start int) (end, next int) {
	for end = start; end < start+patternWindow; end++ {
		switch c := s.at(end); {
		case end == len(s.text):
			return end, end
		case c == '[' && s.marker(end) > end:
			return end, s.marker(end)
		case strings.IndexByte(stretchEnds, c) >= 0:
			_, size, _, complete := decodeCharacter(s.text[end:])
			s.starved = s.starved || !complete && !s.final
			return end, end + size
		}
	}
	return end, end - patternOverlap
}

// wholeNumber widens a part of a number to all of it, since JSON has no place for half a number.
func (s *scanner) wholeNumber(start, end, low, high int) (int, int) {
	const numeric = digit | dot | hyphen
	if !only(s.text[start:end], numeric) {
		return start, end
	}
	low, high = max(low, start-maxNumber), min(high, end+maxNumber)
	from, to := low+len(trimEnd(s.text[low:start], numeric)), end+len(leading(s.text[end:high], numeric))
	if isJSONNumber(s.text[from:to]) {
		return from, to
	}
	return start, end
}
