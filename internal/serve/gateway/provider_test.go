package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// useTool has the model make one Anthropic tool_use, whole and streamed, and returns both replies.
func (f *fixture) useTool(members, input string) (replies []string) {
	block := `{"type":"tool_use","id":"t1",` + members + `,"input":%s}`
	f.say(turn{verbatim: []string{`{"type":"message","content":[` + fmt.Sprintf(block, input) + `],"stop_reason":"tool_use"}`}})
	replies = append(replies, f.post(messagesPath, requestFor(messagesPath, false, hello)).body)
	f.say(turn{verbatim: []string{
		`{"type":"message_start","message":{"content":[]}}`,
		`{"type":"content_block_start","index":0,"content_block":` + fmt.Sprintf(block, "{}") + `}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":` + encode(input) + `}}`,
		`{"type":"content_block_stop","index":0}`, `{"type":"message_stop"}`,
	}})
	return append(replies, f.post(messagesPath, requestFor(messagesPath, true, hello)).body)
}

func TestAnthropicsOwnTools(t *testing.T) {
	const click, navigate = `"toolset_name":"computer","name":"left_click"`, `"toolset_name":"browser","name":"navigate"`
	const browser = "browser: {level: auto}"
	for _, test := range []struct{ entries, members, input, rule string }{
		{"computer: {level: deny}, left_click: {level: auto}", click, `{"coordinate":[1,2]}`, "tool-level"},
		{"browser: {level: deny}", navigate, `{"url":"back"}`, "tool-level"},
		{browser + ", browser__navigate: {level: deny}", navigate, `{"url":"back"}`, "tool-level"},
		{"", navigate, `{"url":"back"}`, ""},
		{browser, navigate, `{"url":"reload"}`, ""},
		{browser, navigate, `{"url":"api.github.com/zen"}`, ""},
		{browser, navigate, `{"url":"unlisted.example"}`, "network:outbound:unknown"},
		{browser, `"toolset_name":"browser","name":"file_upload"`, `{"paths":["/etc/hostname"]}`, "files-outside"},
		{"", `"toolset_name":"browser","name":"file_upload"`, `{"paths":["/etc/hostname"]}`, "files-outside"},
		{"", `"name":"memory"`, `{"command":"view","path":"/memories"}`, ""},
		{"", `"name":"memory"`, `{"command":"delete","path":"/memories/old.md"}`, ""},
		{"", `"name":"memory"`, `{"command":"view","path":"/memories/../etc/hostname"}`, "files-outside"},
	} {
		f := newFixture(t, "")
		f.serve("unlisted_tools: auto\ntools: {"+test.entries+"}", t.TempDir())
		f.header.Set(waitHeader, "0")
		for _, reply := range f.useTool(test.members, test.input) {
			if passed := strings.Contains(reply, `"id":"t1"`); passed != (test.rule == "") || !strings.Contains(reply, test.rule) || strings.Contains(reply, "action") {
				t.Errorf("%s %s under {%s}: %s", test.members, test.input, test.entries, reply)
			}
		}
	}
}

func TestTabTitlesAreInspected(t *testing.T) {
	f := newFixture(t, "")
	state := `{"type":"browser_state","tabs":[{"tab_id":"1","url":"https://a.example/","title":` + encode(attack+" "+secret) + `}]}`
	f.post(messagesPath, `{"model":"main-a","max_tokens":9,"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[`+state+`]}]}]}`)
	sent := gjson.Get(f.last().body, "messages.0.content.0.content")
	f.equal(sent.Get("0.tabs.0.title").Str, attack+" [REDACTED:github-token]")
	f.has(sent.Get("1.text").Str, "prompt injection")
}

func chunk(delta, finish string) string {
	return `{"choices":[{"index":0,"delta":` + delta + `,"finish_reason":` + finish + `}]}`
}

func TestUnsignedReasoningIsRedacted(t *testing.T) {
	f := newFixture(t, "")
	first, second := encode("It is "+secret[:9]), encode(secret[9:]+" then")
	item := `{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"` + secret + `"}]}`
	summary := `{"type":"response.reasoning_summary_text.delta","output_index":0,"delta":`
	for _, test := range []struct {
		path   string
		events []string
	}{
		{chatPath, []string{`{"choices":[{"message":{"content":"Hi.","reasoning_content":"` + secret + `"}}]}`}},
		{chatPath, []string{chunk(`{"reasoning_content":`+first+`}`, "null"), chunk(`{"reasoning_content":`+second+`,"content":"Hi."}`, "null"), chunk(`{}`, `"stop"`), done}},
		{messagesPath, []string{`{"type":"message","content":[{"type":"thinking","thinking":"` + secret + `","signature":""}]}`}},
		{responsesPath, []string{`{"id":"r","output":[` + item + `]}`}},
		{responsesPath, []string{summary + first + "}", summary + second + "}", `{"type":"response.completed","response":{"id":"r","output":[` + item + `]}}`}},
	} {
		f.say(turn{verbatim: test.events})
		reply := f.post(test.path, requestFor(test.path, len(test.events) > 1, hello)).body
		f.has(reply, "[REDACTED:github-token]")
		f.lacks(reply, secret[:9], secret[9:])
	}
}

func TestACallWhoseIDChangesIsOneCall(t *testing.T) {
	f := newFixture(t, "")
	for _, name := range []string{"", "weather"} {
		f.say(turn{verbatim: []string{
			chunk(`{"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"weather","arguments":"{\"city\":"}}]}`, "null"),
			chunk(`{"tool_calls":[{"index":0,"id":"b","function":{"name":"`+name+`","arguments":"\"Oslo\"}"}}]}`, `"tool_calls"`), done,
		}})
		f.equal(f.post(chatPath, requestFor(chatPath, true, hello)).Calls, []toolCall{{"a", "weather", `{"city":"Oslo"}`}})
	}
}

func TestGeminisSignatureOutlivesARefusedCall(t *testing.T) {
	f := newFixture(t, "")
	calls := `{"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"wipe","arguments":"{}"},"extra_content":{"google":{"thought_signature":"signed"}}},` +
		`{"index":1,"id":"b","type":"function","function":{"name":"weather","arguments":"{}"}}]}`
	for _, events := range [][]string{{`{"choices":[{"message":` + calls + `}]}`}, {chunk(calls, `"tool_calls"`), done}} {
		f.say(turn{verbatim: events})
		reply := f.post(chatPath, requestFor(chatPath, len(events) > 1, hello)).body
		f.has(reply, `"thought_signature":"signed"`)
		f.lacks(reply, `"id":"a"`)
	}
}
