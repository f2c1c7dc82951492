package keeper

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/analyze/paths"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/door"
	"github.com/trilock-project/trilock/internal/isolate/process"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/sandbox"
)

type keeper struct {
	caller  engine.Caller
	guard   *engine.Guard
	session *sandbox.Session
	// failure is why there is no session. The first command reports it.
	failure error
	// end stops the taking of commands, and kills those of the session.
	end func()
}

// keep serves until the session is ended, or the owner's process is.
func keep(ctx context.Context, socket string, owner int, caller engine.Caller, open func() (*engine.Guard, error)) error {
	inherited := os.NewFile(3, "session")
	listener, err := net.FileListener(inherited)
	if err = errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	k := &keeper{caller: caller}
	if k.guard, k.failure = open(); k.failure == nil {
		defer func() { _ = k.guard.Close() }()
		k.session, k.failure = sandbox.NewSession((*trilock.Guard)(k.guard), sandbox.SessionOptions{UntrustedEnvironment: true})
	}
	k.end = sync.OnceFunc(func() {
		_, _, _ = os.Remove(socket), os.Remove(folderFile(socket)), listener.Close()
		if k.session != nil {
			k.session.Close()
		}
	})
	go func() { awaitExit(owner); k.end() }()
	if k.session != nil {
		go func() { <-k.session.Ended(); k.end() }()
	}
	var commands sync.WaitGroup
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		commands.Go(func() { k.serve(ctx, conn.(*net.UnixConn)) })
	}
	k.end()
	commands.Wait()
	return nil
}

func (k *keeper) serve(ctx context.Context, client *net.UnixConn) {
	defer func() { _ = client.Close() }()
	length := make([]byte, door.LengthSize)
	received, fds, err := process.ReceiveFiles(client, length)
	var streams []*os.File
	for _, fd := range fds {
		stream := os.NewFile(uintptr(fd), "stream")
		streams = append(streams, stream)
		defer func() { _ = stream.Close() }()
	}
	if err != nil || received != len(length) {
		return
	}
	request := make([]byte, min(binary.BigEndian.Uint32(length), door.MaxRequest))
	if len(request) == 0 {
		k.end()
		return
	}
	if _, err := io.ReadFull(client, request); err != nil || len(streams) != 3 {
		return
	}
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	signals := make(chan os.Signal, 8)
	go func() {
		defer kill() // the client has gone
		for number := make([]byte, 1); ; {
			if _, err := client.Read(number); err != nil {
				return
			}
			select {
			case signals <- syscall.Signal(number[0]):
			default:
			}
		}
	}()
	command := sandbox.Command{Stdin: streams[0], Stdout: streams[1], Stderr: streams[2], Signals: signals, Caller: k.caller}
	result, err := k.run(ctx, command, strings.Split(strings.TrimSuffix(string(request), "\x00"), "\x00"))
	report := result.ReportForModel()
	if err != nil {
		result.Status, report = sandbox.StatusCannotStart, "trilock: "+terminal.SafeLines(err.Error())+"\n"
	}
	if report != "" {
		_, _ = streams[2].WriteString(report)
	}
	if k.failure != nil {
		k.end() // the next command tries again
	}
	_, _ = client.Write([]byte{byte(result.Status)})
}

// run takes the client's folder and its arguments, which end in a shell and its command.
func (k *keeper) run(ctx context.Context, command sandbox.Command, words []string) (result sandbox.Result, err error) {
	var request Request
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true // the guard's, which are the session's too
	request.AddFlags(flags)
	if err := errors.Join(k.failure, flags.Parse(words[1:])); err != nil {
		return result, err
	}
	if err := k.guard.Update(ctx); err != nil {
		return result, err
	}
	command.Args, command.Dir = flags.Args(), cmp.Or(request.Dir, words[0])
	command.Decision = trilock.Decision{Verdict: trilock.Allow}
	for _, text := range request.Approved {
		verb, target, _ := strings.Cut(text, " ")
		command.Decision.ApprovedBy = "a person"
		command.Decision.Operations = append(command.Decision.Operations, operation.Operation{Verb: operation.Verb(verb), Target: target})
	}
	if request.From == "" || len(command.Args) == 0 {
		return k.session.Run(ctx, (*trilock.Guard)(k.guard), command)
	}
	return k.runAndFollow(ctx, command, request)
}

// runAndFollow notes the folder in which a shell's command ends, for [Folder].
func (k *keeper) runAndFollow(ctx context.Context, command sandbox.Command, request Request) (sandbox.Result, error) {
	fd, err := unix.MemfdCreate("folder", unix.MFD_CLOEXEC)
	if err != nil {
		return sandbox.Result{}, err
	}
	said := os.NewFile(uintptr(fd), "folder")
	defer func() { _ = said.Close() }()
	script := &command.Args[len(command.Args)-1]
	*script = "eval -- " + isolate.Quote(*script) + ` 3>&-; { set +ex -- $?; builtin pwd -P >&3; } 2>/dev/null; exit "$1"`
	result, err := k.session.Run(ctx, (*trilock.Guard)(k.guard), command, said)

	folder := make([]byte, paths.MaxLength)
	length, _ := said.ReadAt(folder, 0)
	ended := strings.TrimSuffix(string(folder[:length]), "\n")
	if ended == "" || ended == command.Dir {
		return result, err
	}
	if !paths.Within(filepath.Clean(ended), k.guard.Workspace()) {
		ended = request.From
		result.Notes = append(result.Notes, fmt.Sprintf("The next command starts in %s again.", ended))
	}
	return result, errors.Join(err, os.WriteFile(folderFile(request.Socket), []byte(request.From+"\x00"+ended), 0o600))
}
