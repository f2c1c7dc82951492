package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/model"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/serve/server"
	"github.com/trilock-project/trilock/internal/state"
)

// A problem is an error as a client is told of it.
type problem struct {
	status        int
	code, message string
	temporary     bool
	header        http.Header
	// body, if set, is the provider's own error.
	body string
	// refusals has one where the guard refused the request.
	refusals []refusal
}

func (p *problem) Error() string { return p.message }

func badRequest(message string) *problem {
	return &problem{status: http.StatusBadRequest, message: message}
}

func badReply(cause string) *problem {
	return &problem{status: http.StatusBadGateway, message: "The model's reply can't be used: " + cause + "."}
}

func (p *problem) answer(w http.ResponseWriter, c codec) {
	maps.Copy(w.Header(), p.header)
	// Both providers' SDKs put this before the status.
	w.Header().Set("X-Should-Retry", strconv.FormatBool(p.temporary))
	addRefusals(w.Header(), refusalHeader, p.refusals)
	writeJSON(w, p.status, cmp.Or(p.body, withRefusals(c.problem(p), p.refusals)))
}

func failer(c codec) server.Failer {
	return func(w http.ResponseWriter, status int, message string) {
		(&problem{status: status, message: message, temporary: status == http.StatusServiceUnavailable}).answer(w, c)
	}
}

func (x *exchange) explain(err error) *problem {
	if failed, ok := errors.AsType[*model.Error](err); ok {
		return x.explainFailures(failed)
	}
	if known, ok := errors.AsType[*problem](err); ok {
		return known
	}
	if refusal, ok := errors.AsType[*engine.Refusal](err); ok && refusal.Rule != policy.RuleError {
		return x.refused(refusal.Decision)
	}
	switch {
	case errors.Is(err, model.ErrBadRequest):
		return badRequest(fmt.Sprintf("Trilock can't relay this: %v.", err))
	case errors.Is(err, model.ErrNoModel):
		return &problem{status: http.StatusNotFound, code: "model_not_found", message: fmt.Sprintf("Trilock can't relay this: %v.", err)}
	case x.ctx.Err() != nil:
		return &problem{status: http.StatusRequestTimeout, message: "The request was cancelled."}
	}
	x.Log.Error("a request failed", "error", err)
	return &problem{status: http.StatusServiceUnavailable, temporary: true,
		message: "The guard failed, so nothing is allowed. The server's log has the cause."}
}

func (x *exchange) refused(decision engine.Decision) *problem {
	p := &problem{status: http.StatusForbidden, code: decision.Rule,
		message: fmt.Sprintf("Trilock refused this request [%s]. %s", decision.Rule, decision.Reason)}
	p.refusals = []refusal{x.refusalOf(decision)}
	// Each coding agent has one status at which it shows the message and doesn't try again.
	switch {
	case x.host != nil && x.codec.api() == model.Messages:
		p.status = http.StatusTooManyRequests
	case x.host != nil:
		p.status = http.StatusBadRequest
	case decision.Rule == state.RuleQuota:
		p.status, p.code = http.StatusTooManyRequests, "insufficient_quota"
	}
	if decision.RetryAfter > 0 {
		p.header = http.Header{"Retry-After": {fmt.Sprintf("%.0f", math.Ceil(decision.RetryAfter.Seconds()))}}
	}
	return p
}

// explainFailures speaks for the model that was tried first. Clients act on a provider's own
// error, such as that of a context which is too long, so it passes.
func (x *exchange) explainFailures(failed *model.Error) *problem {
	first := failed.Failures[0]
	if refusal, ok := errors.AsType[*engine.Refusal](first); ok {
		return x.explain(refusal)
	}
	p := &problem{status: http.StatusBadGateway, message: fmt.Sprintf("Trilock: %v.", failed), temporary: first.Temporary,
		header: passed(first.Header, replyHeaders)}
	for _, failure := range failed.Failures {
		// The client's own key is fine, and the provider's words may quote a part of the gateway's.
		if failure.Status == http.StatusUnauthorized {
			failure.Err, failure.Status = errors.New("the provider rejected the gateway's key"), 0
			p.message = fmt.Sprintf("Trilock: %v.", failed)
		}
	}
	if first.Status >= http.StatusBadRequest {
		p.status = first.Status
		if isObject(first.Body) && gjson.GetBytes(first.Body, "error").IsObject() {
			p.body = string(first.Body)
		}
	}
	return p
}

// openAI is what its two APIs share.
type openAI struct{}

func (openAI) problem(p *problem) string { return encode(object{"error": openAIError(p)}) }

func openAIError(p *problem) object {
	detail := object{"message": p.message, "type": "invalid_request_error", "param": nil, "code": nil}
	if p.code != "" {
		detail["code"] = p.code
	}
	switch {
	case p.status == http.StatusTooManyRequests:
		detail["type"] = cmp.Or(p.code, "rate_limit_error")
	case p.status >= http.StatusInternalServerError:
		detail["type"] = "server_error"
	}
	return detail
}

func (messages) problem(p *problem) string {
	kind := "invalid_request_error"
	switch {
	case p.status == http.StatusUnauthorized:
		kind = "authentication_error"
	case p.status == http.StatusForbidden:
		kind = "permission_error"
	case p.status == http.StatusNotFound:
		kind = "not_found_error"
	case p.status == http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case p.status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case p.status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	return encode(object{"type": "error", "error": object{"type": kind, "message": p.message}})
}
