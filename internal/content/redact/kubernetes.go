package redact

// secretAfterKind hides the data of the Kubernetes Secret whose kind ends at end.
func (s *scanner) secretAfterKind(end int) {
	const maxMetadata, nextToKind = 8 << 10, 48
	for at := end; at < end+maxMetadata && s.at(at) != 0; at++ {
		switch {
		case s.is(at-1, wordByte):
		case s.has(at, "---"), s.has(at, "kind:"), s.has(at, `kind":`), s.has(at, "- apiVersion"),
			at > end+nextToKind && s.has(at, "apiVersion"):
			return
		case s.has(at, "data:"), s.has(at, `data":`):
			values, _ := s.encodedValues(at)
			s.found = append(s.found, values...)
			return
		}
	}
}

// secretBeforeKind hides the data at start if it is that of a Secret as kubectl prints it, with the kind after it.
func (s *scanner) secretBeforeKind(start int) {
	const kind form = `^[^A-Za-z]*(?:immutable"?: *\w+[^A-Za-z]*)?(?:kind"?: *"?Secret\b|type"?: *"?Opaque)`
	if values, end := s.encodedValues(start); values != nil {
		if _, found := s.match(end, kind); found > 0 {
			s.found = append(s.found, values...)
		}
	}
}

// encodedValues returns the base64 in the mapping under the key data at start, and where the mapping ends.
func (s *scanner) encodedValues(start int) (values []Finding, end int) {
	const maxEntries, certificate = 1024, "LS0tLS1CRUdJTiBDRVJU"
	end = s.skip(start+len("data"), `": `)
	inJSON, column := s.at(end) == '{', len(s.line(start))
	for count := 0; count < maxEntries && end < start+maxSecret; count++ {
		from := s.nextYAMLValue(end, column)
		if inJSON {
			from = s.nextJSONValue(end)
		}
		if from == 0 {
			break
		}
		end = s.run(from, base64Std, maxSecret)
		if end > from && (end-from)%4 == 0 && s.in(end, "\x00\r\n\"' ") && !s.has(from, certificate) {
			values = append(values, Finding{"secret", from, end})
		}
		for !inJSON && !s.endsLine(end) && end < from+maxRow {
			end++
		}
	}
	return values, end
}

// nextJSONValue returns where the text of the member after at starts, or 0 if that isn't a string.
func (s *scanner) nextJSONValue(at int) int {
	key := s.skip(s.skip(at, `{",`), " \t\r\n\"")
	colon := s.run(key, dotted, maxWord)
	if quote := s.skip(colon+len(`":`), " "); s.has(colon, `":`) && s.at(quote) == '"' {
		return quote + 1
	}
	return 0
}

// nextYAMLValue returns where the value starts in the line after the break at at, or 0 if that isn't indented
// beyond column. Line numbers and the signs of a diff count as indentation.
func (s *scanner) nextYAMLValue(at, column int) int {
	if !s.in(at, "\r\n") {
		return 0
	}
	_, key := s.match(at, `^\r?\n(?: *\d+[\t→:|-])?[+-]?[ \t]*`)
	if key == 0 || len(s.line(key)) < column+2 && !s.in(key, "#\r\n") {
		return 0
	}
	if colon := s.run(key, dotted, maxWord); s.at(colon) == ':' {
		return s.skip(colon+1, ` "'`)
	}
	return key
}
