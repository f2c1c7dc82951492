package secretfiles

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/trilock-project/trilock/internal/content/redact"
)

const salt, other = "q7Zk2" + "mW9xLp4Rt8vB", "Hn5cV" + "8bTq2Xw7Ks3j"

func write(t *testing.T, workspace, name, text string) {
	t.Helper()
	path := filepath.Join(workspace, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func hides(v *Values, value string) bool {
	known, _ := v.Current()
	return new(redact.Redactor).With(known).Find("got "+value, redact.Secrets) != nil
}

func TestWhichFilesAreRead(t *testing.T) {
	for name, want := range map[string]bool{
		".env": true, ".env.production": true, "apps/web/.env.local": true, "deploy/prod.env": true, ".aws/credentials": true,
		".env.example": false, "notes.txt": false, "node_modules/a/.env": false,
	} {
		workspace := t.TempDir()
		write(t, workspace, name, "SIGNING_SALT="+salt+"\n")
		if hides(In(workspace), salt) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
	if hides(In(""), salt) {
		t.Error("a value without a workspace")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("A=" + salt + "\r\n")
	for _, text := range []string{"\ufeffA=" + salt, "\r\nA = " + salt + " \r\n", "# caf\xe9\nA=" + salt, "B=1\rA=" + salt + "\r", wide} {
		workspace := t.TempDir()
		write(t, workspace, ".env", text)
		if !hides(In(workspace), salt) {
			t.Errorf("not hidden: %q", text)
		}
	}
}

func TestEditsAreFollowed(t *testing.T) {
	workspace := t.TempDir()
	values := In(workspace)
	_, first := values.Current()
	write(t, workspace, ".env", "A="+salt)
	if !hides(values, salt) {
		t.Error("a new file was missed")
	}
	write(t, workspace, ".env", "A="+other)
	if !hides(values, other) {
		t.Error("an edit that keeps the size was missed")
	}
	_, second := values.Current()
	if _, third := values.Current(); first == second || second != third {
		t.Errorf("versions %d, %d, %d", first, second, third)
	}
}

// BenchmarkFirstSearch is what a hook pays in a workspace like this repository.
func BenchmarkFirstSearch(b *testing.B) {
	workspace, _ := filepath.Abs("../../..")
	for b.Loop() {
		In(workspace).Current()
	}
}
