//go:build unix

package ask

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// As a child, the test binary asks as many questions at once as it has arguments, each with that time-out.
func TestMain(m *testing.M) {
	if os.Getenv("ASK") == "" {
		os.Exit(m.Run())
	}
	var askers sync.WaitGroup
	for _, argument := range os.Args[1:] {
		timeout, _ := time.ParseDuration(argument)
		askers.Go(func() {
			answer, err := Question{Tool: "tool", Always: os.Getenv("ALWAYS")}.Ask(context.Background(), timeout)
			fmt.Printf("=%s %v\n", answer, err)
		})
	}
	askers.Wait()
}

func asker(always string, timeouts ...string) *exec.Cmd {
	child := exec.Command(os.Args[0], timeouts...)
	child.Env = []string{"ASK=1", "ALWAYS=" + always, "GORACE=atexit_sleep_ms=0"}
	return child
}

// converse types each reply once its question is on a real terminal, and returns all that was shown.
func converse(t *testing.T, child *exec.Cmd, replies ...string) string {
	t.Helper()
	terminal, err := pty.Start(child)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = terminal.Close() }()
	var shown strings.Builder
	screen := bufio.NewReader(io.TeeReader(terminal, &shown))
	for _, reply := range replies {
		if _, err := screen.ReadString('?'); err != nil {
			t.Fatalf("%v after %q", err, shown.String())
		}
		_, _ = terminal.WriteString(reply)
	}
	_, _ = io.Copy(io.Discard, screen) // ends in an error when the child has gone
	if err := child.Wait(); err != nil {
		t.Fatal(err)
	}
	return shown.String()
}

func TestAnswers(t *testing.T) {
	for _, test := range [][3]string{{"o\n", "", "once"}, {"A\n", "this", "always"}, {"a\n", "", "deny"}, {"\n", "", "deny"}, {"ok?\n", "", "deny"}} {
		if shown := converse(t, asker(test[1], "1m"), test[0]); !strings.Contains(shown, "="+test[2]+" <nil>") {
			t.Errorf("%q: %s", test, shown)
		}
	}
}

func TestSilenceDenies(t *testing.T) {
	if shown := converse(t, asker("", "50ms"), "o"); !strings.Contains(shown, "=deny context deadline exceeded") {
		t.Error(shown)
	}
}

func TestQuestionsQueueAndADoubledAnswerIsDropped(t *testing.T) {
	shown := converse(t, asker("", "1m", "1m"), "o\no\n", "d\n")
	if strings.Count(shown, "=once") != 1 || strings.Count(shown, "=deny") != 1 {
		t.Error(shown)
	}
}

func TestNoTerminalDenies(t *testing.T) {
	child := asker("", "1m")
	child.SysProcAttr, child.Stdin = &syscall.SysProcAttr{Setsid: true}, strings.NewReader("o\n")
	if out, err := child.Output(); err != nil || string(out) != "=deny "+ErrNoTerminal.Error()+"\n" {
		t.Errorf("%q, %v", out, err)
	}
}
