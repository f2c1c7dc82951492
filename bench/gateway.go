//go:build linux

package main

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"time"
)

// An exchange is a request with a place for the user's text, and what its reply must contain.
type exchange struct{ path, body, want string }

const fromUser = `"messages":[{"role":"user","content":%s}]}`

var (
	chatWithTool = exchange{"/v1/chat/completions", `{"model":"m","tools":[{"type":"function","function":{"name":"lookup","parameters":{"type":"object"}}}],` + fromUser, "Paris"}
	chatStream   = exchange{"/v1/chat/completions", `{"model":"m","stream":true,` + fromUser, "[DONE]"}
	slowChat     = exchange{chatWithTool.path, strings.Replace(chatWithTool.body, "{", `{"seed":200,`, 1), "Paris"}
	embeddings   = exchange{"/v1/embeddings", `{"model":"e","input":%s}`, "embedding"}
	responses    = exchange{"/v1/responses", `{"model":"m","input":%s}`, "Sunny"}
	messages     = exchange{"/v1/messages", `{"model":"a","max_tokens":100,` + fromUser, "Sunny"}
)

// through times what a gateway adds to asking the mock model directly. Each text is new, so no cache answers.
func through(name string, e exchange, gateway func() server) program {
	body := func(s source, size int) string { return fmt.Sprintf(e.body, asJSON(s.english(size))) }
	return program{name, func(size int) trial {
		t := added(gateway().requests(e.path, body, size, e.want), mock().requests(e.path, body, size, e.want))
		t.sample() // LiteLLM loads code at the first request
		return t
	}}
}

func viaTrilock(e exchange, settings string) program {
	return through("Trilock", e, func() server { return trilockGateway(settings) })
}

func gateways(e exchange) []program {
	return []program{viaTrilock(e, ""), through("LiteLLM", e, liteLLMProxy)}
}

func trilockGateway(settings string) server {
	const models = `models: [{name: m, api: openai, url: "http://%[1]s/v1"}, {name: a, api: anthropic, url: "http://%[1]s"},
  {name: e, api: embeddings, url: "http://%[1]s/v1"}]`
	h := newHome()
	return h.serve(policy+settings+fmt.Sprintf(models, mock().address), h.store())
}

// liteLLMProxy is started once, as that takes many seconds.
var liteLLMProxy = sync.OnceValue(func() server {
	const config = `model_list:
  - {model_name: m, litellm_params: {model: openai/m, api_base: "http://%[1]s/v1", api_key: none}}
  - {model_name: a, litellm_params: {model: anthropic/a, api_base: "http://%[1]s", api_key: none}}
general_settings: {master_key: sk-bench}
litellm_settings: {telemetry: false}
`
	h := newHome("LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True", "LITELLM_LOG=ERROR")
	file := h.dir + "/litellm.yaml"
	check(os.Rename(h.file(fmt.Sprintf(config, mock().address)), file))
	return h.listen(&afterRun, "sk-bench", func(port string) []string {
		return []string{pip(liteLLM) + "/bin/litellm", "--config", file, "--host", "127.0.0.1", "--port", port, "--keepalive_timeout", "120"}
	})
})

// openStreams opens that many streams of 2 KB requests, once, and holds them while the memory is read.
var openStreams = program{"Trilock", func(size int) trial {
	gateway, bodies := trilockGateway(""), texts(source.english, 2000, 2000*size)
	start := time.Now()
	for _, text := range bodies {
		response := must(gateway.connect().send(http.MethodPost, chatStream.path, fmt.Sprintf(`{"model":"m","stream":true,"user":"hold",`+fromUser, asJSON(text))))
		for lines := bufio.NewReader(response.Body); !strings.Contains(must(lines.ReadString('\n')), "Sunny"); {
		}
	}
	took := time.Since(start)
	return trial{func() time.Duration { return took }, gateway.peakKiB}
}}

var mock = sync.OnceValue(func() server {
	return server{address: httptest.NewServer(http.HandlerFunc(model)).Listener.Addr().String()}
})

func model(w http.ResponseWriter, r *http.Request) {
	const usage = `"usage":{"prompt_tokens":500,"completion_tokens":20,"total_tokens":520}}`
	const chat = `{"id":"c","created":1,"model":"m","object":"chat.completion`
	body := string(must(io.ReadAll(r.Body)))
	say := func(text string) { _, _ = io.WriteString(w, strings.ReplaceAll(text, "§", rand.Text())) } // the client checks what arrives
	w.Header().Set("Content-Type", "application/json")
	if strings.Contains(body, `"seed":200`) {
		time.Sleep(200 * time.Millisecond)
	}
	switch {
	case r.URL.Path == embeddings.path:
		say(`{"object":"list","data":[{"object":"embedding","index":0,"embedding":[0.5,0.25]}],"usage":{"prompt_tokens":500,"total_tokens":500}}`)
	case r.URL.Path == messages.path:
		say(`{"id":"m","type":"message","role":"assistant","model":"a","content":[{"type":"text","text":"Sunny all day."}],"stop_reason":"end_turn",` +
			`"usage":{"input_tokens":500,"output_tokens":20}}`)
	case r.URL.Path == responses.path:
		say(`{"id":"resp_§","object":"response","created_at":1,"model":"m","status":"completed","output":[{"type":"message","id":"msg_§","role":"assistant",` +
			`"status":"completed","content":[{"type":"output_text","text":"Sunny all day.","annotations":[]}]}],"usage":{"input_tokens":500,"output_tokens":20,"total_tokens":520}}`)
	case strings.Contains(body, `"tools":`):
		say(chat + `","choices":[{"index":0,"finish_reason":"tool_calls","message":{"role":"assistant","tool_calls":[{"id":"call_§","type":"function",` +
			`"function":{"name":"lookup","arguments":"{\"city\":\"Paris\"}"}}]}}],` + usage)
	default:
		w.Header().Set("Content-Type", "text/event-stream")
		for range 20 {
			say("data: " + chat + `.chunk","choices":[{"index":0,"delta":{"content":"Sunny again. "}}]}` + "\n\n")
			w.(http.Flusher).Flush()
		}
		if strings.Contains(body, `"user":"hold"`) {
			<-r.Context().Done()
		}
		say("data: " + chat + `.chunk","choices":[{"index":0,"delta":{},"finish_reason":"stop"}],` + usage + "\n\ndata: [DONE]\n\n")
	}
}
