package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/testenv"
)

var marked = regexp.MustCompile(`(?s)‹([a-z0-9-]+)\|(.*?)›`)

func input(example string) string { return fill(marked.ReplaceAllString(example, "$2")) }

func hide(r *Redactor, text string) string {
	out, _ := r.Text(text, All)
	return out
}

func withPatterns(t testing.TB) *Redactor {
	r, err := New(Config{
		Patterns: []Pattern{
			{Name: "staff", Match: `\bEMP-\S+`, Class: Personal},
			{Name: "door", Match: `door (?P<value>\d{4})`},
			{Name: "account", Match: `9876\d`},
		},
		Exceptions: []string{`.*@corp\.example`, `a`},
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestExamples(t *testing.T) {
	for _, example := range examples {
		want := fill(marked.ReplaceAllString(example, "[REDACTED:$1]"))
		if got := hide(&Redactor{}, input(example)); got != want {
			t.Errorf("%q\n got %q\nwant %q", example, got, want)
		}
	}
}

func TestEveryVendor(t *testing.T) {
	for _, v := range slices.Concat(vendorsByInitial()[:]...) {
		alphabet := strings.Map(func(r rune) rune {
			if is(byte(r), v.body) {
				return r
			}
			return -1
		}, mixed)
		text := "见" + v.prefix + random(v.least, alphabet) + "。"
		if got, want := hide(&Redactor{}, text), "见[REDACTED:"+v.kind+"]。"; got != want {
			t.Errorf("%s: got %q", v.prefix, got)
		}
	}
}

func TestJSONNumbersGetQuotes(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":$mobile,"password": 123456}`: `{"a":"[REDACTED:phone]","password": "[REDACTED:password]"}`,
		"[\n $card,\n $mobile\n]":          "[\n \"[REDACTED:card]\",\n \"[REDACTED:phone]\"\n]",
		`{"a":"[1, $mobile]"}`:             `{"a":"[1, \"[REDACTED:phone]\"]"}`,
		`{"a":"x: $mobile, y"}`:            `{"a":"x: [REDACTED:phone], y"}`,
		`{"a":"{\"b\":$mobile}"}`:          `{"a":"{\"b\":\"[REDACTED:phone]\"}"}`,
		`{"a":-1987654.5}`:                 `{"a":"[REDACTED:account]"}`,
		`[info] sent to: $mobile`:          `[info] sent to: [REDACTED:phone]`,
	} {
		if got := hide(withPatterns(t), fill(text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestClassesAndCounts(t *testing.T) {
	text := fill("a@example.com b@example.com $gh EMP-1 door 1234")
	for name, want := range map[string]Counts{
		"none":     nil,
		"secrets":  {"github-token": 1, "door": 1},
		"personal": {"email": 2, "staff": 1},
		"All":      {"email": 2, "staff": 1, "github-token": 1, "door": 1},
	} {
		var class Class
		if err := class.UnmarshalText([]byte(name)); err != nil {
			t.Fatal(err)
		}
		if _, got := withPatterns(t).Text(text, class); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	if err := new(Class).UnmarshalText([]byte("secret")); err == nil {
		t.Error("an unknown class was accepted")
	}
}

func TestPatternsAndExceptions(t *testing.T) {
	r := withPatterns(t)
	text := fill(`{"a":"EMP-7","b":"door 1234 EMP-$mobile-x me@corp.example ann@example.com bo@example.com"}`)
	want := `{"a":"[REDACTED:staff]","b":"door [REDACTED:door] [REDACTED:staff] me@corp.example ann@example.com [REDACTED:email]"}`
	if got := hide(r.Except(func(value string) bool { return value == "ann@example.com" }), text); got != want {
		t.Errorf("got %s", got)
	}
	if got := hide(r, "ann@example.com"); got != "[REDACTED:email]" {
		t.Errorf("Except changed the original: %s", got)
	}
	long := strings.Repeat(" ", patternWindow-3) + "EMP-12345 "
	if got := strings.TrimSpace(hide(r, long)); got != "[REDACTED:staff]" {
		t.Errorf("across two windows: got %q", got)
	}
}

func TestBadConfig(t *testing.T) {
	for want, config := range map[string]Config{
		"missing closing": {Patterns: []Pattern{{Name: "a", Match: "("}}},
		"name must":       {Patterns: []Pattern{{Name: `a"`, Match: "a"}}},
		"empty text":      {Patterns: []Pattern{{Name: "a", Match: "a*"}}},
		"double quote":    {Patterns: []Pattern{{Name: "a", Match: `"id":\d+`}}},
		`exception "["`:   {Exceptions: []string{"["}},
	} {
		if err := config.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHasMarker(t *testing.T) {
	for text, want := range map[string]bool{"a [REDACTED: [REDACTED:api-key] b": true, "[REDACTED]": false, `"[REDACTED:" + kind`: false, "": false} {
		if HasMarker(text) != want {
			t.Errorf("HasMarker(%q) = %v", text, !want)
		}
	}
}

func TestCleanTextIsNotCopied(t *testing.T) {
	text := strings.Repeat("The build took 12 seconds, as in release 1.2.3 (see docs/build-and-release.md).\n", 50)
	if allocations := testing.AllocsPerRun(5, func() { hide(&Redactor{}, text) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func stream(t interface{ Fatal(...any) }, r *Redactor, text string, size func() int) string {
	var out bytes.Buffer
	w := r.Writer(&out, All)
	for text != "" {
		n := min(size(), len(text))
		if _, err := io.WriteString(w, text[:n]); err != nil {
			t.Fatal(err)
		}
		text = text[n:]
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func documents() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		var b strings.Builder
		for _, example := range rapid.SliceOfN(rapid.SampledFrom(examples), 1, 12).Draw(t, "examples") {
			b.WriteString(input(example) + rapid.SampledFrom([]string{"\n", "\r\n", " and then ", "。", " EMP-9 "}).Draw(t, "glue"))
		}
		return b.String()
	})
}

func TestAnyChunkingGivesTheSameOutput(t *testing.T) {
	redactors := []*Redactor{{}, withPatterns(t)}
	testenv.Property(t, func(t *rapid.T) {
		r, text := rapid.SampledFrom(redactors).Draw(t, "redactor"), documents().Draw(t, "text")
		got := stream(t, r, text, func() int { return rapid.IntRange(1, 40).Draw(t, "size") })
		if want := hide(r, text); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestIdempotent(t *testing.T) {
	r := withPatterns(t)
	testenv.Property(t, func(t *rapid.T) {
		once := hide(r, documents().Draw(t, "text"))
		if twice := hide(r, once); twice != once {
			t.Fatalf("once %q\ntwice %q", once, twice)
		}
	})
}

func encode(value any) string {
	out, _ := json.Marshal(value)
	return string(out)
}

func TestEscapingHidesNothingFromTheRules(t *testing.T) {
	for _, example := range examples {
		if strings.Contains(example, `\`) {
			continue
		}
		text := input(example)
		for depth := 1; depth <= 3; depth++ {
			text = encode(map[string]string{"text": text})
			got := hide(&Redactor{}, text)
			if want := strings.Count(example, "‹"); strings.Count(got, markerOpen) != want {
				t.Errorf("%q at depth %d: got %s", example, depth, got)
				break
			}
		}
	}
}

func checkNestedJSON(t interface{ Fatalf(string, ...any) }, r *Redactor, a, b string) {
	inner := encode([]any{a, 13912345678, map[string]any{b: a, "password": b}, b})
	got := hide(r, encode([]any{a, inner, b}))
	var outer []string
	if err := json.Unmarshal([]byte(got), &outer); err != nil || len(outer) != 3 || !json.Valid([]byte(outer[1])) {
		t.Fatalf("broken JSON (%v): %s", err, got)
	}
}

func TestJSONStaysValid(t *testing.T) {
	r := withPatterns(t)
	checkNestedJSON(t, r, `{"password": [`, "")
	part := rapid.Custom(func(t *rapid.T) string {
		text := documents().Draw(t, "text")
		return text[:rapid.IntRange(0, len(text)).Draw(t, "end")]
	})
	testenv.Property(t, func(t *rapid.T) { checkNestedJSON(t, r, part.Draw(t, "a"), part.Draw(t, "b")) })
}

// soup strings together the pieces that rules react to, in any order.
func soup() *rapid.Generator[string] {
	pieces := strings.Fields(`password token value Authorization Bearer Cookie 密码 by identified curl -u -p mysql set( EMP- b is
		: = := " " ' \ \n \u0022 , ; ( ) [ ] { } < > | “ :// @ @tcp( a.com + - . 98765 123456 $pw $key $gh $jwt $mobile $line Private-Lines echo -P </ name= .login( "d" --- \t
		│ "name": "value": "data": "kind":"Secret" data: AAAA SecureString INTO VALUES`)
	pieces = append(pieces, " ", " ", "\n", "\t", "$begin", "$end", markerOpen+"a]")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 10), func(drawn []string) string { return fill(strings.Join(drawn, "")) })
}

func TestSoupStreamsAndStaysJSON(t *testing.T) {
	r := withPatterns(t)
	testenv.Property(t, func(t *rapid.T) {
		a, b := soup().Draw(t, "a"), soup().Draw(t, "b")
		checkNestedJSON(t, r, a, b)
		if got, want := stream(t, &Redactor{}, a+b, func() int { return 1 }), hide(&Redactor{}, a+b); got != want {
			t.Fatalf("streamed %q, whole %q", got, want)
		}
	})
}

func TestTablesStreamAndStayJSON(t *testing.T) {
	pieces := []string{"password", "token", "密码", "value", "│", "a", fill("$pw"), "123456", "true", ",", ",", ",", "\n", "\n", "\r\n", `"`, `"`, "|", "-", "\t", " ", `\`, `\n`, ":", "]"}
	table := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 16), func(drawn []string) string { return strings.Join(drawn, "") })
	header := rapid.SampledFrom([]string{"", "a,password", "a,password\n", `"password","a"` + "\n", "a\t密码\n", "|a|token|\n|-|\n", "a,value\n"})
	testenv.Property(t, func(t *rapid.T) {
		a, b := header.Draw(t, "header")+table.Draw(t, "a"), table.Draw(t, "b")
		checkNestedJSON(t, &Redactor{}, a, b)
		indented, _ := json.MarshalIndent([]any{a, 123456, []string{b, a}, encode(a), b}, "", "")
		if got := hide(&Redactor{}, string(indented)); !json.Valid([]byte(got)) {
			t.Fatalf("broken JSON: %s", got)
		}
		if got, want := stream(t, &Redactor{}, a+b, func() int { return 1 }), hide(&Redactor{}, a+b); got != want {
			t.Fatalf("streamed %q, whole %q", got, want)
		}
	})
}

func FuzzRedact(f *testing.F) {
	for i, example := range examples {
		f.Add(input(example), uint8(i))
	}
	r := withPatterns(f)
	f.Fuzz(func(t *testing.T, text string, n uint8) {
		want := hide(r, text)
		if got := stream(t, &Redactor{}, text, func() int { return int(n%7) + 1 }); got != hide(&Redactor{}, text) {
			t.Fatalf("streamed %q, whole %q", got, hide(&Redactor{}, text))
		}
		if got := stream(t, r, text, func() int { return int(n) + 1 }); got != want {
			t.Fatalf("streamed %q, whole %q", got, want)
		}
		cut := int(n) % (len(text) + 1)
		checkNestedJSON(t, r, text[:cut], text[cut:])
	})
}

func TestWriterHoldsBackOnlyTheLastWord(t *testing.T) {
	var out bytes.Buffer
	w := (&Redactor{}).Writer(&out, All)
	for _, step := range [][2]string{{"Write to an", "Write to "}, {"n@example.com, or ", "Write to [REDACTED:email], or "}, {"请联系", "Write to [REDACTED:email], or 请联系"}} {
		if _, err := io.WriteString(w, step[0]); err != nil || out.String() != step[1] {
			t.Fatalf("after %q: %q, %v", step[0], out.String(), err)
		}
	}
}

// hostile repeats the openings that make a rule read far ahead.
var hostile = []string{"a", "1", `\`, "1 ", "+1-", "a@", "sk-", "eyJ", "eyJa-", "password=", `token="`, "token=a(", "a://", "a://b:", "密码", begin + "\n", "cookie: a=b; ", "[REDACTED:", "password ",
	"password,", "a,password\n", "a:", "<password ", "echo ", "-p ", "密",
	`"name":"password",`, `"value":1,`, "kind: Secret ", "data:\n  a: AAAA\n", "│ token ", "INTO (password) values (1,"}

func TestWriterMemoryIsBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("it redacts megabytes")
	}
	r := withPatterns(t)
	for _, unit := range append(hostile[:2:2], "password=") {
		w := r.Writer(io.Discard, All)
		chunk := []byte(strings.Repeat(unit, maxStep/len(unit)))
		for range 3 * maxSecret / maxStep {
			if _, err := w.Write(chunk); err != nil || len(w.text) > 2*maxSecret {
				t.Fatalf("%q: holds %d bytes, %v", unit, len(w.text), err)
			}
		}
	}
}

type brokenWriter struct{}

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestWriterReportsErrors(t *testing.T) {
	w := (&Redactor{}).Writer(brokenWriter{}, All)
	if _, err := io.WriteString(w, "some text"); !errors.Is(err, io.ErrClosedPipe) || !errors.Is(w.Close(), io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkText(b *testing.B) {
	units := map[string]string{
		"prose":   "The committee met on 4 March and agreed that the new library should open before the summer, if the roof is done. ",
		"chinese": "委员会于三月四日开会，同意新图书馆在夏天之前开放，前提是屋顶完工。",
		"code":    "func (s *Server) handle(w http.ResponseWriter, r *http.Request) {\n\tkey := r.URL.Query().Get(\"id\")\n\treturn s.cache[key], nil\n}\n",
		"json":    `{"id":48213,"name":"Blue kettle","price":19.99,"created":"2026-03-04T10:20:30Z","owner":"ann@example.com","tags":["a","b"]},`,
		"escaped": `{\"path\":\"src/main.go\",\"text\":\"func main() {\\n\\tfmt.Println(x)\\n}\"} and a line of text\n`,
		"numbers": "2026-03-04 10:20:30 1709547630 0.48213377 12 4096 880 17 550e8400-e29b-41d4-a716-446655440000\n",
	}
	for _, unit := range hostile {
		units["hostile "+unit] = unit
	}
	for name, unit := range units {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				hide(&Redactor{}, text)
			}
		})
	}
}
