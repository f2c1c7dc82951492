package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func closeAfter(err error, closer func() error) error { return errors.Join(err, closer()) }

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
		if err := closeAfter(read(name, in), in.Close); err != nil {
			return err
		}
	}
	return nil
}
