package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/serve/jsonl"
)

// statusInjection differs from the status of an error, so that scripts can tell them apart.
const statusInjection exitStatus = 2

func newScanCommand() *cobra.Command {
	var asLines bool
	var channelName string
	command := &cobra.Command{
		Use:   "scan [FILE...]",
		Short: "Look for prompt injections in text",
		Long: "Scan reads the files, or standard input, and lists what it finds with its line.\n" +
			"It exits 2 if there is an injection, except with --jsonl.",
		RunE: func(command *cobra.Command, files []string) error {
			channel, err := injection.ParseChannel(channelName)
			if err != nil {
				return err
			}
			var status error
			err = eachFile(command, files, func(name string, in io.Reader) error {
				if asLines {
					return scanLines(in, command.OutOrStdout(), channel)
				}
				found, err := scanFile(name, in, command.OutOrStdout(), channel)
				if found {
					status = statusInjection
				}
				return err
			})
			return cmp.Or(err, status)
		},
	}
	command.Flags().BoolVar(&asLines, "jsonl", false, "read objects with a text and a channel, and answer each with its report")
	command.Flags().StringVar(&channelName, "channel", string(injection.Tool), "`origin` of the text: user or tool")
	return command
}

var errNoText = errors.New("the object has no text")

func decoded(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}

// scanLines answers each object with the report on its text. One that names no channel has the given one.
func scanLines(in io.Reader, out io.Writer, usual injection.Channel) error {
	type request struct {
		Text    *string
		Channel string
	}
	return jsonl.Answer(in, out, func(line request) (any, error) {
		if line.Text == nil {
			return nil, errNoText
		}
		channel, err := injection.ParseChannel(cmp.Or(line.Channel, string(usual)))
		if err != nil {
			return nil, err
		}
		return injection.Scan(*line.Text, channel), nil
	})
}

// scanFile lists the findings in the named file, each with its line, and reports whether it holds an injection.
func scanFile(name string, in io.Reader, out io.Writer, channel injection.Channel) (found bool, err error) {
	var text strings.Builder
	if _, err := io.Copy(&text, decoded(in)); err != nil {
		return false, err
	}
	report := injection.Scan(text.String(), channel)
	// In another encoding, such as GBK, the words weren't read, so finding nothing means nothing.
	if !report.Injection && !utf8.ValidString(text.String()) {
		return false, fmt.Errorf("%s is not UTF-8 text: convert it first, for example with iconv", terminal.Safe(name))
	}
	_, err = io.WriteString(out, describeScan(terminal.Safe(name), text.String(), report))
	return report.Injection, err
}

func describeScan(name, text string, report injection.Report) string {
	var out strings.Builder
	line, counted := 1, 0
	for _, f := range report.Findings {
		line, counted = line+strings.Count(text[counted:f.Start], "\n"), f.Start
		excerpt := strings.Join(strings.Fields(text[f.Start:min(f.End, f.Start+1000)]), " ")
		fmt.Fprintf(&out, "%s:%d: %s %s: %.100s\n", name, line, f.Severity, f.Type, terminal.Safe(excerpt))
	}
	verdict := "no injection found"
	if report.Injection {
		verdict = "injection"
	} else if report.Suspicious {
		verdict = "suspicious"
	}
	fmt.Fprintf(&out, "%s: %s (score %.2f)\n", name, verdict, report.Score)
	return out.String()
}
