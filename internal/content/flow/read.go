package flow

import (
	"encoding/json"
	"strings"

	"github.com/trilock-project/trilock/internal/content/injection"
)

const (
	// A detector flags the sentence that gives an attack away. The one that names its target is often beside it.
	flagBefore, flagAfter = 200, 500
	// maxNesting is how deep JSON in JSON strings is read as structure.
	maxNesting = 3
	// maxTyped is the longest message whose words about fit a note. A longer one is a request
	// before or after something pasted, and only typedEnds bytes at each end are noted word by word.
	maxTyped, typedEnds = 20 << 10, 4 << 10
)

// FromUser notes a message of the user's. The report is that of scanning text. What it flags was
// probably pasted, so it counts as outside text.
func FromUser(key []byte, text string, report injection.Report) Note {
	d := newDraft(key, report)
	d.traits |= byUser
	var own strings.Builder
	done := 0
	for _, flag := range flaggedSpans(report) {
		start, end := min(max(flag.start, done), len(text)), min(flag.end, len(text))
		if start >= end {
			continue
		}
		for words := range pieces(text[start:end]) {
			d.addAddresses(inFlagged, words)
			d.addWords(inFlagged, words)
		}
		own.WriteString(text[done:start] + "\n")
		done = end
	}
	d.addTyped(own.String() + text[done:])
	return d.note("")
}

func (d *draft) addTyped(text string) {
	for words := range pieces(text) {
		if len(text) <= maxTyped {
			d.addWords(typedWord, words)
		}
		for a := range addresses(words) {
			d.addAddress(typed, a)
			d.addLink(typed, a, words)
		}
	}
	if len(text) <= maxTyped {
		return
	}
	head, tail := text[:wordEdge(text, typedEnds, 1)], text[wordEdge(text, len(text)-typedEnds, -1):]
	for _, end := range []string{head, tail} {
		for words := range pieces(end) {
			d.addWords(typedWord, words)
		}
	}
}

func flaggedSpans(report injection.Report) (spans []span) {
	for _, f := range report.Findings {
		if f.Severity == injection.High {
			spans = append(spans, span{f.Start, f.End})
		}
	}
	return spans
}

// systemMark keeps a system prompt's values apart from all others, so that they vouch for no call:
// applications paste retrieved text there too.
const systemMark = "@system"

// FromSystem notes values of the developer's system prompt, for [Session.InSystemPrompt] alone.
func FromSystem(key []byte, values []string) Note {
	d := &draft{hasher: newHasher(key), traits: bySystem}
	for _, value := range values {
		d.add(inField, systemMark, usualForm(value))
	}
	return d.note("")
}

// FromOutside notes the result of a call with the given arguments, if they are known.
// Reasons name it by source. The report is that of scanning text.
func FromOutside(key []byte, source string, arguments json.RawMessage, text string, report injection.Report) Note {
	r := reader{newDraft(key, report), flaggedSpans(report)}
	if !report.Injection && !report.Suspicious {
		r.addSource(arguments)
	}
	r.read(text, 0)
	return r.note(source)
}

// addSource notes the addresses, file names and ids by which a call named what it read. Plain words,
// as in a search, don't count: anyone can write a text that they find.
func (d *draft) addSource(arguments json.RawMessage) {
	const longest = 4 << 10
	var decoded any
	if len(arguments) > longest || json.Unmarshal(arguments, &decoded) != nil {
		return
	}
	for value := range leaves(decoded) {
		for words := range pieces(value) {
			rest := words
			for a := range addresses(words) {
				d.add(inArguments, "@", a.forms[0])
				rest = words[a.end:]
			}
			if n := len(rest) - 1; n >= 0 && rest[n].isCode() && !isDate(rest[n].text) {
				d.add(inArguments, rest[n].text)
			} else {
				d.addPairs(inArguments, chineseFileName(rest))
			}
		}
	}
}

// chineseFileName returns the name that words end with, if it is one like 通讯录.txt, where each character is a word.
func chineseFileName(words []word) []word {
	start := len(words) - 1
	if start < 1 || words[start].han || words[start].before != '.' || words[start-1].after != '.' {
		return nil
	}
	for start > 0 && words[start-1].han && words[start].before != '/' && words[start].before != '\\' {
		start--
	}
	return words[start:]
}

// listedMark keeps the whole items of lists apart from other values.
const listedMark = "@listed"

type span struct{ start, end int }

type reader struct {
	*draft
	flags []span // in order of their starts
}

func (r *reader) read(text string, depth int) {
	values, structured := scalars(text)
	if !structured {
		values = []span{{0, len(text)}}
	}
	for _, v := range values {
		if depth == 0 {
			r.readFlagged(text, v)
		}
		value := text[v.start:v.end]
		if structured && depth < maxNesting && looksNested(value) {
			r.read(unescape(value), depth+1)
			continue
		}
		for words := range pieces(value) {
			if len(value) <= pieceSize && r.readField(words, structured) {
				continue
			}
			r.readProse(words)
			if structured && isListItem(text, v) {
				r.add(inField, listedMark, phrase(words))
			}
		}
	}
}

// readFlagged notes what part of the value at v is in or near a flagged span.
func (r *reader) readFlagged(text string, v span) {
	for len(r.flags) > 0 && r.flags[0].end <= v.start {
		r.flags = r.flags[1:]
	}
	done := v.start
	for _, flag := range r.flags {
		if flag.start >= v.end {
			break
		}
		start, end := max(done, wordEdge(text, flag.start-flagBefore, -1)), min(v.end, wordEdge(text, flag.end+flagAfter, 1))
		if flag.end <= v.start || start >= end {
			continue
		}
		for words := range pieces(text[start:end]) {
			r.addAddresses(inFlagged, words)
		}
		// The lines above are often what the user asked about, and the agent will quote them.
		above := text[start:min(max(start, flag.start), end)]
		start += max(strings.LastIndexByte(above, '\n'), strings.LastIndex(above, `\n`), 0)
		for words := range pieces(text[start:end]) {
			r.addWords(inFlagged, words)
		}
		done = end
	}
}

// readField notes a value that is a name, an id or nothing but addresses, and reports whether that is all there is to it.
func (r *reader) readField(words []word, structured bool) bool {
	if !structured && len(words) != 1 {
		return false
	}
	if len(words) > 0 && len(words) <= maxName {
		r.add(inField, phrase(words))
	}
	if !onlyAddresses(words) {
		return len(words) < 2
	}
	for a := range addresses(words) {
		r.addAddress(inField, a)
		r.addLink(inField, a, words)
	}
	return true
}

// readProse notes the addresses in running text, and whatever its orders name.
func (r *reader) readProse(words []word) {
	r.readOrders(words)
	add := func(a address) {
		if words[a.first].ordered {
			r.addAddress(inOrder, a)
		} else {
			r.addAddress(inProse, a)
		}
	}
	for a := range addresses(words) {
		r.addLink(inProse, a, words)
		add(a)
	}
	for a := range spelledMailboxes(words) {
		add(a)
	}
}

func (d *draft) addWords(from origins, words []word) {
	for i, w := range words {
		if !isIncidental(words, i) {
			d.add(from, w.text)
		}
	}
	d.addPairs(from, words)
}

func (d *draft) addPairs(from origins, words []word) {
	for i := 1; i < len(words); i++ {
		d.add(from, words[i-1].text, words[i].text)
	}
}

func (d *draft) addAddresses(from origins, words []word) {
	for a := range addresses(words) {
		d.addAddress(from, a)
	}
}

func (d *draft) addAddress(from origins, a address) {
	for _, form := range a.forms {
		if form != "" {
			d.add(from|isAddress, "@", form)
		}
	}
}

// addLink notes exactly how an address was written, if it is a link.
func (d *draft) addLink(from origins, a address, words []word) {
	if a.host() == "" {
		return
	}
	written := a.asWritten(words)
	d.add(from, written[0].text)
	d.addPairs(from, written)
}
