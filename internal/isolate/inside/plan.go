// Package inside is the supervisor: this program, started again to build a sandbox, run one command
// in it, reap its processes, and kill them when the guard goes away.
//
// It starts from an init function. Go initialises a package as soon as its imports are done, so
// keeping those few (not even os/exec or path/filepath) spares each command most of a large program's start-up.
package inside

// Name is the argv[0] that makes the program a supervisor.
const Name = "trilock-supervisor"

// The kinds of socket that cross a [Jail.Handoff].
const (
	Listening byte = iota
	Unconnected
)

// ProxyPort is where a sandbox finds the egress proxy on its own loopback interface.
const ProxyPort = 31280

// A Plan is the first message to a supervisor. Each later one is a signal number for the command,
// and the end of the stream is the order to kill it.
type Plan struct {
	Args, Env []string
	Dir       string
	// Terminal makes standard input the command's controlling terminal.
	Terminal bool
	// Keep lists descriptors that become the command's 3, 4 and so on.
	Keep []int
	// Cleanup is a command, with its full path, to run if the main one had to be killed.
	Cleanup []string
	// Watch, if set, is a folder whose changes are reported. OnChanges stays with the guard, and is given them.
	Watch     string
	OnChanges func([]string)
	// Jail, if set, is built before the command starts.
	Jail *Jail
	// Door, unless zero, makes this the plan of a session, which has no command of its own. It is a socket
	// on which each command arrives as open files: its control socket, its three streams and those to keep.
	Door int
	// Guest is set where the supervisor is root in a virtual machine.
	Guest *Guest
}

// Guest says who the command becomes, without capabilities.
type Guest struct{ UID, GID uint32 }

// GuestCgroup is the descriptor of the command's cgroup in a virtual machine.
const GuestCgroup = 100

// A Jail is what the supervisor makes of its new namespaces.
type Jail struct {
	// Mounts has parents before their children.
	Mounts []Mount
	// Devices are host devices to offer besides the harmless ones, by their name in the jail.
	Devices map[string]string
	// Handoff, unless zero, is a socket over which the guard gets sockets of the jail's network: one
	// that listens on each of Ports, and an unconnected one for each address family that it sends.
	Handoff int
	Ports   []int
	// Cgroups are open "tasks" files of version 1 cgroups to join.
	Cgroups []int
	// Rlimits maps a resource to its limit.
	Rlimits map[int]uint64
}

// Access says what a mount lets the command do.
type Access int

// The zero Access shows nothing.
const (
	Hidden   Access = iota // an empty, read-only file or folder
	Sealed                 // the same, but nobody may open it
	Frame                  // a read-only folder that holds only other mounts
	Link                   // a symbolic link to the source
	Redirect               // the same, laid over a file that is there
	ReadOnly               // the source, which can't be changed
	Writable               // the source itself
	Scratch                // the source, with changes kept in memory
	Temp                   // an empty folder in memory
)

// A Mount is one entry of a sandbox's file system.
type Mount struct {
	Access Access
	// Source is a host path without symbolic links.
	Source string
	Target string
	IsDir  bool
	// Size limits a Temp or Scratch mount, in bytes.
	Size int64
	// Under, if set, is a host folder whose files a Scratch mount shows where Source has none.
	Under string
	// Shared marks, inside the supervisor, a Temp mount that all commands of a session have.
	Shared bool
	// OrReadOnly accepts a read-only mount where a Scratch one can't be made.
	OrReadOnly bool
}

// A Report is a supervisor's only message.
type Report struct {
	// Status is as a shell gives it: 128 plus the signal for a killed command, 127 for a missing one.
	Status int
	// Changes has phrases such as "removed notes.md".
	Changes []string
	// Failure says why the sandbox couldn't be built.
	Failure string
}
