package settings

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func load(t testing.TB, text string) (*File, error) {
	path := filepath.Join(t.TempDir(), "settings.json")
	must(t, os.WriteFile(path, []byte(text), 0o640))
	return Load(path)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var samples = []string{
	"{}\n",
	`{"z":1,"a":[1,2]}`,
	"{\n    \"z\": 1e3, // 主题\n    \"a\": \"<\\u00e9>\" // last\n}\n",
	"\ufeff{\r\n\t\"z\": 1,\r\n\t/* block */\r\n\t\"a\": {},\r\n}\r\n",
	"// top\n{\n  // nothing yet\n}\n",
}

func TestAnEditAndItsUndoLeaveEveryByte(t *testing.T) {
	for _, text := range samples {
		f, err := load(t, text)
		must(t, err)
		must(t, f.Set(map[string]string{"run": "a && b"}, "hooks", "a.b/c", End))
		must(t, f.Edited().Save())
		f, err = Load(f.Path)
		must(t, err)
		if got := f.Get("hooks", "a.b/c", "0", "run").Str; got != "a && b" {
			t.Errorf("read back %q from\n%s", got, f.Bytes())
		}
		if saved := string(f.Bytes()); strings.Contains(text, "\r") && strings.Count(saved, "\n") != strings.Count(saved, "\r\n") {
			t.Errorf("mixed line ends in %q", saved)
		}
		if f.Delete("hooks"); string(f.Bytes()) != text {
			t.Errorf("got %q, want %q", f.Bytes(), text)
		}
	}
}

func TestLayoutFollowsTheFile(t *testing.T) {
	f, err := load(t, "{\n    \"a\": 1, // one\n    \"b\": 2 // two\n}\n")
	must(t, err)
	if must(t, f.Set(2, "b")); f.Edited().Changed() {
		t.Error("setting the same value is a change")
	}
	must(t, f.Set("x", "c", End))
	must(t, f.Set(3, "a"))
	f.Delete("b")
	if want := "{\n    \"a\": 3, // one\n // two\n    \"c\": [\n        \"x\"\n    ]\n}\n"; string(f.Bytes()) != want {
		t.Errorf("got %q, want %q", f.Bytes(), want)
	}
	if !strings.Contains(f.Edited().Diff(), "+    \"c\": [") {
		t.Errorf("diff: %s", f.Edited().Diff())
	}
	if err := f.Set(1, "a", End); err == nil || !strings.Contains(err.Error(), "a is not a list") {
		t.Errorf("appending to a number: %v", err)
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": }": "line 2", "[]": "not a JSON object", `{"a":1,"a":2}`: "duplicate",
		"\xff\xfe{\x00}\x00": "UTF-8", strings.Repeat("[", 1<<20): "nest deeper",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

func TestSaveKeepsLinkAndModeAndOthersWrites(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links and modes")
	}
	target, err := load(t, "{}")
	must(t, err)
	link := filepath.Join(t.TempDir(), "link.json")
	must(t, os.Symlink(target.Path, link))
	f, err := Load(link)
	must(t, err)
	must(t, f.Set(true, "a"))
	must(t, f.Edited().Save())
	info, err := os.Stat(target.Path)
	must(t, err)
	if _, err := os.Readlink(link); err != nil || info.Mode().Perm() != 0o640 || info.Size() == 2 {
		t.Errorf("link: %v, target: %v of %d bytes", err, info.Mode(), info.Size())
	}
	must(t, target.Set(true, "b"))
	if err := target.Edited().Save(); err == nil {
		t.Error("a stale copy overwrote the file")
	}
}

func FuzzEditsKeepTheFileValid(f *testing.F) {
	for _, text := range samples {
		f.Add(text, "z")
	}
	f.Fuzz(func(t *testing.T, text, key string) {
		file := &File{original: []byte(text), newline: "\n", indent: "  "}
		if file.parse() != nil || file.Set(7, "new", End) != nil || key == "new" {
			return
		}
		file.Delete(key)
		again := &File{original: file.Bytes()}
		if err := again.parse(); err != nil || !strings.HasSuffix(again.Get("new").Raw, "7]") || again.Get(key).Exists() {
			t.Fatalf("%q became %q: %v", text, file.Bytes(), err)
		}
	})
}
