package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/trilock-project/trilock/internal/content/sse"
	"github.com/trilock-project/trilock/internal/policy"
)

// ErrBadRequest means that the request's body can't be sent to any model.
var ErrBadRequest = errors.New("the request must be one JSON object, with no key given twice")

// transport is used without an http.Client, so a redirect is never followed and can't carry a key away.
var transport = sync.OnceValue(func() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     90 * time.Second,
	}
})

// A prepared request has been read once for all of its tries.
type prepared struct {
	Request
	model     gjson.Result
	dearer    []string // members that ask for more than a price covers
	stream    bool
	hideUsage bool // the stream's usage is asked for by us alone
	choices   int64
	estimate  Estimate
}

func prepare(request Request) (*prepared, error) {
	// With a key given twice, the provider might read another model or limit than the quota did.
	if body := jsontext.Value(request.Body); body.Kind() != '{' || !body.IsValid(jsontext.AllowInvalidUTF8(true)) {
		return nil, ErrBadRequest
	}
	p := &prepared{Request: request, choices: 1}
	var limit int64
	var wantsUsage, miscased bool
	for key, value := range gjson.ParseBytes(request.Body).ForEach {
		switch key.Str {
		case "model":
			p.model = value
		case "stream":
			p.stream = value.Bool()
		case "stream_options":
			wantsUsage = value.Get("include_usage").Bool()
		case "max_tokens", "max_completion_tokens", "max_output_tokens":
			if slices.Contains(p.API.limitMembers(), key.Str) {
				limit = max(limit, count(value))
			}
		case "n":
			p.choices = max(count(value), 1)
		case "service_tier", "speed", "fallbacks":
			if value.Type != gjson.Null && !isOrdinary(key.Str, value.Str) {
				p.dearer = append(p.dearer, key.Str)
			}
		default: // servers written in Go ignore a key's case
			miscased = miscased || strings.EqualFold(key.Str, "model")
		}
	}
	if miscased {
		return nil, ErrBadRequest
	}
	p.estimate.Input, p.estimate.NoLimit = estimateInput(request.Body), limit == 0
	p.estimate.Output = min(cmp.Or(limit, longestOutput)*p.choices, maxCount)
	if p.API == Embeddings {
		p.estimate.Output, p.estimate.NoLimit, p.stream = 0, false, false
	}
	if p.hideUsage = p.stream && p.API == ChatCompletions && !wantsUsage; !p.hideUsage {
		return p, nil
	}
	var err error
	if p.Body, err = sjson.SetBytes(p.Body, "stream_options.include_usage", true); err != nil {
		return nil, fmt.Errorf("%w: stream_options: %w", ErrBadRequest, err)
	}
	return p, nil
}

// isOrdinary reports a choice of tier, speed or fallback models that costs no more than the list price.
func isOrdinary(member, choice string) bool {
	return member != "fallbacks" && slices.Contains([]string{"auto", "default", "flex", "standard", "standard_only"}, choice)
}

// try asks one model once.
func (p *prepared) try(ctx context.Context, model policy.Model) (*Reply, *Failure) {
	key := strings.TrimSpace(os.Getenv(model.KeyEnv))
	if model.KeyEnv != "" && key == "" {
		return nil, &Failure{Model: model.Name, Err: fmt.Errorf("its key_env, %s, is not set", model.KeyEnv)}
	}
	reply, failure, limited := p.ask(ctx, model, key, true)
	// A model refuses a limit that is above its own, and then it needs none.
	if limited && failure != nil && failure.Status == http.StatusBadRequest {
		reply, failure, _ = p.ask(ctx, model, key, false)
	}
	return reply, failure
}

// ask sends one request. It says whether it gave the request an output limit, for lack of quota.
func (p *prepared) ask(ctx context.Context, model policy.Model, key string, mayLimit bool) (*Reply, *Failure, bool) {
	reservation := Reservation{Settle: func(*Usage) error { return nil }}
	if p.Reserve != nil {
		var err error
		if reservation, err = p.Reserve(ctx, model, p.estimate); err != nil {
			return nil, &Failure{Model: model.Name, Err: err}, false
		}
	}
	var limit int64
	if mayLimit && reservation.OutputLimit > 0 {
		limit = max(reservation.OutputLimit/p.choices, 1)
	}
	request, body, err := p.build(model, key, limit)
	if err != nil {
		return nil, &Failure{Model: model.Name, Err: errors.Join(err, reservation.Settle(nil))}, false
	}
	if p.stream && len(body) >= longBody {
		defer lendBody(request, body)()
	}
	reply := &Reply{Model: model, key: key, hideUsage: p.hideUsage, settle: reservation.Settle}
	reply.meter = meter{api: p.API, input: p.estimate.Input}
	failure := reply.start(ctx, request, p.stream)
	if failure == nil {
		return reply, nil, limit > 0
	}
	if err := reply.Close(); err != nil {
		failure.Err, failure.Temporary = errors.Join(failure.Err, err), false
	}
	return nil, failure, limit > 0
}

func (p *prepared) build(model policy.Model, key string, limit int64) (request *http.Request, body []byte, err error) {
	body, wanted := p.Body, p.model.Str
	if limit > 0 {
		if body, err = sjson.SetBytes(body, p.API.limitMembers()[0], limit); err != nil {
			return nil, nil, err
		}
	}
	if model.Price != nil { // which holds for one model, at its ordinary tier
		wanted = ""
		for _, member := range p.dearer {
			if body, err = sjson.DeleteBytes(body, member); err != nil {
				return nil, nil, err
			}
		}
	}
	if id := cmp.Or(model.Model, wanted, model.Name); id != p.model.Str {
		if body, err = sjson.SetBytes(body, "model", id); err != nil {
			return nil, nil, err
		}
	}
	if request, err = http.NewRequest(http.MethodPost, model.URL, bytes.NewReader(body)); err != nil {
		return nil, nil, err
	}
	request.URL.Path = p.API.path(request.URL.Path) + p.Suffix
	request.URL.RawQuery = strings.Trim(request.URL.RawQuery+"&"+p.Query, "&")
	request.Header = p.API.header(p.Header, key)
	return request, body, nil
}

// start sends the request and reads as far as it takes to know that the reply is good.
func (r *Reply) start(ctx context.Context, request *http.Request, stream bool) *Failure {
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.timeout = cmp.Or(r.Model.Timeout, defaultTimeout)
	r.timer = time.AfterFunc(r.timeout, func() { r.cancel(fmt.Errorf("no answer within %s", r.timeout)) })
	defer r.timer.Stop()

	response, err := transport().RoundTrip(request.WithContext(r.ctx))
	if err != nil {
		return r.broken(err)
	}
	r.Response = response
	if response.StatusCode/100 != 2 {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status alone will do
		return r.refused(response.StatusCode, body)
	}
	// Some providers leave the type out of a stream, and some ignore the wish for one.
	kind := response.Header.Get("Content-Type")
	if strings.HasPrefix(kind, "text/event-stream") || stream && !strings.Contains(kind, "json") {
		return r.startStream()
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxReply+1))
	switch value := jsontext.Value(body); {
	case err != nil:
		return r.broken(err)
	case len(body) > MaxReply:
		r.worked = true
		return &Failure{Model: r.Model.Name, Err: errTooLarge}
	case value.Kind() != '{' || !value.IsValid(jsontext.AllowInvalidUTF8(true)):
		return &Failure{Model: r.Model.Name, Err: fmt.Errorf("the reply is not a JSON object, so check its url: %s", excerpt(string(r.scrub(body))))}
	}
	reply := gjson.ParseBytes(body)
	if errorIn(reply).Exists() {
		return r.refused(0, body)
	}
	r.meter.whole(reply)
	r.Body, r.worked = body, true
	return nil
}

func (r *Reply) startStream() *Failure {
	r.events = sse.NewReader(streamBody{r}, MaxReply)
	for r.first.Data == nil {
		var err error
		if r.first, err = r.events.Next(); errors.Is(err, io.EOF) {
			return r.broken(errors.New("the stream ended before its first event"))
		} else if err != nil {
			return r.broken(err)
		}
	}
	if r.first.Name == "error" || errorIn(gjson.ParseBytes(r.first.Data)).Exists() {
		return r.refused(0, r.first.Data)
	}
	r.worked = true
	return nil
}
