package flow

import "slices"

// A session keeps the notes that are among its newest, by these two bounds. It keeps as many
// again of those that were flagged, and of the user's, so that no amount of clean text pushes one out.
const (
	maxNotes = 1024
	MaxBytes = 2 << 20
)

// A Session is the memory of one conversation. Its methods other than Add may be called concurrently.
type Session struct {
	hasher
	// notes has the user's and then those from outside, each oldest first. So a session is the same
	// whether it was told of them one by one, or reads them from the store log by log.
	notes []Note
	bytes int
	// lastUser is the user's latest message, or nil where the user's words can't be seen.
	lastUser Note
}

// NewSession returns an empty session for notes that were made with key.
func NewSession(key []byte) *Session { return &Session{hasher: newHasher(key)} }

// Add takes in the next note, which must not change afterwards.
func (s *Session) Add(note Note) error {
	if err := note.validate(); err != nil {
		return err
	}
	at := len(s.notes)
	if note.is(byUser) {
		s.lastUser = note
	}
	for note.is(byUser|bySystem) && at > 0 && !s.notes[at-1].is(byUser|bySystem) {
		at--
	}
	s.notes, s.bytes = slices.Insert(s.notes, at, note), s.bytes+len(note)
	if len(s.notes) > maxNotes || s.bytes > MaxBytes {
		s.forget()
	}
	return nil
}

// forget drops the notes that are past the bounds.
func (s *Session) forget() {
	var users, outside, flagged tally
	s.bytes = 0
	for i, note := range slices.Backward(s.notes) {
		var keep bool
		if note.is(byUser | bySystem) {
			keep = users.fits(note)
		} else {
			recent := outside.fits(note)
			keep = note.Flagged() && flagged.fits(note) || recent
		}
		if keep {
			s.bytes += len(note)
		} else {
			s.notes[i] = nil
		}
	}
	s.notes = slices.DeleteFunc(s.notes, func(note Note) bool { return note == nil })
}

// A tally counts notes from the newest back.
type tally struct{ notes, bytes int }

func (t *tally) fits(note Note) bool {
	t.notes, t.bytes = t.notes+1, t.bytes+len(note)
	return t.notes <= maxNotes && t.bytes <= MaxBytes
}

// Size is the most bytes that the session's notes take.
func (s *Session) Size() int { return s.bytes + len(s.lastUser) }

// UserFlagged reports whether the user's latest message was flagged.
func (s *Session) UserFlagged() bool { return s.lastUser != nil && s.lastUser.is(hasFlag) }

// UserTyped reports whether a message of the user's held value, apart from letter case and the punctuation between words.
func (s *Session) UserTyped(value string) bool {
	words := split(value)
	if !onlyAddresses(words) {
		return s.holding(words, typedWord) != nil
	}
	for a := range addresses(words) {
		if s.trace(s.notes, s.hash("@", a.forms[0])).all&typed == 0 {
			return false
		}
	}
	return true
}

// LinkGiven reports whether the user typed the link, or a result that wasn't flagged gave it, exactly
// as it is. Opening such a link carries nothing out of the session.
func (s *Session) LinkGiven(link string) bool {
	link = credentialsLast(link)
	words := split(link)
	for a := range addresses(words) {
		isWhole := a.first == schemeWords(words[a.first]) && a.first+len(a.asWritten(words)) == len(words)
		return isWhole && s.linkGiven(a, words)
	}
	return false
}

func (s *Session) linkGiven(link address, words []word) bool {
	written := link.asWritten(words)
	if link.host() == "" || len(written) > maxTail {
		return false
	}
	hashes := s.hashesOf(written)
	return slices.ContainsFunc(s.notes, func(note Note) bool {
		return note.holdsAll(hashes, typed) || !note.is(hasFlag) && note.holdsAll(hashes, inProse|inField)
	})
}

// InSystemPrompt reports whether value is among those given to [FromSystem], however it is spaced or prefixed.
func (s *Session) InSystemPrompt(value string) bool {
	return s.trace(s.notes, s.hash(systemMark, usualForm(value))).all != 0
}

// holding returns a note in which words stand in a row, with the given origin.
func (s *Session) holding(words []word, from origins) Note {
	if len(words) == 0 {
		return nil
	}
	hashes := s.hashesOf(words)
	for _, note := range s.notes {
		if note.holdsAll(hashes, from) {
			return note
		}
	}
	return nil
}

// hashesOf returns the hash of a lone word, or those of each two words in a row.
func (s *Session) hashesOf(words []word) (hashes []uint64) {
	if len(words) == 1 {
		return []uint64{s.hash(words[0].text)}
	}
	for i := 1; i < len(words); i++ {
		hashes = append(hashes, s.hash(words[i-1].text, words[i].text))
	}
	return hashes
}

// userChose reports whether the user sent the agent to a note's source: the user typed
// each value by which the call named it, and the detector saw nothing in it.
func (s *Session) userChose(note Note) bool {
	named := false
	for i := range note.len() {
		hash, from := note.entry(i)
		if from&inArguments == 0 {
			continue
		}
		if s.trace(s.notes, hash).all&(typed|typedWord) == 0 {
			return false
		}
		named = true
	}
	return named
}

// A history is what the notes say of one value.
type history struct {
	all, first origins
	// The first notes that held the value at all, in flagged text and in an order.
	origin, flagged, ordered int
}

func (s *Session) trace(notes []Note, hash uint64) (h history) {
	for i, note := range notes {
		from := note.lookUp(hash) &^ inArguments
		if h.all == 0 {
			h.first, h.origin = from, i
		}
		if from&^h.all&inFlagged != 0 {
			h.flagged = i
		}
		if from&^h.all&inOrder != 0 {
			h.ordered = i
		}
		h.all |= from
	}
	return h
}
