package jsonl

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

type line struct {
	Text string `json:"text"`
}

func echo(in line) (any, error) { return in, nil }

func answers(t *testing.T, in string) []string {
	t.Helper()
	var out strings.Builder
	if err := Answer(strings.NewReader(in), &out, echo); err != nil {
		t.Fatal(err)
	}
	return strings.Fields(strings.ReplaceAll(out.String(), " ", "_"))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := "{\"text\":\"一\"}\n{\"text\":\"b\"}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, in := range []string{"\ufeff" + clean, utf16, strings.ReplaceAll(clean, "\n", "\r\n\r\n"), strings.TrimSpace(clean), strings.ReplaceAll(clean, "text", "Text")} {
		if got := strings.Join(answers(t, in), "\n") + "\n"; got != clean {
			t.Errorf("%q gives %q", in, got)
		}
	}
}

func TestABadLineIsDeniedAndTheRestGoOn(t *testing.T) {
	for _, bad := range []string{`{"text": 1}`, `{"text":"a","text":"b"}`, `null`, `{`, strings.Repeat("x", MaxLine+1)} {
		got := answers(t, bad+"\n{\"text\":\"b\"}")
		if len(got) != 2 || !strings.Contains(got[0], `"decision":"deny","error":"line_1:`) || got[1] != `{"text":"b"}` {
			t.Errorf("%.20s gives %q", bad, got)
		}
	}
}

func TestAnAnswerComesBeforeTheNextLine(t *testing.T) {
	in, ask := io.Pipe()
	replies, out := io.Pipe()
	go func() { _ = out.CloseWithError(Answer(in, out, echo)) }()
	defer func() { _ = ask.Close() }()
	if _, err := io.WriteString(ask, "{\"text\":\"a\"}\n"); err != nil {
		t.Fatal(err)
	}
	if got, err := bufio.NewReader(replies).ReadString('\n'); got != "{\"text\":\"a\"}\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
