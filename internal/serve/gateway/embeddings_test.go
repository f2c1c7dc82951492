package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state/audit"
)

const embeddingsPath = "/v1/embeddings"

// newEmbedder lists a model that is down, another model, and the first one again at a place that works.
func newEmbedder(t *testing.T, more string) (f *fixture, sent *[]gjson.Result) {
	sent = new([]gjson.Result)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != embeddingsPath || r.Header.Get("Authorization") != "Bearer "+providerKey {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		*sent = append(*sent, gjson.ParseBytes(must(io.ReadAll(r.Body))))
		_, _ = io.WriteString(w, `{"object":"list","data":[{"index":0,"embedding":[0.25,-1]}],"usage":{"prompt_tokens":600,"total_tokens":600}}`)
	}))
	t.Cleanup(provider.Close)
	return newFixture(t, more+fmt.Sprintf(`
models:
  - {name: chat, api: openai, url: UPSTREAM/v1}
  - {name: search, api: embeddings, url: %[1]s/down, model: small}
  - {name: other, api: embeddings, url: %[1]s/v1, model: large, key_env: GATEWAY_TEST_KEY}
  - {name: spare, api: embeddings, url: %[1]s/v1, model: small, key_env: GATEWAY_TEST_KEY, price: {input: 2, output: 0}}
`, provider.URL)), sent
}

func (f *fixture) embed(body string) (status int, reply string) {
	response := f.open(f.Context(), embeddingsPath, body)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func TestEmbeddings(t *testing.T) {
	f, sent := newEmbedder(t, "redact: {stand_ins: true}")
	client := openai.NewClient(option.WithBaseURL(f.url+"/v1"), option.WithAPIKey(f.key))
	texts := []string{"Write to ada.lovelace@corp.example, with " + secret, "喝茶"}
	reply := must(client.Embeddings.New(t.Context(), openai.EmbeddingNewParams{
		Model: "search", User: openai.String("42"), Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: texts},
	}))
	f.equal(reply.Data[0].Embedding, []float64{0.25, -1})
	request := (*sent)[0]
	f.equal(request.Get("model").Str, "small")
	f.has(request.Get("input.0").Str, "Write to ", "[REDACTED:github-token]")
	f.lacks(request.Raw, secret, "ada.lovelace")
	f.equal(request.Get("input.1").Str, "喝茶")
	record := f.records(audit.Filter{Kind: audit.KindModel})[0]
	f.equal([]any{record.User, record.Model, record.Tokens.Input, record.Tokens.Output}, []any{"42", "spare", 600, 0})

	for body, want := range map[string]int{
		`{"model":"chat","input":"a"}`: 404, `{"input":"a"}`: 404, `[]`: 400,
		`{"model":"small","input":[[1,2]]}`: 400, `{"model":"small","Input":["a",1]}`: 400,
	} {
		status, _ := f.embed(body)
		f.equal(fmt.Sprint(body, status), fmt.Sprint(body, want))
	}
	f.equal(len(*sent), 1)
}

func TestEmbeddingsTakeQuota(t *testing.T) {
	f, _ := newEmbedder(t, "redact: {results: none}\nquotas: {tokens_per_hour: 1000}")
	status, _ := f.embed(`{"model":"large","input":[[1,2]]}`)
	f.equal(status, 200)
	status, reply := f.embed(`{"model":"large","input":"` + strings.Repeat("tea ", 400) + `"}`)
	f.equal(status, 429)
	f.has(reply, "insufficient_quota")
}
