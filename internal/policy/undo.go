package policy

import "errors"

// Undo is the policy's undo section. The default preset gives the values.
type Undo struct {
	Enabled   bool     `yaml:"enabled" doc:"Save what a call may change, in hooks, the MCP proxy and trilock run."`
	KeepDays  int      `yaml:"keep_days" doc:"How many days a call can be taken back."`
	MaxSizeMB int      `yaml:"max_size_mb" doc:"The most that is kept for each project, in MiB. The oldest calls go first."`
	LeaveOut  []string `yaml:"leave_out" doc:"Names of folders that a build makes again, which checkpoints leave out. A name with no . or _ must also be in a .gitignore."`
}

// Validate reports a limit under which nothing could be saved.
func (u Undo) Validate() error {
	switch {
	case u.KeepDays < 1 || u.KeepDays > 36500:
		return errors.New("keep_days must be from 1 to 36500; to save nothing, write enabled: false")
	case u.MaxSizeMB < 1 || u.MaxSizeMB > 1<<30:
		return errors.New("max_size_mb is in MiB, and must be from 1 to 1073741824; to save nothing, write enabled: false")
	}
	return nil
}
