package isolate

import (
	"os"

	"golang.org/x/term"
)

// IsTerminal reports whether a stream is one.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok || file == nil {
		return false
	}
	// Fd would make a pipe blocking for its owner too, so only devices are asked.
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && term.IsTerminal(int(file.Fd()))
}
