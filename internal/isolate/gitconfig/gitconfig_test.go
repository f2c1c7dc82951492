//go:build unix

package gitconfig

import (
	"errors"
	"os"
	"os/exec"
	"testing"
)

func TestSyncFollowsNoLinkThatCameMeanwhile(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git isn't installed")
	}
	project, canary := t.TempDir(), t.TempDir()+"/canary"
	settings := Copy{Real: project + "/.git/config", Dir: t.TempDir()}
	settings.Git = func() (string, error) { // called between reading the file and writing it
		return git, errors.Join(os.Remove(settings.Real), os.Symlink(canary, settings.Real))
	}
	err = errors.Join(os.Mkdir(project+"/.git", 0o700), os.WriteFile(settings.Real, []byte("[core]\n"), 0o600))
	_, synced := settings.Sync()
	copied := settings.Shared() + "/config"
	if err := errors.Join(err, synced, os.Remove(copied), os.WriteFile(copied, []byte("[user]\nname = li\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	_, err = settings.Sync()
	if _, missing := os.Stat(canary); missing == nil || err == nil {
		t.Errorf("the link was followed: %v", err)
	}
}
