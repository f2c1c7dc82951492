package testenv

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// PowerShellProgram returns the path of the real pwsh, or skips the test.
func PowerShellProgram(t testing.TB) string {
	t.Helper()
	program := os.Getenv("TRILOCK_TEST_PWSH")
	if program == "" || testing.Short() {
		t.Skip("needs TRILOCK_TEST_PWSH, which CI sets where micromamba can install pwsh, and no -short")
	}
	return program
}

// PowerShell runs a script in the real pwsh, in dir and with a scratch home folder, and returns its output.
func PowerShell(t testing.TB, dir, script, input string) []byte {
	t.Helper()
	var complaints strings.Builder
	command := exec.Command(PowerShellProgram(t), "-NoProfile", "-NonInteractive", "-Command", script)
	command.Dir, command.Stdin, command.Stderr = dir, strings.NewReader(input), &complaints
	command.Env = []string{
		"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin", "LANG=C.UTF-8", "POWERSHELL_TELEMETRY_OPTOUT=1",
		"POWERSHELL_UPDATECHECK=Off", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
	}
	output, err := command.Output()
	if err != nil || complaints.Len() > 0 {
		t.Fatalf("pwsh: %v\n%s", err, complaints.String())
	}
	return output
}
