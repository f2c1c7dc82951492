package programs

import (
	"github.com/trilock-project/trilock/internal/analyze/shell/value"
	"github.com/trilock-project/trilock/internal/operation"
)

type (
	// A role is what a program does with one argument.
	role func(*Call, value.Value)
	// A tail is what a program does with all its remaining operands.
	tail func(*Call, []value.Value)
	// An action is what a program does with its arguments taken together.
	action func(*Call)
)

// A vocabulary gives the words of programs.txt their meaning.
type vocabulary struct {
	roles   map[string]role
	tails   map[string]tail
	actions map[string]action
	verbs   map[string]operation.Verb
}

func newVocabulary() vocabulary {
	return vocabulary{
		roles: map[string]role{
			"text": func(*Call, value.Value) {}, "arg": (*Call).Argument,
			// Files
			"read": read, "flat": readFlat, "whole": readWhole, "list": list, "entry": lookAtEntry, "filter": filter,
			"settings": settingsFile, "write": write, "save": saveInput, "edit": edit, "delete": deleteFile, "tree": (*Call).DeleteTree,
			"mkdir": makeFolder, "chdir": changeFolder, "volume": volume, "dd": ddOperand,
			"filelist": readList, "mode": mode, "mask": umask, "owned": changeTree,
			// Code
			"script": script, "remotescript": remoteScript, "code": code, "awk": awk, "package": installed,
			"foreign": foreignScript, "helper": helper, "flags": runtimeFlags, "shopt": shellOption,
			"variable": readInto, "unset": unset,
			// Hosts and databases
			"host": host, "reroute": reroute, "upload": upload, "sshconfig": sshSetting, "socat": socatAddress,
			"writeout": writeOut, "sql": sqlScript, "database": database, "import": importedTable,
			// Git
			"repository": repository, "worktree": newWorktree, "branch": resetBranch, "gitconfig": gitSetting, "gitkey": gitKey,
			"object": gitObject,
			// Processes
			"program": programName, "process": processName,
		},
		tails: map[string]tail{
			"command": wrap, "line": commandLine, "remote": remoteCommand, "ssh": remoteShell, "env": env,
			"xargs": xargs, "parallel": parallel, "shell": shell, "interpreter": interpreter, "gorun": goRun,
			"launch": launch, "script": packageScript, "workspace": workspaceScript,
		},
		actions: map[string]action{
			"builtin": func(c *Call) { c.Shell.Builtin(c) }, "source": source, "wrapped": wrappedOperands,
			"make": makefile, "just": justRecipes, "named": namedScript, "script": operandScript, "scripts": eachScript,
			"task": taskfileTasks, "windows": windowsProgram, "powershell": func(c *Call) { c.Shell.PowerShell(c) },
			// Output
			"silent": silent, "echo": echo, "printf": printf, "cat": cat, "pass": passInput, "number": printNumber,
			"pwd": pwd, "basename": basename, "dirname": dirname, "which": which, "realpath": realpath,
			"mktemp": mktemp, "date": date, "goenv": goEnv, "environ": printEnvironment, "pids": printProcesses,
			// Files
			"here": lookHere, "writehere": writeHere, "copy": copyFiles, "move": moveFiles, "link": linkFiles,
			"sources": readSources,
			"sync":    syncFiles, "chmod": chmod, "tar": tar, "unpack": unpack, "filelist": readListedInput,
			"find": find, "fd": fd, "search": search, "sed": sed, "names": listNames, "patch": applyPatch,
			// Hosts and databases
			"fetch": fetch, "httpie": httpie, "cloud": cloud, "github": github, "client": sqlClient, "nosql": noSQL,
			"restore": aimStore,
			// Git
			"repo": readRepository, "worktree": writeRepository, "overwrite": overwrite, "checkout": checkout,
			"config": gitConfig, "toplevel": topLevel, "gitfolder": gitFolder, "shows": showsFiles, "stage": stage,
			// Processes
			"kill": kill, "agent": agent,
		},
		verbs: map[string]operation.Verb{
			"commit": operation.GitCommit, "push": operation.GitPush, "query": operation.DatabaseRead,
			"discard": operation.DiscardWork, "destroy": operation.Destroy, "publish": operation.Destroy,
			"recursive": operation.RecursiveDelete, "download": operation.RunDownload, "sudo": operation.Sudo,
			"indirect": operation.RunIndirect, "interactive": operation.RunInteractive,
			"unguarded": operation.RunInteractive, "unknown": operation.RunUnknown, "unparsed": operation.RunUnparsed,
			"later": operation.WriteRunsLater, "secret": operation.ReadSecret, "anyhost": operation.UnknownHost,
			"guard": operation.TouchGuard,
		},
	}
}
