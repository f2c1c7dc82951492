package redact

import (
	"encoding/base64"
	"strings"
)

// privateKey finds a PEM, OpenSSH, PGP or OpenVPN private key whose first line starts at start.
func (s *scanner) privateKey(start, begin int) int {
	end := s.run(begin, alnum|blank, 60)
	if !containsAny(s.text[begin:end], "PRIVATE KEY", "OpenVPN Static key") || !s.has(end, "----") {
		return 0
	}
	end = s.run(end, hyphen, 5)
	return s.keyBody(end-start, end)
}

// encodedKey finds a PEM private key that is itself in base64, as Kubernetes keeps one.
func (s *scanner) encodedKey(start int) int {
	// What it decoded before an error will do.
	head, _ := base64.StdEncoding.DecodeString(s.text[start:s.run(start, base64Std, 56)])
	if !strings.Contains(string(head), "PRIVATE KEY") {
		return 0
	}
	return s.add("private-key", start, s.run(start, base64Std, maxSecret))
}

// keyBody hides the lines of base64 from at on, with the header bytes before them and the END line if there is one.
// Whatever stands between the lines goes too (line numbers, comment signs, PEM headers), unless it has quotes:
// then the key is a list of strings in code or JSON, and each gets its own marker.
func (s *scanner) keyBody(header, at int) int {
	const (
		kind     = "private-key"
		fullLine = 40
	)
	start, end, lines := at-header, at, 0
	patience := 200 // bytes other than white space until the next line must come
	quoted, worded, spaced := false, false, true
	for limit := at + maxSecret; at < min(limit, end+4*maxWord) && patience > 0; {
		footer := s.has(at, "-----END ") || s.has(at, "---- END ")
		next := s.run(at, base64Std, maxSecret)
		if footer {
			next = s.run(s.run(at+len("-----END "), alnum|blank, 60), hyphen, 5)
		}
		line := s.text[at:next]
		encoded := len(line) >= 8 && (setsOf(line)&letter == letter || len(line) == 32) && looksRandom(line)
		last := lines > 0 && line != "" && s.at(at-1) == '"' && s.has(s.skip(next, " \t\r\n\"',+"), "-----END ")
		switch {
		case footer && lines == 0, s.at(at) == 0, s.marker(at) > at, quoted && worded:
			patience = 0
		case footer, last, encoded && (spaced || len(line) >= fullLine), spaced && len(line) >= fullLine:
			if quoted || header == 0 && lines == 0 {
				if lines > 0 {
					s.add(kind, start, end)
				}
				start = at
			}
			if footer {
				return s.add(kind, start, next)
			}
			at, end, lines = next, next, lines+1
			patience, quoted, worded, spaced = 120, false, false, true
		case s.in(at, " \t\r\n"):
			at++
		default:
			next = max(next, at+1)
			patience -= next - at
			worded = worded || len(line) > 1 && setsOf(line)&letter != 0 || len(line) > 6
			at, quoted, spaced = next, quoted || s.in(at, "\"'`"), false
		}
	}
	if lines == 0 {
		return 0
	}
	return s.add(kind, start, end)
}
