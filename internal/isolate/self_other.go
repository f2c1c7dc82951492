//go:build !linux

package isolate

import "errors"

// Self needs Linux.
func Self() (files map[string]string, command []string, err error) {
	return nil, nil, errors.New("the process sandbox needs Linux")
}
