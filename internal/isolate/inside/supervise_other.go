//go:build unix && !linux

package inside

import (
	"errors"
	"syscall"
)

func prepare(plan Plan) error {
	if plan.Jail != nil || plan.Guest != nil {
		return errors.New("isolation needs Linux")
	}
	return nil
}

func enterJail(Plan) error { return nil }

func serveSession(Plan) {}

func confine(Plan, *syscall.ProcAttr) error { return nil }

// killDescendants has no way to find a process that left the command's group.
func killDescendants() {}
