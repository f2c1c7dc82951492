package testhost

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/trilock-project/trilock/internal/testenv"
)

const insideVariable = "TRILOCK_TEST_ISOLATED"

// Isolated runs a top-level test again in a network namespace that has loopback alone, and
// reports whether this is that run:
//
//	if !testhost.Isolated(t) {
//		return
//	}
func Isolated(t *testing.T) bool {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		raiseLoopback(t)
		return true
	}
	find(t, Claude)
	program, err := os.Executable()
	must(t, err)
	command := exec.Command(program, "-test.v", "-test.run", "^"+regexp.QuoteMeta(t.Name())+"$"+subtests())
	command.Env = append(os.Environ(), insideVariable+"=1")
	command.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET, Pdeathsig: unix.SIGKILL}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		command.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		command.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: uid, Size: 1}}
		command.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: gid, Size: 1}}
	}
	output, err := command.CombinedOutput()
	if command.ProcessState == nil {
		testenv.Missing(t, "can't make a network namespace: "+err.Error())
	}
	if t.Logf("%s", output); err != nil {
		t.Fail()
	}
	return false
}

// subtests passes on the part of -test.run that picks them.
func subtests() string {
	if _, below, ok := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); ok {
		return "/" + below
	}
	return ""
}

func raiseLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	must(t, err)
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}
