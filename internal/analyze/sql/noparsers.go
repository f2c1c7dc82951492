//go:build trilock_nosql

package sql

import "errors"

// In this build all SQL counts as unparsed.
func parserOf(Dialect) func(*analysis, string) (statements int, err error) {
	return func(*analysis, string) (int, error) { return 0, errors.ErrUnsupported }
}

func readerFor(*prover) reader { return nil }
