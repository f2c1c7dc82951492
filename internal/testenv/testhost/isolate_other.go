//go:build !linux

package testhost

import "testing"

const insideVariable = "TRILOCK_TEST_ISOLATED"

// Isolated skips the test: it needs Linux's network namespaces.
func Isolated(t *testing.T) bool {
	t.Skip("real CLIs run only in a Linux network namespace")
	return false
}
