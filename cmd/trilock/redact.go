package main

import (
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/serve/jsonl"
)

func newRedactCommand() *cobra.Command {
	var flags guardFlags
	var asLines, showCounts bool
	var classes redact.Class
	command := &cobra.Command{
		Use:   "redact [FILE...]",
		Short: "Hide secrets and personal data in text",
		Long: "Redact copies the files, or standard input, to standard output as it reads them, with [REDACTED:kind]\n" +
			"in place of each sensitive value. The policy's patterns and exceptions apply. No file is changed.",
		RunE: func(command *cobra.Command, files []string) error {
			loaded, err := flags.loadPolicy()
			if err != nil {
				return err
			}
			redactor, err := redact.New(loaded.Redact.Config)
			if err != nil {
				return err
			}
			out, total := command.OutOrStdout(), redact.Counts{}
			err = eachFile(command, files, func(_ string, in io.Reader) error {
				if asLines {
					return redactLines(in, out, redactor, classes)
				}
				return redactFile(in, out, redactor, classes, total)
			})
			if showCounts {
				for _, kind := range slices.Sorted(maps.Keys(total)) {
					command.PrintErrf("%6d  %s\n", total[kind], kind)
				}
			}
			return err
		},
	}
	flags.addPolicy(command)
	command.Flags().BoolVar(&asLines, "jsonl", false, "read objects with a text, and answer each with its text, findings and counts")
	command.Flags().BoolVar(&showCounts, "counts", false, "list on standard error how many values of each kind were hidden")
	command.Flags().TextVar(&classes, "hide", redact.All, "`class` to hide: secrets, personal or all")
	command.MarkFlagsMutuallyExclusive("jsonl", "counts")
	return command
}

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
