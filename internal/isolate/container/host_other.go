//go:build !linux

package container

import (
	"errors"
	"fmt"
	"os"

	"github.com/trilock-project/trilock/internal/isolate"
)

func runsFolder(preferred string) string { return preferred }

func unmount(string) {}

// chooseUser needs no match with the files' owner: the engine's virtual machine maps that.
func (*run) chooseUser(*isolate.Spec) (user string, notes []string) {
	if os.Geteuid() <= 0 {
		return "65534:65534", nil
	}
	return fmt.Sprintf("%d:%d", os.Geteuid(), os.Getegid()), nil
}

func (*run) addRelay(*isolate.Spec) (stop func(), err error) {
	return nil, errors.New("a container has a network only on a Linux host: use --network none, and no ports")
}
