package sandbox

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

func (r *rig) inSession() *rig {
	var err error
	r.session, err = NewSession(r.guard, SessionOptions{})
	r.must(err)
	r.Cleanup(r.session.Close)
	return r
}

func TestASessionsCommandsShareServersAndTempFiles(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process).inSession()
	r.need("busybox")
	port := freePort(r)
	r.use("", fmt.Sprintf("publish: [%d]", port))
	r.write(map[string]string{"page": "served"})
	r.run(fmt.Sprintf("busybox httpd -f -p %d & echo $! >/tmp/server; touch ~/note; %s", port, heartbeat), Command{})
	r.eventually("the server's start", func() bool { return served(port) == "served" })

	// A secret that came later is hidden, and a time-out ends only its own command.
	r.write(map[string]string{".env": canary})
	if _, result := r.run("cat .env; sleep 100", Command{Timeout: 300 * time.Millisecond}); !result.TimedOut {
		t.Errorf("%+v", result)
	}
	r.check(fetch(fmt.Sprint(port))+`cat .env /proc/1/root/`+r.top+`/*/.env; kill 1; can 'test -e ~/note'
		can 'direct http://127.0.0.1:$port/page'; can 'kill $(cat /tmp/server)'; cannot 'ls /proc/1/root/'`, Command{})
	r.eventually("the server's end", func() bool { return served(port) == "" })

	newRig(t, Process).inSession().check(`cannot 'test -e /tmp/server'`, Command{})
	beats := r.read("beat")
	r.eventually("a later beat", func() bool { return r.read("beat") != beats })
	r.session.Close()
	if _, err := r.session.Run(t.Context(), r.guard, Command{Args: []string{"true"}}); r.beating() || err == nil {
		t.Errorf("the session lives on: %v", err)
	}
}

func TestASessionRunsCommandsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process).inSession()
	var commands sync.WaitGroup
	for i := range 12 {
		commands.Go(func() {
			output, result := r.run(fmt.Sprintf("(true &); seq 30000; exit %d", i), Command{})
			if result.Status != i || !strings.HasSuffix(output, "\n30000\n") {
				t.Errorf("%d: %+v, %d bytes", i, result, len(output))
			}
		})
	}
	commands.Wait()
}

// What an earlier command left running must not see what was approved for a later one.
func TestAnApprovalDoesNotReachTheBackground(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process).inSession()
	r.write(map[string]string{".env": canary})
	r.run(`(until [ -s /tmp/pid ]; do sleep 0.05; done; p=/proc/$(cat /tmp/pid); cat .env $p/cwd/.env $p/fd/7 >seen; touch /tmp/tried) 2>/dev/null &`, Command{})
	r.run(`exec 7<.env; echo $$ >/tmp/pid; until [ -e /tmp/tried ]; do sleep 0.05; done`, approved("file:read:secret "+r.work+"/.env"))
	if seen := r.read("seen"); seen != "" {
		t.Error(seen)
	}
}
