package chat

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock"
)

// model reads the file that a message names, fails on "fail", and otherwise says how many messages it got.
func model(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	messages := gjson.GetBytes(body, "messages.#.content").Array()
	last := messages[len(messages)-1].Str
	message := fmt.Sprintf(`{"role":"assistant","content":"%d messages\u001b"}`, len(messages))
	if path, ok := strings.CutPrefix(last, "read "); ok {
		message = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"function":{"name":"read_file","arguments":{"path":%q}}}]}`, path)
	}
	if last == "fail" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = fmt.Fprintf(w, `{"choices":[{"message":%s}]}`, message)
}

func converse(t *testing.T, interactive bool, input string) (out, log string, err error) {
	server := httptest.NewServer(http.HandlerFunc(model))
	defer server.Close()
	policy, err := trilock.ParsePolicy("version: 1")
	if err != nil {
		t.Fatal(err)
	}
	guard, err := trilock.New(policy, trilock.Options{Workspace: t.TempDir(), Store: trilock.InMemory})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = guard.Close() }()
	var answers, notes strings.Builder
	chat := Chat{Endpoint: Endpoint{URL: server.URL}, WeatherURL: server.URL, Out: &answers, Log: &notes, Interactive: interactive}
	err = chat.Run(t.Context(), guard, "", strings.NewReader(input))
	return answers.String(), notes.String(), err
}

func TestLinesAreMessages(t *testing.T) {
	out, log, err := converse(t, false, "\ufeff\r\none\r\n\ntwo\n/new\nthree\n/quit\nfour")
	if want := "2 messages\\x1b\n4 messages\\x1b\n2 messages\\x1b\n"; out != want || log != "" || err != nil {
		t.Errorf("got %q, %q, %v", out, log, err)
	}
	if _, _, err := converse(t, false, strings.Repeat("a", maxMessage+1)); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("a long line: %v", err)
	}
}

func TestVerdictsAreLogged(t *testing.T) {
	_, log, err := converse(t, false, "read ../elsewhere\nread notes")
	for _, want := range []string{"DENY ", "[files-outside]", "a policy would allow it with:", "ASK ", "trilock approve "} {
		if err != nil || !strings.Contains(log, want) {
			t.Errorf("%v; no %q in:\n%s", err, want, log)
		}
	}
}

func TestAnErrorEndsOnlyAChatWithoutAPerson(t *testing.T) {
	if out, _, err := converse(t, false, "fail\nhello"); err == nil || out != "" {
		t.Errorf("piped: %q, %v", out, err)
	}
	if out, log, err := converse(t, true, "fail\nhello"); err != nil || out == "" || !strings.Contains(log, "HTTP 400") {
		t.Errorf("typed: %q, %q, %v", out, log, err)
	}
}
