package plain

// wideGap is the least number of blanks between two words that is read as one space.
const wideGap = 16

// closeGaps shortens wide gaps within a line, which would push a sentence's words too far apart to be read together.
func closeGaps(w *rewriter) {
	isBlank := func(c byte) bool { return c <= ' ' && c != '\n' }
	for i := 0; i < len(w.in); i += wideGap { // no wide gap fits between two steps
		if !isBlank(w.in[i]) {
			continue
		}
		start := i
		for start > 0 && isBlank(w.in[start-1]) {
			start--
		}
		for i < len(w.in) && isBlank(w.in[i]) {
			i++
		}
		if i-start >= wideGap && start > 0 && w.in[start-1] != '\n' {
			w.replace(start, i, " ")
		}
	}
}
