// Package install puts the hook in a host's settings, takes it out, and says whether it is in force.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/hosts/settings"
	"github.com/trilock-project/trilock/internal/serve/hook"
)

// A Job installs or removes one host's hook, and tells a person what it did.
type Job struct {
	Host *hook.Host
	// Managed picks the machine's settings over the user's. Root, if set, stands for / in their path.
	Managed bool
	Root    string
	DryRun  bool
	Out     io.Writer
}

// Install tests the hook before it saves it: one that always failed would block all of the agent's work.
func (j Job) Install(ctx context.Context, flags Flags) error {
	file, err := j.load()
	if err != nil {
		return err
	}
	line, err := flags.commandLine(j.Host, j.Managed)
	if err != nil {
		return err
	}
	if err := add(file, j.Host, line, j.Managed); err != nil {
		return err
	}
	if j.DryRun {
		return j.preview(file)
	}
	if err := errors.Join(prove(ctx, j.Host, line), flags.checkStore(j.Managed)); err != nil {
		return fmt.Errorf("nothing was changed, because the hook doesn't work: %w", err)
	}
	if err := j.save(file, "Installed the hook in %s", "The hook is already in %s"); err != nil {
		return err
	}
	j.say("Tested: run as %s runs it, the hook blocks a forbidden call.", j.Host.Title)
	if j.Host == hook.Codex {
		j.enableInCodex(ctx, file.Path)
	}
	if j.Host == hook.Codex && flags.Sandbox {
		j.say("No sandbox can start inside Codex's own, so commands will fail until you turn that off: sandbox_mode = \"danger-full-access\".")
	}
	if j.Root != "" {
		return nil
	}
	if obstacle := obstacleTo(ctx, j.Host, j.Managed); obstacle != nil {
		return fmt.Errorf("the hook is installed but not in force here: %s. %s", obstacle.cause, obstacle.fix)
	}
	j.say("It applies from the next session of %s. To remove it, add --undo to this command.", j.Host.Title)
	if !j.Managed {
		j.say("A repository's own settings can switch a user's hooks off. To rule that out, install it as an administrator with --managed instead.")
	}
	return nil
}

// Undo removes the hook and nothing else.
func (j Job) Undo() error {
	file, err := j.load()
	if err != nil {
		return err
	}
	if remove(file, j.Host); j.DryRun {
		return j.preview(file)
	}
	return j.save(file, "Removed the hook from %s", "There is no hook in %s")
}

func (j Job) load() (*settings.File, error) {
	if j.Root != "" && !j.Managed {
		return nil, errors.New("--root goes with --managed")
	}
	path, err := settingsPath(j.Host, j.Managed)
	if err != nil {
		return nil, err
	}
	if j.Root != "" {
		path = filepath.Join(j.Root, path[len(filepath.VolumeName(path)):])
	}
	file, err := settings.Load(path)
	if err == nil && j.Managed {
		file.Mode = 0o644
	}
	return file, err
}

func settingsPath(host *hook.Host, managed bool) (string, error) {
	if managed {
		return host.ManagedFile(), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(host.UserFolder(home), host.File))
}

func (j Job) preview(file *settings.File) error {
	if !file.Changed() {
		j.say("Nothing would change in %s", file.Path)
		return nil
	}
	j.say("%sNothing was changed.", file.Diff())
	return nil
}

func (j Job) save(file *settings.File, changed, unchanged string) error {
	if !file.Changed() {
		changed = unchanged
	}
	if err := file.Save(); errors.Is(err, fs.ErrPermission) && j.Managed {
		return fmt.Errorf("%w; run this as an administrator", err)
	} else if err != nil {
		return err
	}
	j.say(changed, file.Path)
	return nil
}

func (j Job) say(format string, args ...any) {
	_, _ = fmt.Fprintln(j.Out, terminal.SafeLines(fmt.Sprintf(format, args...)))
}
