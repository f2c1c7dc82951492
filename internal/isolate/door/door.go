// Package door hands a command to the process that keeps its agent's session.
//
// That happens in an init function. Go initialises a package as soon as its imports are done, so
// keeping those few spares each command most of a large program's start-up.
package door

// Flag must come first after `run`, with a socket's path.
const Flag = "--in-session"

// A request is its length in four bytes, which carry the three streams, and then the client's folder
// and arguments, each ended by a zero byte. Each later byte is a signal's number. The answer is one
// byte, the exit status. A request with no words ends the session.
const (
	LengthSize = 4
	// MaxRequest is above what Linux allows a command line.
	MaxRequest = 8 << 20
)
