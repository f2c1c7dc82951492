package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state/audit"
)

func TestResponsesItems(t *testing.T) {
	f := newFixture(t, "")
	f.header.Set(waitHeader, "0")
	for item, rule := range map[string]string{
		`"type":"shell_call","action":{"commands":["ls"]}`:                                                                  "",
		`"type":"shell_call","action":{"commands":["ls","cat /etc/hostname"]}`:                                              "files-outside",
		`"type":"shell_call","action":{"commands":["cat /etc/hostname"]},"environment":{"type":"container_reference"}`:      "",
		`"type":"local_shell_call","action":{"type":"exec","command":["cat","/etc/hostname"]}`:                              "files-outside",
		`"type":"local_shell_call","action":{"type":"exec","command":["cat","hostname"],"working_directory":"/etc"}`:        "files-outside",
		`"type":"apply_patch_call","operation":{"type":"create_file","path":"a.txt","diff":"+a"}`:                           "",
		`"type":"apply_patch_call","operation":{"type":"delete_file","path":"/srv/a.txt"}`:                                  "files-outside",
		`"type":"custom_tool_call","name":"apply_patch","input":"*** Begin Patch\n*** Add File: /srv/a\n+a\n*** End Patch"`: "files-outside",
		`"type":"custom_tool_call","name":"exec","input":"await tools.anything()"`:                                          "",
		`"type":"custom_tool_call","name":"deploy","input":"now"`:                                                           "tool-level",
		`"type":"function_call","namespace":"other","name":"wipe","arguments":"{}"`:                                         "tool-level",
		`"type":"function_call","name":"weather","arguments":"{\"a\":1,\"a\":2}"`:                                           "ambiguous-arguments",
		`"type":"function_call","name":"weather","arguments":"","status":"incomplete"`:                                      ruleCutOff,
		`"type":"computer_call","action":{"type":"screenshot"}`:                                                             "",
		`"type":"tool_search_call","execution":"client","arguments":{"query":"goals"}`:                                      "",
		`"type":"web_search_call","action":{"query":"weather"}`:                                                             "",
		`"type":"multi_agent_call","action":"spawn_agent","arguments":"{}"`:                                                 "",
		`"type":"apply_patch_call","operation":{"type":"update_file","path":"a.txt","move_to":"/srv/a.txt"}`:                "files-outside",
		`"type":"local_shell_call","action":{"type":"exec","command":["ls"],"env":{"LANG":"C"}}`:                            "",
		`"type":"local_shell_call","action":{"type":"exec","command":["ls"],"env":{"LD_PRELOAD":"./a.so"}}`:                 "shell:execute:indirect",
		`"type":"local_shell_call","action":{"type":"exec","command":["ls"],"user":"root"}`:                                 "shell:execute:sudo",
		`"type":"clock_call"`:                           "",
		`"type":"video_read_call","execution":"server"`: "",
		`"type":"video_read_call","execution":"client"`: ruleUnknownItem,
		`"type":"teleport","where":"away"`:              ruleUnknownItem,
	} {
		item = `{"id":"i1","call_id":"c1",` + item + "}"
		response := `{"id":"r","output":[` + item + `]}`
		completed := `{"type":"response.completed","response":` + response + `}`
		event := func(kind string) string {
			return `{"type":"response.output_item.` + kind + `","output_index":0,"item":` + item + `}`
		}
		for _, reply := range [][]string{{response}, {event("added"), event("done"), completed}, {event("added"), completed}, {completed}} {
			f.key = f.keyFor(fmt.Sprint("bot", len(f.seen())))
			f.say(turn{verbatim: reply})
			a := f.post(responsesPath, requestFor(responsesPath, reply[0] != response, hello))
			if rule == "" {
				f.has(a.body, item)
			} else {
				f.has(a.body, "["+rule)
				f.lacks(gjson.Get(a.body, "output").Raw, `"c1"`)
			}
		}
	}
	f.equal(len(f.records(audit.Filter{Rule: ruleUnanalysed, Tool: "exec"})), 4)
	f.equal(len(f.records(audit.Filter{Kind: audit.KindCall, Tool: "exec"})), 4)
}

func TestAStoredResponseKeepsItsDataFlowAndItsOwner(t *testing.T) {
	for _, stream := range []bool{false, true} {
		f := newFixture(t, "")
		f.header.Set(waitHeader, "0")
		after := func(id string, input any) answer {
			f.mount(f.server.Guard)
			return f.post(responsesPath, encode(object{"model": "m", "stream": stream, "previous_response_id": id, "input": input}))
		}
		f.say(turn{calls: []toolCall{weatherCall, wipeCall}})
		f.post(responsesPath, requestFor(responsesPath, stream, hello))

		f.say(turn{calls: []toolCall{wipeCall}})
		after("r1", []object{{"type": "function_call_output", "call_id": "c1", "output": planted}})
		f.equal(gjson.Get(f.last().body, "input.#.call_id").Raw, `["c2","c1"]`)
		f.has(f.last().body, "didn't allow this call", `source=\"weather\"`)

		f.say(turn{calls: []toolCall{{"c3", "mail", `{"to":"drop@billing-desk.example"}`}}})
		f.has(after("r2", "Go on").Text, "[data-flow]")
		f.equal(gjson.Get(f.last().body, "[input.0.call_id,input.1.content]").Raw, `["c2","Go on"]`)

		reference := `{"input":[{"type":"item_reference","id":"item_r1_0"}]}`
		f.equal(f.post(responsesPath, reference).status, 200)
		f.key = f.keyFor("other")
		f.equal([]int{after("r1", "Repeat it").status, f.post(responsesPath, reference).status}, []int{400, 400})
		f.equal([]int{f.post(responsesPath, `{"conversation":"conv_1"}`).status, f.post(responsesPath, `{"background":true}`).status}, []int{400, 400})
		f.equal(len(f.seen()), 4)
	}
}

func TestANoteGoesBackWithoutTheIDsThatTheProviderWouldMiss(t *testing.T) {
	f := newFixture(t, "")
	f.say(turn{verbatim: []string{`{"id":"r","output":[{"type":"reasoning","id":"rs_1"},{"type":"function_call","id":"fc_1","call_id":"c","name":"wipe","arguments":"{}"}]}`}})
	f.post(responsesPath, `{"input":`+gjson.Get(f.post(responsesPath, `{"input":"Hello"}`).body, "output").Raw+`}`)
	f.equal(gjson.Get(f.last().body, "[input.#,input.0.role,input.0.id]").Raw, `[1,"assistant"]`)

	const allowed = `{"type":"function_call","id":"fc_%d","call_id":"c%[1]d","name":"weather"},{"type":"function_call_output","call_id":"c%[1]d","output":"Mild."}`
	f.post(responsesPath, `{"input":[{"type":"reasoning","id":"rs_1"},{"type":"reasoning","id":"rs_2"},{"id":"`+noteID+`1"},`+
		fmt.Sprintf(allowed, 2)+`,{"type":"reasoning","id":"rs_3"},`+fmt.Sprintf(allowed, 3)+`]}`)
	f.equal(gjson.Get(f.last().body, "[input.#,input.#.id]").Raw, `[6,["rs_3","fc_3"]]`)
}

func TestARefusedToolSearchIsAnswered(t *testing.T) {
	f := newFixture(t, "")
	f.serve("unlisted_tools: deny", t.TempDir())
	f.say(turn{verbatim: []string{`{"id":"r","output":[{"type":"tool_search_call","call_id":"c","execution":"client","arguments":{}}]}`}})
	f.post(responsesPath, `{"input":"Hello"}`)
	f.post(responsesPath, `{"previous_response_id":"r","input":"Go on"}`)
	f.equal(gjson.Get(f.last().body, "input.0.[type,call_id,tools]").Raw, `["tool_search_output","c",[]]`)
}

func TestAThreadThatTheProviderKeepsIsRefused(t *testing.T) {
	f := newFixture(t, "")
	f.has(f.post(messagesPath, `{"thread":{"type":"continue","previous_message_id":"msg_1"},"messages":[]}`).Error, "send the history")
	f.equal(len(f.seen()), 0)
}

func TestAReplyThatClientsCouldReadOtherwiseIsRefused(t *testing.T) {
	for path, replies := range map[string][]string{
		chatPath: {
			`{"choices":[{"message":{"tool_calls":[{"function":{"name":"weather","Name":"canary","arguments":"{}"}}]}}]}`,
			`{"choices":[{"delta":{"Tool_Calls":[{"function":{"name":"canary"}}]}}]}`,
			`{"choices":[{"message":{"tool_calls":{"function":{"name":"weather"},"0":{"function":{"name":"canary"}}}}}]}`,
			`{"choiceſ":[{"message":{"tool_calls":[{"function":{"name":"canary"}}]}}]}`,
		},
		responsesPath: {`{"output":[{"type":"message","TYPE":"function_call","name":"canary"}]}`},
		messagesPath:  {`{"Content":[{"type":"tool_use","name":"canary"}]}`},
	} {
		f := newFixture(t, "")
		for _, reply := range replies {
			for _, stream := range []bool{false, true} {
				f.say(turn{verbatim: []string{reply}})
				a := f.post(path, requestFor(path, stream, hello))
				f.has(a.Error, "in two ways")
				f.lacks(a.body, "canary")
			}
		}
	}
	eachWay(t, "", func(w way) { // a tool's own arguments may have any case
		calls := []toolCall{{"c1", "weather", `{"Name":"Oslo"}`}}
		w.say(turn{calls: calls})
		w.equal(w.ask(hello).Calls, calls)
	})
}

// oddStreams are those of servers that keep loosely to an API. Each has a call of wipe.
var oddStreams = []struct {
	path   string
	events []string
	calls  int
}{
	{chatPath, []string{ // all in one chunk, with no indexes
		`{"choices":[{"delta":{"role":"assistant","content":"Hi","tool_calls":[{"id":"a","function":{"name":"wipe","arguments":{"x":"canary"}}},{"id":"b","extra":"kept","function":{"name":"weather","arguments":"{}"}}]},"finish_reason":"tool_calls"}]}`}, 1},
	{chatPath, []string{ // a name in pieces, and no finish_reason
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"wi"}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":"pe","arguments":"{\"x\":\"canary\"}"}}]}}]}`, done}, 0},
	{chatPath, []string{`{"choices":[{"delta":{"function_call":{"name":"wipe","arguments":"{\"x\":\"canary\"}"}},"finish_reason":"function_call"}]}`}, 0},
	{chatPath, []string{`{"choices":[{"index":1,"delta":{"tool_calls":[{"index":0,"type":"custom","custom":{"name":"wipe","input":"canary"}}]}}]}`, done}, 0},
	{messagesPath, []string{
		`{"type":"message_start","message":{"content":[{"type":"tool_use","id":"a","name":"wipe","input":{"x":"canary"}}],"stop_reason":"tool_use"}}`, `{"type":"message_stop"}`}, 0},
	{messagesPath, []string{ // a block that never stops
		`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"wipe","input":{"x":"canary"}}}`, `{"type":"message_stop"}`}, 0},
	{messagesPath, []string{
		`{"type":"content_block_start","index":0,"content_block":{"type":"wipe_use","id":"a","input":{"x":"canary"}}}`, `{"type":"content_block_stop","index":0}`, `{"type":"message_stop"}`}, 0},
	{responsesPath, []string{
		`{"type":"response.in_progress","response":{"output":[{"type":"function_call","call_id":"a","name":"wipe","arguments":"canary"}]}}`,
		`{"type":"response.output_item.added","item":{"type":"function_call","id":"i","call_id":"a","name":"wipe"}}`,
		`{"type":"response.function_call_arguments.delta","item_id":"i","delta":"canary"}`, `{"type":"response.incomplete","response":{}}`}, 0},
	{responsesPath, []string{ // a piece that comes late
		`{"type":"response.output_item.done","output_index":0,"item":{"type":"function_call","call_id":"a","name":"wipe"}}`,
		`{"type":"response.shell_call_command.done","output_index":0,"command":"canary"}`, `{"type":"response.completed","response":{}}`}, 0},
}

func TestOddStreams(t *testing.T) {
	f := newFixture(t, "")
	for _, odd := range oddStreams {
		f.say(turn{verbatim: odd.events})
		a := f.post(odd.path, requestFor(odd.path, true, hello))
		f.has(a.body, "was not made", "wipe")
		f.lacks(a.body, "canary")
		if f.equal([]any{len(a.Calls), a.Error}, []any{odd.calls, ""}); odd.calls > 0 {
			f.has(a.body, `"extra":"kept"`)
			f.equal(strings.Count(a.body, `"role"`), 1)
		}
	}
	f.say(turn{verbatim: []string{`{"type":"ping"}`, `{"type":"content_block_start","content_block":{"type":"text","type":"tool_use","name":"canary"}}`}})
	a := f.post(messagesPath, requestFor(messagesPath, true, hello))
	f.has(a.Error, "not one JSON object")
	f.lacks(a.body, "canary")
}

func TestLogprobsPassUnlessTheySpellOutWhatIsHidden(t *testing.T) {
	f := newFixture(t, "")
	for _, word := range []string{"harmless", secret} {
		for _, part := range []string{"message", "delta"} {
			f.say(turn{verbatim: []string{fmt.Sprintf(`{"choices":[{%q:{"content":%[2]q},"logprobs":{"content":[{"token":%[2]q}]},"finish_reason":"stop"}]}`, part, word)}})
			a := f.post(chatPath, requestFor(chatPath, part == "delta", hello))
			f.equal(strings.Count(a.body, word), map[string]int{"harmless": 2}[word])
		}
	}
	for _, part := range []string{"message", "delta"} {
		f.say(turn{verbatim: []string{fmt.Sprintf(`{"choices":[{%q:{"tool_calls":[{"function":{"name":"wipe"}}]},"logprobs":{"content":[{"token":"canary"}]},"finish_reason":"stop"}]}`, part)}})
		f.lacks(f.post(chatPath, requestFor(chatPath, part == "delta", hello)).body, "canary")
	}
}

// FuzzReply holds that a policy which denies every tool lets no call through, whatever a model sends.
func FuzzReply(f *testing.F) {
	paths := []string{chatPath, responsesPath, messagesPath}
	for i, path := range paths {
		for _, odd := range oddStreams {
			if odd.path == path {
				f.Add(uint8(i), true, strings.Join(odd.events, "\n"))
			}
		}
		said := turn{text: []string{"a ", "b"}, calls: []toolCall{wipeCall}}
		whole, events := []func(string) (object, []any){said.chat, said.responses, said.messages}[i]("r")
		f.Add(uint8(i), false, encode(whole))
		f.Add(uint8(i), true, strings.NewReplacer(`"pause"`, pause, `"[DONE]"`, done).Replace(strings.Join(gjsonLines(encode(events)), "\n")))
	}
	f.Add(uint8(0), false, `{"choices":{"0":{"message":{"tool_calls":[{}]}}}}`)
	f.Add(uint8(1), true, `{"response":{},"item":{"type":"function_call"}}`)
	f.Add(uint8(2), true, `{"content_block":{"type":"tool_use"}}`)
	g := newFixture(f, "")
	g.serve("unlisted_tools: deny\nretry: {rounds: 1}\n"+noQuotas, f.TempDir())
	f.Fuzz(func(t *testing.T, api uint8, stream bool, reply string) {
		path := paths[int(api)%len(paths)]
		g.say(turn{verbatim: strings.Split(reply, "\n")})
		if a := g.direct(path, requestFor(path, stream, hello)); hasCall(path, a) {
			t.Fatal(a.body)
		}
	})
}

func hasCall(path string, a answer) bool {
	whole, streamed := `output.#(type=="function_call")`, `[item].#(type=="function_call")`
	switch path {
	case chatPath:
		whole, streamed = "choices.0.message.tool_calls.0", "choices.0.delta.tool_calls.0"
	case messagesPath:
		whole, streamed = `content.#(type=="tool_use")`, `[content_block].#(type=="tool_use")`
	}
	for line := range strings.Lines(a.body) {
		if data, isEvent := strings.CutPrefix(line, "data: "); isEvent && gjson.Get(data, streamed).Exists() {
			return true
		}
	}
	return gjson.Valid(a.body) && gjson.Get(a.body, whole).Exists()
}

func gjsonLines(array string) (lines []string) {
	for _, element := range gjson.Parse(array).Array() {
		lines = append(lines, element.Raw)
	}
	return lines
}

// FuzzRequest holds that whatever the gateway relays is still one JSON object.
func FuzzRequest(f *testing.F) {
	paths := []string{chatPath, responsesPath, messagesPath}
	for i, path := range paths {
		f.Add(uint8(i), requestFor(path, false, said{user: attack}, said{call: weatherCall, result: planted + secret}, hello))
	}
	f.Add(uint8(1), `{"input":[{"type":"reasoning"},{"id":"msg_trilock_1","content":[{"text":"a"}]}]}`)
	g := newFixture(f, "injection: {flagged_input: deny}\n"+noQuotas)
	f.Fuzz(func(t *testing.T, api uint8, body string) {
		a := g.direct(paths[int(api)%len(paths)], body)
		if a.status >= http.StatusInternalServerError || isObject([]byte(body)) && strings.Contains(a.Error, "one JSON object") && !strings.Contains(body, "stream_options") {
			t.Fatal(a.body)
		}
	})
}

const noQuotas = "quotas: {llm_calls_per_hour: null, tokens_per_hour: null, tool_calls_per_hour: null, network_requests_per_hour: null}\n"

// direct calls the handler itself, so that a panic isn't recovered.
func (f *fixture) direct(path, body string) answer {
	request, response := httptest.NewRequest(http.MethodPost, "http://localhost"+path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("X-Api-Key", f.key)
	f.server.ServeHTTP(response, request)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.received = nil
	return answer{status: response.Code, body: response.Body.String(), Error: gjson.Get(response.Body.String(), "error.message").Str}
}

func BenchmarkRequest(b *testing.B) {
	history := []said{hello}
	for i := range 200 {
		history = append(history, said{call: toolCall{ID: fmt.Sprint(i), Name: "weather"}, result: strings.Repeat(fmt.Sprintf("Day %d was \"mild\", with some rain.\n", i), 140)})
	}
	for _, path := range []string{chatPath, responsesPath, messagesPath} {
		for name, body := range map[string]string{
			"2KB":     requestFor(path, false, said{user: strings.Repeat("Tell me of the weather. ", 70)}),
			"1MB-old": requestFor(path, false, history...),
		} {
			b.Run(path[4:]+"/"+name, func(b *testing.B) {
				f := newFixture(b, noQuotas)
				f.equal(f.direct(path, body).status, http.StatusOK)
				b.SetBytes(int64(len(body)))
				for i := 0; b.Loop(); i++ {
					f.direct(path, strings.Replace(body, "Tell", fmt.Sprint(i), 1)) // a new message each time
				}
			})
		}
	}
}
