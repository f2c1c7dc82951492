package programs

import "github.com/trilock-project/trilock/internal/analyze/shell/value"

func powerShell(c *Call) { c.Shell.PowerShell(c) }

// FollowScript has another language's interpreter follow a script on the disk, as far as a shell script is followed.
// args start with its name.
func (r Runner) FollowScript(args []value.Value, run func(text value.Value)) { r.shellFile(args, run) }
