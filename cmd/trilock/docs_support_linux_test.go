package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"

	"github.com/trilock-project/trilock/internal/testenv"
)

// A visitor follows a page in one shell, and leaves its server running.
type visitor struct {
	reader
	address string
}

func TestDocsSupportWalkThrough(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		testenv.Missing(t, "curl isn't installed")
	}
	for _, name := range []string{"start-support.md", "start-support.zh.md"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page := pages(t)["../../docs/"+name]
			v := &visitor{reader: newReader(t, page)}
			var output strings.Builder
			shell, err := interp.New(
				interp.Dir(filepath.Join(v.home, "project")), interp.Env(expand.ListEnviron(v.env...)),
				interp.StdIO(nil, &output, nil), interp.ExecHandlers(v.programs),
			)
			steps := stepsOf(page)
			if err != nil || len(steps) < 10 {
				t.Fatalf("found %d steps: %v", len(steps), err)
			}
			for _, step := range steps {
				output.Reset()
				step.command.Background = false
				err := shell.Run(t.Context(), step.command)
				pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(step.shown), "…", ".*") + "$"
				if err != nil || !regexp.MustCompile(pattern).MatchString(strings.TrimSpace(output.String())) {
					t.Fatalf("the page shows\n%s\nand the command prints\n%s\n%v", step.shown, output.String(), err)
				}
			}
		})
	}
}

// programs runs only those that the page needs, and curl only against the page's own server.
func (v *visitor) programs(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	const shown = "127.0.0.1:8787/"
	return func(ctx context.Context, args []string) error {
		url := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, shown) })
		switch {
		case args[0] == "trilock" && args[1] == "serve":
			return v.serve(ctx, args[1:])
		case args[0] == "trilock":
			return v.trilock(ctx, args)
		case args[0] == "curl" && url > 0 && v.address != "":
			args[url] = v.address + "/" + strings.TrimPrefix(args[url], shown)
			return next(ctx, args)
		case args[0] == "cat", args[0] == "awk":
			return next(ctx, args)
		}
		return fmt.Errorf("the test doesn't run %q", args)
	}
}

func (v *visitor) serve(ctx context.Context, args []string) error {
	server := exec.CommandContext(v.Context(), "trilock", append(args, "--listen", "127.0.0.1:0")...)
	server.Dir, server.Env = interp.HandlerCtx(ctx).Dir, v.env
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return err
	}
	v.Cleanup(func() { _ = server.Wait() }) // the test's end kills it
	line, _ := bufio.NewReader(log).ReadBytes('\n')
	var listening struct{ URL string }
	if json.Unmarshal(line, &listening) != nil {
		return fmt.Errorf("the server says %s", line)
	}
	v.address = listening.URL
	return nil
}
