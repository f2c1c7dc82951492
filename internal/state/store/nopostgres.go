//go:build trilock_nopostgres

package store

import (
	"context"
	"errors"
)

// PostgresName knows no URL in this build.
func PostgresName(string) string { return "" }

// OpenPostgres fails in this build.
func OpenPostgres(context.Context, string, func(Tx) error) (DB, error) {
	return nil, errors.New("this program was built with the tag trilock_nopostgres, so its store must be a file")
}
