package flow

// lessonMark keeps what people have approved apart from all values of texts.
const lessonMark = "@lesson"

// FromPerson notes lessons, which are any texts, for [Session.Learned] alone.
func FromPerson(key []byte, lessons []string) Note {
	d := &draft{hasher: newHasher(key), traits: bySystem}
	for _, lesson := range lessons {
		d.add(inField, lessonMark, lesson)
	}
	return d.note("")
}

// Learned reports whether the lesson is among those given to [FromPerson].
func (s *Session) Learned(lesson string) bool {
	return s.trace(s.notes, s.hash(lessonMark, lesson)).all != 0
}
