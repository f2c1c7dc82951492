package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// untilInterrupted returns the context of a command that runs until it is told to stop.
func untilInterrupted(command *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// lostOutput is the first failure of say. It fails a command that has otherwise succeeded.
var lostOutput atomic.Pointer[error]

// say writes to the command's output.
func say(command *cobra.Command, format string, args ...any) {
	if _, err := fmt.Fprintf(command.OutOrStdout(), format, args...); err != nil {
		lostOutput.CompareAndSwap(nil, new(fmt.Errorf("the output was lost: %w", err)))
	}
}

// sayIfDone says that something was done, unless it failed with err, which it returns.
func sayIfDone(command *cobra.Command, err error, format string, args ...any) error {
	if err == nil {
		say(command, format, args...)
	}
	return err
}

// askPerson returns a line typed at the terminal, in lower case. An agent's command has no terminal.
func askPerson(command *cobra.Command, question string) (string, error) {
	if !isTerminal(os.Stdin) {
		return "", fmt.Errorf("%s needs a terminal, where a person reads this and answers", command.Name())
	}
	say(command, "%s", question)
	line, err := bufio.NewReader(os.Stdin).ReadString('\n')
	if err != nil {
		line = "no" // the end of the input must not pick a default
	}
	return strings.ToLower(strings.TrimSpace(line)), nil
}

func isYes(answer string) bool { return answer == "y" || answer == "yes" }

// eachFile calls read with each named file, or with standard input for none or "-".
func eachFile(command *cobra.Command, names []string, read func(name string, in io.Reader) error) error {
	if len(names) == 0 {
		names = []string{"-"}
	}
	for _, name := range names {
		in := io.NopCloser(command.InOrStdin())
		if name != "-" {
			file, err := os.Open(name)
			if err != nil {
				return fmt.Errorf("can't read the input: %w", err)
			}
			in = file
		}
		if err := errors.Join(read(name, in), in.Close()); err != nil {
			return err
		}
	}
	return nil
}
