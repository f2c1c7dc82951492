//go:build unix

package hosts

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAHostsProgramNeverComesFromTheProject(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	project := home + "/project"
	for file, script := range map[string]string{
		home + "/bin/codex": "helper", home + "/bin/helper": "echo installed",
		project + "/bin/codex": "echo planted", project + "/bin/helper": "echo planted",
		project + "/.git/HEAD": "", project + "/src/file": "",
	} {
		err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte("#!/bin/sh\n"+script), 0o700))
		if err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("HOME", home)
	for folder, first := range map[string]string{project: project, project + "/src": project, home: home} {
		t.Chdir(folder)
		t.Setenv("PATH", first+"/bin:"+home+"/bin")
		command, err := hostCommand(t.Context(), "codex")
		if err != nil {
			t.Fatal(err)
		}
		if output, err := command.Output(); string(output) != "installed\n" {
			t.Errorf("from %s it printed %q: %v", folder, output, err)
		}
	}
}
