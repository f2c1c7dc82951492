package engine_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/engine"
)

func TestValuesOfSecretFilesAreHiddenInResults(t *testing.T) {
	const salt = "q7Zk2" + "mW9xLp4Rt8vB"
	workspace, folder := t.TempDir(), t.TempDir()
	guard := newGuard(t, policyText, engine.Options{Workspace: workspace, Store: filepath.Join(folder, "store.db")})
	shown := func(g *engine.Guard) string {
		inspection, err := g.Inspect(t.Context(), engine.Result{Call: call("inbox", `{}`), Parts: engine.Text(salt + " on 3000")})
		if err != nil {
			t.Fatal(err)
		}
		return inspection.Parts[0].Text
	}
	if got := shown(guard.Transcript()); !strings.Contains(got, salt) {
		t.Fatalf("hidden before it was a secret: %s", got)
	}
	for name, text := range map[string]string{".env": "PORT=3000\nSIGNING_SALT=" + salt + "\n", "sign.py": "use('" + salt + "')"} {
		if err := os.WriteFile(filepath.Join(workspace, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, g := range []*engine.Guard{guard, guard.Transcript()} {
		if got := shown(g); got != "[REDACTED:secret] on 3000" {
			t.Errorf("got %s", got)
		}
	}
	decision := guard.Check(t.Context(), engine.Call{
		Tool: "edit", Infer: true, Arguments: []byte(`{"file_path": "` + filepath.ToSlash(workspace) + `/sign.py", "content": "use('[REDACTED:secret]')"}`),
	})
	if !strings.Contains(decision.Rule+decision.Reason, "marker") {
		t.Errorf("the marker may replace the value: %+v", decision)
	}
	stored, _ := filepath.Glob(filepath.Join(folder, "*"))
	for _, file := range stored {
		if content, _ := os.ReadFile(file); strings.Contains(string(content), salt) {
			t.Errorf("%s holds the value", file)
		}
	}
}
