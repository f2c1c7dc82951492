package operation

import (
	"maps"
	"slices"
	"strings"
)

// A Verb names a kind of operation. Segments after the second refine it.
type Verb string

// Plain verbs are the ones that roles hold.
const (
	FileRead        Verb = "file:read"
	FileWrite       Verb = "file:write"
	FileDelete      Verb = "file:delete"
	APIGet          Verb = "api:get"
	APIPost         Verb = "api:post"
	APIPut          Verb = "api:put"
	APIDelete       Verb = "api:delete"
	ShellExecute    Verb = "shell:execute"
	CodeRun         Verb = "code:run"
	MemoryRead      Verb = "memory:read"
	MemoryWrite     Verb = "memory:write"
	GitCommit       Verb = "git:commit"
	GitPush         Verb = "git:push"
	DatabaseRead    Verb = "database:read"
	DatabaseWrite   Verb = "database:write"
	NetworkOutbound Verb = "network:outbound"
)

// Dangerous verbs are the built-in protections: each asks a person, even under a role that holds its plain verb.
const (
	ReadSecret       Verb = "file:read:secret"
	WriteSecret      Verb = "file:write:secret"
	WriteRunsLater   Verb = "file:write:runs-later"
	WriteSystem      Verb = "file:write:system"
	WriteUnknown     Verb = "file:write:unknown"
	WriteMarker      Verb = "file:write:redacted"
	WorldWritable    Verb = "file:write:world-writable"
	DeleteProduction Verb = "file:delete:production"
	Sudo             Verb = "shell:execute:sudo"
	RecursiveDelete  Verb = "shell:execute:rm"
	RunDownload      Verb = "shell:execute:download"
	RunUnknown       Verb = "shell:execute:unknown"
	RunIndirect      Verb = "shell:execute:indirect"
	RunInteractive   Verb = "shell:execute:interactive"
	RunUnparsed      Verb = "shell:execute:unparsed"
	Destroy          Verb = "shell:execute:destroy"
	ChangeProduction Verb = "shell:execute:production"
	ForcePush        Verb = "git:push:force"
	DiscardWork      Verb = "git:discard"
	UnknownHost      Verb = "network:outbound:unknown"
	SendSecret       Verb = "network:outbound:secret"
	Drop             Verb = "database:drop"
	Truncate         Verb = "database:truncate"
	DeleteAll        Verb = "database:delete:all"
	DatabaseHost     Verb = "database:host"
	DatabaseUnparsed Verb = "database:unparsed"
	MentionGuard     Verb = "guard:mention"
)

// TouchGuard reads or changes the guard itself. It is always denied.
const TouchGuard Verb = "guard:touch"

// Plain lists the verbs that a role can hold.
var Plain = []Verb{
	FileRead, FileWrite, FileDelete, APIGet, APIPost, APIPut, APIDelete, ShellExecute, CodeRun,
	MemoryRead, MemoryWrite, GitCommit, GitPush, DatabaseRead, DatabaseWrite, NetworkOutbound,
}

// A Danger says which permission a dangerous verb needs, and what is at stake.
type Danger struct {
	Needs Verb
	// Why completes the sentence "The call …".
	Why string
}

var dangers = map[Verb]Danger{
	ReadSecret:       {FileRead, "reads a file that holds secrets"},
	WriteSecret:      {FileWrite, "changes a file that holds secrets"},
	WriteRunsLater:   {FileWrite, "changes a file that runs later"},
	WriteSystem:      {FileWrite, "writes to a system folder"},
	WriteUnknown:     {FileWrite, "changes a file that can't be known beforehand"},
	WriteMarker:      {FileWrite, "would write a redaction marker over the real value"},
	WorldWritable:    {FileWrite, "lets every user change a file"},
	DeleteProduction: {FileDelete, "deletes production files"},
	Sudo:             {ShellExecute, "runs a command as another user"},
	RecursiveDelete:  {ShellExecute, "deletes a whole tree or list of files"},
	RunDownload:      {ShellExecute, "runs code that it downloads"},
	RunUnknown:       {ShellExecute, "runs a program or script that can't be known beforehand"},
	RunIndirect:      {ShellExecute, "sets a variable or option that runs code"},
	RunInteractive:   {ShellExecute, "starts a shell or agent whose later commands can't be checked"},
	RunUnparsed:      {ShellExecute, "has a command that can't be parsed"},
	Destroy:          {ShellExecute, "destroys, stops or publishes something in a way that is hard to undo"},
	ChangeProduction: {ShellExecute, "changes something in production"},
	ForcePush:        {GitPush, "overwrites or deletes history on a remote"},
	DiscardWork:      {GitCommit, "discards work that git can't bring back"},
	UnknownHost:      {NetworkOutbound, "connects to a host that the policy doesn't list"},
	SendSecret:       {NetworkOutbound, "sends a secret outward"},
	Drop:             {DatabaseWrite, "drops a database object"},
	Truncate:         {DatabaseWrite, "empties a table"},
	DeleteAll:        {DatabaseWrite, "deletes or updates every row"},
	DatabaseHost:     {DatabaseWrite, "reaches the database server's files, programs, accounts or settings"},
	DatabaseUnparsed: {DatabaseWrite, "has SQL that can't be parsed"},
	MentionGuard:     {ShellExecute, "has inline code that names the guard or its files"},
}

// DangerOf reports whether v is a built-in protection.
func DangerOf(v Verb) (Danger, bool) {
	danger, ok := dangers[v]
	return danger, ok
}

// Dangerous lists the built-in protections in order of name.
func Dangerous() []Verb { return slices.Sorted(maps.Keys(dangers)) }

// OnlyReads reports whether v leaves everything as it was.
func (v Verb) OnlyReads() bool {
	return v == FileRead || v == ReadSecret || v == APIGet || v == MemoryRead || v == DatabaseRead ||
		strings.HasSuffix(string(v), ":read") && v.IsCustom()
}

// In reports whether v's first segment is area, such as "file".
func (v Verb) In(area string) bool {
	first, _, _ := strings.Cut(string(v), ":")
	return first == area
}

// IsCustom reports a verb that an application has made up, such as refund:create. Its first segment is no built-in one.
func (v Verb) IsCustom() bool {
	area, _, refined := strings.Cut(string(v), ":")
	switch area {
	case "file", "api", "shell", "code", "memory", "git", "database", "network", "guard":
		return false
	}
	return refined
}
