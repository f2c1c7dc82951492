package gateway

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/model"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/server"
)

// embeddings has no conversation, so of a codec it needs only the shape of errors.
func (g *gateway) embeddings(w http.ResponseWriter, r *http.Request, caller engine.Caller) {
	body, ok := server.ReadBody(w, r, failer(chat{}))
	if !ok {
		return
	}
	x := &exchange{gateway: g, Guard: g.Guard, codec: chat{}, ctx: r.Context(), caller: caller, policy: g.Guard.Refresh(r.Context())}
	request := model.Request{
		API: model.Embeddings, Header: passed(r.Header, requestHeaders), Query: r.URL.RawQuery, Reserve: x.reserve,
	}
	err := x.readHeader(r.Header)
	if err == nil {
		request.Body, err = x.takeInput(body)
	}
	if err == nil {
		err = x.embed(w, request)
	}
	if err != nil {
		x.explain(err).answer(w, x.codec)
	}
}

func (x *exchange) reserve(ctx context.Context, m policy.Model, estimate model.Estimate) (model.Reservation, error) {
	return x.Guard.ReserveModel(ctx, x.caller, m, estimate)
}

// takeInput hides in the texts what is hidden in any document that goes to a model.
func (x *exchange) takeInput(body []byte) ([]byte, error) {
	if body = bytes.TrimPrefix(body, []byte("\ufeff")); !isObject(body) {
		return nil, model.ErrBadRequest
	}
	request := newRecord(gjson.ParseBytes(body))
	x.caller.User = cmp.Or(x.caller.User, x.providersUser(request))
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
