// Package gateway guards an agent that only changes its base URL: it stands in for the OpenAI and
// Anthropic APIs, and relays them to the policy's models.
//
// An [exchange] holds the guarding logic: what goes in (intake.go), the calls that come back
// (calls.go) and their text (stream.go). A [codec] for each API only finds these in its JSON and
// puts them back, by patching the document, so that fields which it doesn't know pass through.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/engine/cache"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/model"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/server"
)

const (
	source = "gateway"

	// waitHeader gives the seconds that a reply may wait for approvals.
	waitHeader  = "Trilock-Wait"
	defaultWait = 5 * time.Minute // within the ten after which the providers' SDKs give up
	maxWait     = time.Hour
)

// A codec knows one API's JSON.
type codec interface {
	api() model.API
	// withResults adds calls and their results to a request, and forbids more calls.
	withResults(request string, calls []*call, result func(*call) string) string
	// read finds the request's tools, calls, user messages and results.
	read(x *exchange, request record) error
	// whole returns a reply that wasn't streamed as the client may see it.
	whole(x *exchange, reply gjson.Result) (string, error)
	// relay returns what does the same for the events of one stream.
	relay(s *stream) relay
	// problem returns the body of an error.
	problem(p *problem) string
}

type gateway struct {
	*server.Server
	tools *cache.Cache // the declarations made from schemas
}

// Mount adds the model APIs to s.
func Mount(s *server.Server) {
	g := &gateway{Server: s, tools: cache.New()}
	g.route("/v1/chat/completions", chat{}, (*exchange).complete)
	g.route("/v1/responses", responses{}, (*exchange).complete)
	g.route("/v1/messages", messages{}, (*exchange).complete)
	g.route("/v1/messages/count_tokens", messages{}, (*exchange).countTokens)
	g.route("/v1/embeddings", embeddings{}, (*exchange).embed)
	s.HandleAgent("GET /v1/models", source, failer(chat{}), g.listModels)
}

// An exchange is one request and its reply.
type exchange struct {
	*gateway
	// Guard has the conversation of this request.
	Guard  *engine.Guard
	codec  codec
	ctx    context.Context
	caller engine.Caller
	policy *engine.Policy
	// coding says that the client is a coding agent, which edits the files that it reads, and
	// host is that agent, if it is a known one.
	coding bool
	host   *hosts.Host
	wait   time.Duration // what is left of the time to wait for approvals

	conversation
	// scanning takes in the user's last message. It must have ended before the reply is looked at.
	scanning errgroup.Group
	// language is the end user's, as far as the request shows it.
	language string
	// request is kept where refusals go back to the model.
	request *model.Request
	// corrections counts the refused queries that went back to it.
	corrections int
	judged      []*call
	spoke       bool // the reply has had text
}

func (g *gateway) route(path string, c codec, serve func(*exchange, http.ResponseWriter, model.Request) error) {
	g.HandleAgent("POST "+path, source, failer(c), func(w http.ResponseWriter, r *http.Request, caller engine.Caller) {
		body, ok := server.ReadBody(w, r, failer(c))
		if !ok {
			return
		}
		x := &exchange{gateway: g, Guard: g.Guard.Transcript(), codec: c, ctx: r.Context(), caller: caller, policy: g.Guard.Refresh(r.Context())}
		request := model.Request{API: c.api(), Header: passed(r.Header, requestHeaders), Query: r.URL.RawQuery}
		err := x.readHeader(r.Header)
		if err == nil {
			request.Body, err = x.takeIn(body)
		}
		if err == nil {
			err = serve(x, w, request)
		}
		if err != nil {
			x.explain(err).answer(w, c)
		}
	})
}

func (x *exchange) readHeader(header http.Header) error {
	for _, host := range hosts.All {
		x.caller.Session = cmp.Or(x.caller.Session, header.Get(host.API.SessionHeader))
	}
	x.host = hosts.Calling(header)
	x.coding = x.host != nil || x.policy.Extends == policy.Coding
	if encoding := header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return &problem{status: http.StatusUnsupportedMediaType, message: "The gateway doesn't read compressed requests."}
	}
	x.wait, x.language = defaultWait, header.Get("Accept-Language")
	if given := header.Get(waitHeader); given != "" {
		seconds, err := strconv.ParseFloat(given, 64)
		if usable := err == nil && seconds >= 0 && seconds <= maxWait.Seconds(); !usable {
			return badRequest(fmt.Sprintf("%s must be a number of seconds from 0 to %.0f.", waitHeader, maxWait.Seconds()))
		}
		x.wait = time.Duration(seconds * float64(time.Second))
	}
	return nil
}

// The headers that pass, by the start of their names. Those that pick whom the provider bills don't.
var (
	requestHeaders = []string{"Anthropic-Beta", "Anthropic-Version", "Openai-Beta", "User-Agent", "Traceparent", "Tracestate",
		"X-App", "X-Claude-Code-", "Originator", "Session-Id", "Thread-Id", "X-Codex-", "X-Client-Request-Id"}
	replyHeaders = []string{"Request-Id", "X-Request-Id", "Retry-After", "X-Codex-Turn-State"}
)

func passed(header http.Header, starts []string) http.Header {
	kept := http.Header{}
	for name, values := range header {
		if slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(name, start) }) {
			kept[name] = values
		}
	}
	return kept
}

func (x *exchange) send(w http.ResponseWriter, request model.Request) (*model.Reply, error) {
	request.Failed = func(failure *model.Failure) {
		x.Log.Warn("a model failed", "agent", x.caller.Agent, "model", failure.Model, "status", failure.Status,
			"error", x.Guard.Transcript().Answer(x.ctx, engine.Caller{}, failure.Err.Error()))
	}
	reply, err := x.client().Do(x.ctx, request)
	unscanned := x.scanning.Wait()
	if err != nil {
		return nil, err
	}
	if unscanned != nil {
		return nil, errors.Join(unscanned, reply.Close())
	}
	for name, values := range passed(reply.Response.Header, replyHeaders) {
		w.Header()[name] = values
	}
	w.Header().Set("Trilock-Model", reply.Model.Name)
	return reply, nil
}

func (x *exchange) reserve(ctx context.Context, m policy.Model, estimate model.Estimate) (model.Reservation, error) {
	return x.Guard.ReserveModel(ctx, x.caller, m, estimate)
}

// complete asks a model, and guards its reply. It returns an error only if it has written nothing.
func (x *exchange) complete(w http.ResponseWriter, request model.Request) error {
	request.Reserve = x.reserve
	if x.policy.Refusals.ToModel {
		x.request = &request
	}
	reply, err := x.send(w, request)
	if err != nil {
		return err
	}
	if reply.Streamed() {
		x.relayStream(w, reply)
		return nil
	}
	if err := reply.Close(); err != nil {
		return err
	}
	whole := gjson.ParseBytes(reply.Body)
	if err := checkEnvelope(whole); err != nil {
		return err
	}
	body, err := x.codec.whole(x, whole)
	if err == nil {
		addRefusals(w.Header(), refusalHeader, x.refusals())
		writeJSON(w, http.StatusOK, withRefusals(body, x.refusals()))
	}
	return err
}

// countTokens costs nothing, so it takes no quota.
func (x *exchange) countTokens(w http.ResponseWriter, request model.Request) error {
	request.Suffix = "/count_tokens"
	reply, err := x.send(w, request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Close() }() // there is nothing to settle
	if !gjson.GetBytes(reply.Body, "input_tokens").Exists() {
		return badReply("it holds no count of tokens")
	}
	writeJSON(w, http.StatusOK, string(reply.Body))
	return nil
}

// listModels gives the policy's models, with the fields of both providers.
func (g *gateway) listModels(w http.ResponseWriter, r *http.Request, _ engine.Caller) {
	list := []object{}
	for _, m := range g.Guard.Refresh(r.Context()).Models {
		if (m.API == policy.Anthropic) == (r.Header.Get("Anthropic-Version") != "") {
			list = append(list, object{
				"id": m.Name, "object": "model", "created": 0, "owned_by": "trilock",
				"type": "model", "display_name": m.Name, "created_at": "1970-01-01T00:00:00Z",
			})
		}
	}
	writeJSON(w, http.StatusOK, encode(object{"object": "list", "data": list, "has_more": false}))
}
