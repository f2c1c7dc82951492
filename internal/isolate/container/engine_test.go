//go:build unix

package container

import (
	"errors"
	"os"
	"testing"
)

func TestPodmanIsKnownBehindADockerCommand(t *testing.T) {
	dir := t.TempDir()
	err := errors.Join(
		os.WriteFile(dir+"/podman", nil, 0o755), os.Symlink("podman", dir+"/linked"),
		os.WriteFile(dir+"/wrapped", []byte("#!/bin/sh\necho podman version 5.8.0"), 0o755),
		os.WriteFile(dir+"/docker", []byte("#!/bin/sh\necho Docker version 20.10.24"), 0o755))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"podman": true, "linked": true, "wrapped": true, "docker": false} {
		if found, err := findEngine(t.Context(), dir+"/"+name, nil); err != nil || found.isPodman != want {
			t.Errorf("%s: %+v, %v", name, found, err)
		}
	}
}
