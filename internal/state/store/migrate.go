package store

import (
	"embed"
	"fmt"
)

// Version is the number of the newest migration.
const Version = 2

//go:embed migrations/*.sql
var migrations embed.FS

// pending returns the scripts that bring a schema of some version up to date.
func pending(version int64) (scripts []string, err error) {
	if version > Version {
		return nil, fmt.Errorf("its schema is version %d, and this trilock knows only up to %d: upgrade trilock", version, Version)
	}
	for version < Version {
		version++
		script, err := migrations.ReadFile(fmt.Sprintf("migrations/%03d.sql", version))
		if err != nil {
			return nil, err
		}
		scripts = append(scripts, string(script))
	}
	return scripts, nil
}
