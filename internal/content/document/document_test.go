package document

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/trilock-project/trilock/internal/content/redact"
)

func hide(text string) string {
	find := func(text string) []redact.Finding { return new(redact.Redactor).Find(text, redact.All) }
	return Read([]Part{{Text: text}}, find).Parts[0].Text
}

func TestRedact(t *testing.T) {
	id := "AKIA" + "Q3ZT7MW2XK5RB6NP"
	picture := `"` + strings.Repeat("////", 130) + "+" + id + `+//"`
	if hide(picture) == picture {
		t.Fatal("the picture should hold something like a key")
	}
	for text, want := range map[string]string{
		`{"password": ["Xk9mQ2vL8pz", ["Yk9mQ2vL8pa"], {"a": "b"}], "n": ["Zk9mQ2vL8pb"]}`: `{"password": ["[REDACTED:password]", ["[REDACTED:password]"], {"a": "b"}], "n": ["Zk9mQ2vL8pb"]}`,

		`{"text":"{\"password\":[\"Xk9mQ2vL8pz\"]}"}`: `{"text":"{\"password\":[\"[REDACTED:password]\"]}"}`,
		`{"password":["is too short"]}`:               "",
		`{"required":["password","user"]}`:            "",
		`{"data":` + picture + `}`:                    "",

		`["ann@firm.io",{"data":` + picture + `},"bo@firm.io"]`: `["[REDACTED:email]",{"data":` + picture + `},"[REDACTED:email]"]`,
	} {
		if got := hide(text); want == "" && got != text || want != "" && got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestWorkGrowsWithTheNumberOfParts(t *testing.T) {
	allocations := func(pairs int) float64 {
		var parts []Part
		for i := range pairs {
			parts = append(parts, Part{Text: fmt.Sprintf(`{"n": %d}`, i)}, Part{Form: JSON, Text: `{"note": "a b"}`})
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		Read(parts, func(string) []redact.Finding { return nil })
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	if ratio := allocations(2000) / allocations(200); ratio > 30 {
		t.Errorf("ten times the parts took %.0f times the memory", ratio)
	}
}

func FuzzObjectsAndListsStayValid(f *testing.F) {
	f.Add(`{"password":["Xk9mQ2vL8pz",4532015112830366],"a":"[\"\ud83d\"]"} x`)
	f.Fuzz(func(t *testing.T, text string) {
		marked := Rewrite(text, func(s String) string { return s.Text + `"` })
		if hidden := hide(text); Starts(text) && json.Valid([]byte(text)) && (!json.Valid([]byte(hidden)) || !json.Valid([]byte(marked))) {
			t.Errorf("%q became %q and %q", text, hidden, marked)
		}
	})
}
