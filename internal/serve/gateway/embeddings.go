package gateway

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/model"
)

// embeddings has no conversation, so of a codec it needs only the shape of errors.
type embeddings struct{ chat }

func (embeddings) api() model.API { return model.Embeddings }

// takeInput hides in the texts what is hidden in any document that goes to a model.
func (x *exchange) takeInput(body []byte, request record) ([]byte, error) {
	if hiding := x.policy.Hiding(); hiding.Results == 0 && !hiding.StandIns {
		return body, nil
	}
	for _, m := range request.members {
		if strings.EqualFold(m.name, "input") && hasTokens(m.value) {
			return nil, badRequest("Trilock can't redact token numbers, so send the input as text. " +
				"In LangChain, set check_embedding_ctx_length=False.")
		}
	}
	hide, err := x.Guard.Hider(x.caller)
	if err != nil {
		return nil, err
	}
	return []byte(document.Rewrite(request.Raw, func(s document.String) string {
		if s.IsKey || s.Key == "model" || s.IsMedia() {
			return s.Text
		}
		return hide(s.Text)
	})), nil
}

func hasTokens(input gjson.Result) (found bool) {
	if input.IsArray() {
		input.ForEach(func(_, item gjson.Result) bool {
			found = item.Type == gjson.Number || item.IsArray()
			return !found
		})
	}
	return found
}

func (x *exchange) embed(w http.ResponseWriter, request model.Request) error {
	request.Reserve = x.reserve
	reply, err := x.send(w, request)
	if err != nil {
		return err
	}
	if err := reply.Close(); err != nil {
		return err
	}
	if !gjson.GetBytes(reply.Body, "data").IsArray() {
		return badReply("it holds no embeddings")
	}
	writeJSON(w, http.StatusOK, string(reply.Body))
	return nil
}
