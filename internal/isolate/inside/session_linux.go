package inside

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// sharedFolders holds a session's temp folders. It can be any folder of the host that no jail shows.
const sharedFolders = "/dev/pts"

// A session runs commands that share processes, a network and their temp folders.
type session struct {
	plan Plan
	// born wakes the reaper, which has nothing to wait for while there is no child.
	born chan struct{}

	mutex   sync.Mutex
	running map[int]chan syscall.WaitStatus
	temps   map[string]string // the folder behind each target
}

// serveSession runs each command that arrives at the plan's door.
func serveSession(plan Plan) {
	// A command's `pkill` must not end the session. Handlers, unlike ignoring, aren't inherited.
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT)
	s := &session{plan: plan, born: make(chan struct{}, 1), running: map[int]chan syscall.WaitStatus{}, temps: map[string]string{}}
	go s.reap()
	for {
		_, files, err := Receive(plan.Door, make([]byte, 1))
		if err != nil || len(files) < 4 {
			return
		}
		go s.serve(files)
	}
}

func (s *session) serve(files []int) {
	control := os.NewFile(uintptr(files[0]), "control")
	defer func() { _ = control.Close() }()
	orders := gob.NewDecoder(control)
	ended := make(chan syscall.WaitStatus, 1)
	pid, report := s.start(orders, files[1:], ended)
	if pid != 0 {
		go forward(orders, func(signal syscall.Signal) { s.signal(signal, pid) })
		report = reportOf(<-ended)
	}
	_ = gob.NewEncoder(control).Encode(report) // fails only if nobody is left to tell
}

// start launches the command that orders describes. It closes the files.
func (s *session) start(orders *gob.Decoder, files []int, ended chan syscall.WaitStatus) (pid int, report Report) {
	var opened []*os.File
	for _, fd := range files {
		opened = append(opened, os.NewFile(uintptr(fd), "stream"))
	}
	defer func() {
		for _, file := range opened {
			_ = file.Close()
		}
	}()
	var plan Plan
	if err := orders.Decode(&plan); err != nil || plan.Jail == nil {
		return 0, Report{Failure: "bug: a session's command needs a jail"}
	}
	plan.Door, plan.Keep = s.plan.Door, files[3:]
	plan.Jail.Handoff, plan.Jail.Cgroups, plan.Jail.Rlimits = s.plan.Jail.Handoff, s.plan.Jail.Cgroups, s.plan.Jail.Rlimits

	s.mutex.Lock() // the reaper must not see the command end before it is known
	defer s.mutex.Unlock()
	if err := s.shareTemps(plan.Jail.Mounts); err != nil {
		return 0, Report{Failure: fmt.Sprintf("making the session's temp folders: %v", err)}
	}
	pid, report = launch(plan, [3]*os.File(opened), func() {})
	if pid != 0 {
		s.running[pid] = ended
	}
	select {
	case s.born <- struct{}{}:
	default:
	}
	return pid, report
}

// shareTemps points each Temp mount to the session's folder for its target.
func (s *session) shareTemps(mounts []Mount) error {
	for i, mount := range mounts {
		if mount.Access != Temp {
			continue
		}
		if len(s.temps) == 0 {
			if err := mountNew("tmpfs", sharedFolders, 0, ""); err != nil {
				return err
			}
		}
		if s.temps[mount.Target] == "" {
			folder := sharedFolders + "/" + strconv.Itoa(len(s.temps))
			if err := mountNew("tmpfs", folder, 0, "mode=1777,size="+strconv.FormatInt(mount.Size, 10)); err != nil {
				return err
			}
			s.temps[mount.Target] = folder
		}
		mounts[i].Source, mounts[i].Shared = s.temps[mount.Target], true
	}
	return nil
}

// signal reaches only a command that still runs. What it left in the background lives on.
func (s *session) signal(signal syscall.Signal, pid int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.running[pid] != nil {
		deliver(signal, pid)
	}
}

func (s *session) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			<-s.born
		}
		s.mutex.Lock()
		if ended := s.running[pid]; ended != nil {
			delete(s.running, pid)
			ended <- status
		}
		s.mutex.Unlock()
	}
}
