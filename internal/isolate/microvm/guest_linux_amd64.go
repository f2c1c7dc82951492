package microvm

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
	"golang.org/x/sys/unix"

	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/isolate/relay"
)

// guestRole is the argument that makes this program the guest's init.
const guestRole = "trilock-guest"

func init() {
	if len(os.Args) == 2 && os.Args[1] == guestRole && os.Getpid() == 1 {
		if err := beInit(); err != nil {
			fmt.Fprintln(os.Stderr, "trilock guest:", err)
			_ = unix.IoctlSetInt(2, unix.TCSBRK, 1) // waits until the console has sent it
		}
		os.Exit(1) // which stops the kernel, and so QEMU
	}
}

func beInit() error {
	port, err := openPort()
	if err != nil {
		return err
	}
	session := relay.Multiplex(yamux.Client, port)
	ready, err := session.Open()
	if err != nil {
		return err
	}
	var orders setup
	if err := gob.NewDecoder(ready).Decode(&orders); err != nil {
		return err
	}
	if err := errors.Join(openCgroup(orders.Processes), enterShare(orders), inside.Loopback()); err != nil {
		return err
	}
	listeners, err := relay.Listen(orders.Ports)
	if err != nil {
		return err
	}
	if err := serve(session, listeners); err != nil {
		return err
	}
	unix.Sync()
	_ = ready.Close()
	<-session.CloseChan()
	return nil
}

func serve(session *yamux.Session, listeners []net.Listener) error {
	var files [3]*os.File
	var outputs sync.WaitGroup
	for i := range files {
		stream, err := session.Accept()
		if err != nil {
			return err
		}
		reader, writer, err := os.Pipe()
		if err != nil {
			return err
		}
		_ = reader.Chmod(0o666) // the command, as another user, may open /dev/stdout
		if i == 0 {
			files[i] = reader
			go func() { _, _ = io.Copy(writer, stream); _ = writer.Close() }()
			continue
		}
		files[i] = writer
		outputs.Go(func() { _, _ = io.Copy(stream, reader); _ = stream.Close() })
		go func() { _, _ = io.Copy(io.Discard, stream); _ = reader.Close() }()
	}
	control, err := session.Accept()
	if err != nil {
		return err
	}
	go relay.Inside(session, listeners)
	inside.Serve(control, files)
	_, _ = files[1].Close(), files[2].Close()
	outputs.Wait()
	return nil
}

// openPort loads the modules, whose names sort in the order that they need, and opens the channel.
func openPort() (*os.File, error) {
	modules, _ := filepath.Glob("/" + modulesDir + "/*")
	for _, module := range modules {
		image, err := os.ReadFile(module)
		if err == nil {
			err = unix.InitModule(image, "")
		}
		if err != nil {
			return nil, fmt.Errorf("loading %s: %w", module, err)
		}
	}
	if err := mount("devtmpfs", "/dev", "devtmpfs", 0, ""); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if ports, _ := filepath.Glob("/dev/vport*p1"); len(ports) > 0 {
			return os.OpenFile(ports[0], os.O_RDWR, 0)
		}
	}
	return nil, errors.New("the kernel found no virtio serial port")
}

func openCgroup(processes int) error {
	if err := mount("cgroup2", "/cgroup", "cgroup2", 0, ""); err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile("/cgroup/cgroup.subtree_control", []byte("+pids"), 0), os.Mkdir("/cgroup/command", 0o755),
		os.WriteFile("/cgroup/command/pids.max", []byte(strconv.Itoa(processes)), 0)); err != nil {
		return err
	}
	fd, err := unix.Open("/cgroup/command", unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return unix.Dup3(fd, inside.GuestCgroup, unix.O_CLOEXEC)
}

// enterShare makes the host's sandbox the root, with the guest's own kernel folders and disk in it.
func enterShare(orders setup) error {
	const safe = unix.MS_NOSUID | unix.MS_NODEV
	err := errors.Join(
		mount("share", "/share", "9p", safe, "trans=virtio,version=9p2000.L,msize=512000,cache=mmap"),
		mount("/share", "/root", "", unix.MS_BIND, ""),
		mount("proc", "/root/proc", "proc", safe|unix.MS_RDONLY, ""),
		mount("tmpfs", "/root/dev", "tmpfs", unix.MS_NOSUID, "mode=755"),
		mount("devpts", "/root/dev/pts", "devpts", unix.MS_NOSUID, "ptmxmode=0666"),
		mount("tmpfs", "/root/dev/shm", "tmpfs", safe, ""),
		os.Symlink("pts/ptmx", "/root/dev/ptmx"), inside.LinkStreams("/root/dev"))
	// Not the disk, the console or the channel, which the command would own if it is user 0.
	for _, device := range inside.HarmlessDevices {
		err = errors.Join(err, os.WriteFile("/root"+device, nil, 0), unix.Mount(device, "/root"+device, "", unix.MS_BIND, ""))
	}
	if orders.Disk {
		err = errors.Join(err, mount("/dev/vda", "/root/tmp", "ext4", safe, ""),
			os.Remove("/root/tmp/lost+found"), unix.Chmod("/root/tmp", 0o1777))
		for _, carried := range orders.UnderTmp {
			err = errors.Join(err, carry(carried))
		}
	}
	if err != nil {
		return err
	}
	return unix.Chroot("/root")
}

func carry(m inside.Mount) error {
	target := "/root" + m.Target
	err := os.MkdirAll(filepath.Dir(target), 0o755)
	switch {
	case m.Access == inside.Link:
		return errors.Join(err, os.Symlink(m.Source, target))
	case m.IsDir:
		err = errors.Join(err, os.Mkdir(target, 0o755))
	default:
		err = errors.Join(err, os.WriteFile(target, nil, 0o644))
	}
	return errors.Join(err, unix.Mount("/share"+m.Target, target, "", unix.MS_BIND, ""))
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := errors.Join(os.MkdirAll(target, 0o755), unix.Mount(source, target, kind, flags, options)); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}
