package sandbox

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

const mayRunCode = "roles: {developer: {permissions: [code:run]}}"

func (r *rig) runCode(script string, code Code) Output {
	r.Helper()
	code.Args = []string{"sh", "-c", script}
	output, err := RunCode(r.Context(), r.guard, code)
	r.must(err)
	return output
}

func TestCodeHasItsOwnFilesAndNoneOfTheMachines(t *testing.T) {
	each(t, allTiers, func(r *rig) {
		port := freePort(r)
		r.write(map[string]string{"notes": canary})
		r.use(mayRunCode, fmt.Sprintf("timeout: 3m, env: [DEPLOY_TOKEN], network: open, reach: [%d]", port))
		given := map[string][]byte{"kept": []byte("same"), "数据/in put": {0, 255}, "changed": nil}
		output := r.runCode(`cat; cp 数据/* copy; echo new >changed; ln -s /etc/passwd link; echo oops >&2
			{ env; cat `+r.top+`/*/notes /etc/passwd; } >seen 2>/dev/null; ls -d `+r.top+` 2>/dev/null; exit 3`,
			Code{Files: given, Stdin: []byte("typed")})
		seen := string(output.Files["seen"])
		delete(output.Files, "seen")
		want := map[string][]byte{"copy": {0, 255}, "changed": []byte("new\n")}
		if output.Status != 3 || string(output.Stdout) != "typed" || string(output.Stderr) != "oops\n" || output.Tier == Host ||
			!maps.EqualFunc(output.Files, want, bytes.Equal) || !strings.Contains(output.Report(), `Left out: ["link"]`) {
			r.Errorf("%+v\n%s%s", output, output.Stdout, output.Stderr)
		}
		if strings.Contains(seen, canary) || strings.Contains(seen, "root:") || strings.Contains(seen, "PROXY=h") || !strings.Contains(seen, "PATH=") {
			r.Error(seen)
		}
	})
}

func TestCodeIsHeldToItsLimits(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	r.use(mayRunCode, "max_output_kb: 1, tmp_mb: 1")
	output := r.runCode("seq 1000; echo early >made; sleep 100", Code{Timeout: 3 * time.Second})
	if !output.TimedOut || output.Status != StatusTimedOut || !output.Truncated || len(output.Stdout) != 1024 || len(output.Files) != 1 {
		t.Errorf("%+v", output)
	}
	if output = r.runCode("head -c 2000000 /dev/zero >big", Code{}); output.Status == 0 {
		t.Errorf("a file outgrew /tmp: %+v", output.Result)
	}
	for _, code := range []Code{
		{}, {Args: []string{"true"}, Timeout: time.Hour},
		{Args: []string{"true"}, Files: map[string][]byte{"../a": nil}},
		{Args: []string{"true"}, Files: map[string][]byte{"": nil}},
		{Args: []string{"true"}, Files: map[string][]byte{"a": nil, "a/b": nil}},
	} {
		if _, err := RunCode(t.Context(), r.guard, code); !errors.Is(err, ErrBadCode) {
			t.Errorf("%+v: %v", code, err)
		}
	}
}

func TestCodeNeedsItsPermission(t *testing.T) {
	t.Parallel()
	r := newRig(t, Process)
	for sections, want := range map[string]string{
		"":            "deny",
		"role: admin": "deny",
		`tools: {"*": {level: auto, does: [api:get]}}`: "deny",
		"roles: {developer: {ask: [code:run]}}":        "ask",
		mayRunCode + "\nunlisted_tools: deny":          "deny",
	} {
		r.use(sections, "")
		if output := r.runCode("echo ran", Code{}); string(output.Decision.Verdict) != want || len(output.Stdout) > 0 {
			t.Errorf("%s: %+v", sections, output)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	var forged bytes.Buffer
	archive := tar.NewWriter(&forged)
	for _, name := range []string{"stdout", "work/a", "work/../b", "work//c", `work/..\d`, "work/C:e", "/f"} {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: 9})
		_, _ = archive.Write([]byte("123456789"))
	}
	f.Add(forged.Bytes())
	f.Fuzz(func(t *testing.T, packed []byte) {
		back := unpack(bytes.NewReader(packed), nil, 4)
		for name := range back.files {
			if parts := strings.Split(name, "/"); slices.Contains(parts, "..") || slices.Contains(parts, "") || strings.Contains(name, `\`) {
				t.Errorf("the name %q came out", name)
			}
		}
		if len(back.stdout) > 4 {
			t.Errorf("%q is past the limit", back.stdout)
		}
	})
}
