package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// MariaDB starts the server that TRILOCK_TEST_MARIADB names, with no databases and no accounts, and returns its socket.
func MariaDB(t testing.TB) string {
	t.Helper()
	program := os.Getenv("TRILOCK_TEST_MARIADB")
	if program == "" {
		Missing(t, "TRILOCK_TEST_MARIADB names no server; see .ci/setup.d/mariadb.sh")
	}
	folder, err := os.MkdirTemp("", "mariadb") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	socket, log := filepath.Join(folder, "socket"), filepath.Join(folder, "log")
	server := exec.Command(program, "--no-defaults", "--skip-networking", "--skip-grant-tables", "--user=root",
		"--datadir="+folder, "--socket="+socket, "--log-error="+log, "--character-set-server=utf8mb4",
		"--innodb-log-file-size=4M", "--innodb-flush-log-at-trx-commit=0")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if conn, err := net.Dial("unix", socket); err == nil {
			_ = conn.Close()
			return socket
		}
	}
	said, _ := os.ReadFile(log)
	t.Fatalf("MariaDB didn't start:\n%s", said)
	return ""
}
