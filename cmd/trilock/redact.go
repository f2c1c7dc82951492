
// redactLines answers each object with its text redacted, and what was found in it.
func redactLines(in io.Reader, out io.Writer, redactor *redact.Redactor, classes redact.Class) error {
	type answer struct {
		Text     string           `json:"text"`
		Findings []redact.Finding `json:"findings"`
		Counts   redact.Counts    `json:"counts"`
	}
	return jsonl.Answer(in, out, func(line struct{ Text *string }) (any, error) {
		if line.Text == nil {
			return nil, errNoText
		}
		findings := redactor.Find(*line.Text, classes)
		text, counts := redact.Replace(*line.Text, findings)
		return answer{text, findings, counts}, nil
	})
}

// redactFile copies in to out as it reads, and adds what it hid to total.
func redactFile(in io.Reader, out io.Writer, redactor *redact.Redactor, classes redact.Class, total redact.Counts) error {
	writer := redactor.Writer(out, classes)
	_, err := io.Copy(writer, decoded(in))
	if err == nil {
		err = writer.Close()
	}
	for kind, count := range writer.Counts() {
		total[kind] += count
	}
	return err
}
