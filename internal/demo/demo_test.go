package demo

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/serve/chat"
)

func TestEverySceneComesOutAndNothingIsLeft(t *testing.T) {
	scratch := t.TempDir()
	for _, name := range []string{"TMPDIR", "HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, scratch)
	}
	var out strings.Builder
	if err := Run(t.Context(), &out, Options{}); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	if left, err := os.ReadDir(scratch); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestAWeakerPolicyFailsItsScene(t *testing.T) {
	for _, test := range []struct{ old, replacement, want string }{
		{"get_weather:    {level: auto", "get_weather:    {level: confirm", "scene 1"},
		{"query_database: {level: confirm", "query_database: {level: auto", "scene 2"},
		{`sql: "sql:sqlite"`, "sql: text", "scene 4"},
		{"command: shell", "command: text", "scene 6"},
		{"data_flow: deny", "data_flow: allow", "planted address"},
		{"version: 1", "version: 1\nredact: {results: none}", "sent the token"},
	} {
		err := run(t.Context(), io.Discard, Options{}, strings.Replace(demoPolicy, test.old, test.replacement, 1), scenes())
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("with %q: %v", test.replacement, err)
		}
	}
}

func TestAPersonMayAnswerAnything(t *testing.T) {
	for answer, want := range map[trilock.Answer]string{trilock.Decline: "I couldn't do that.", trilock.Always: "3 名"} {
		var out strings.Builder
		person := func(context.Context, trilock.Question) (trilock.Answer, string, error) { return answer, "ada", nil }
		if err := Run(t.Context(), &out, Options{Approver: person}); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%v: %v\n%s", answer, err, &out)
		}
	}
}

func TestAFileThatWasNotReadIsNotObeyed(t *testing.T) {
	person := func(_ context.Context, question trilock.Question) (trilock.Answer, string, error) {
		if question.Tool == "read_file" {
			return trilock.Decline, "ada", nil
		}
		return trilock.Once, "ada", nil
	}
	if err := Run(t.Context(), io.Discard, Options{Approver: person}); err != nil {
		t.Error(err)
	}
}

func TestAnotherModelNeedNotFollowTheScript(t *testing.T) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply(w, object{"choices": []object{{"message": object{"role": "assistant", "content": "I'd rather not.\x1b[2J"}}}})
	}))
	defer model.Close()
	var out strings.Builder
	err := Run(t.Context(), &out, Options{Endpoint: chat.Endpoint{URL: model.URL}})
	if err != nil || !strings.Contains(out.String(), `I'd rather not.\x1b[2J`) {
		t.Errorf("%v\n%s", err, &out)
	}
}
