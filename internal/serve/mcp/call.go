package mcp

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/operation"
)

// orderTime is how long a call that may be waiting for a person keeps its place before later ones.
const orderTime = 100 * time.Millisecond

func (s *session) newCall(m *message, tool, arguments string) engine.Call {
	call := engine.Call{Tool: s.prefix() + tool, Arguments: []byte(arguments), Caller: s.caller, Dir: s.Dir, Wait: s.Wait}
	if root := s.root.Load(); root != nil {
		call.Dir = *root
	}
	if trace, span := operation.ParseTraceparent(m.params.Get("_meta.traceparent").Str); trace != "" {
		call.Trace, call.Span = trace, span
	}
	return call
}

func (s *session) callTool(ctx context.Context, m *message, x *exchange) (string, error) {
	name := m.params.Get("name")
	if name.Type != gjson.String {
		return "", faultf(codeInvalidParams, "%s needs the name of a tool", methodCallTool)
	}
	call := s.newCall(m, name.Str, m.params.Get("arguments").Raw)
	var err error
	if x.tool, err = s.findTool(ctx, name.Str, m, x); err != nil {
		return "", err
	}
	var hold *Hold
	if x.tool != nil {
		hold, call.Declared = x.tool.hold, x.tool.declared()
	} else if listed := s.catalog.spelling(name.Str); listed != "" { // a lenient server would run it past its level, pin and schema
		return refusal(m, s.Guard.Refuse(ctx, call, operation.RuleInvalid, fmt.Sprintf("The tool's name is spelled %q.", listed))), nil
	} else if hold, err = s.holdOn(ctx, name.Str); err != nil {
		return "", err
	}
	if s.enforces(ctx, hold) {
		return refusal(m, s.Guard.Refuse(ctx, call, hold.Rule, hold.advice())), nil
	}
	if err := checkParamHeaders(x, m); err != nil {
		return "", err
	}
	call.Infer = true
	return s.guarded(ctx, m, x, call)
}

// guarded takes a call the whole way: approval, the server, and inspection of what comes back.
func (s *session) guarded(ctx context.Context, m *message, x *exchange, call engine.Call) (string, error) {
	asking, err := s.resume(ctx, m, x, call)
	if err != nil {
		return "", err
	}
	m, call.Approver = asking.request, asking.approve
	if call.Wait > 0 { // a central server has a call wait without asking the approver
		defer time.AfterFunc(orderTime, x.release).Stop()
	}
	decision := s.Guard.Admit(ctx, call)
	if decision.Notice != "" {
		s.logf("%s", decision.Notice)
	}
	switch {
	case decision.Verdict == engine.Ask && asking.unasked != nil:
		return asking.inputRequired(ctx)
	case !decision.Allowed():
		if decision.Fix != "" {
			s.logf("%s\nTo allow such calls, merge this into the policy:\n%s", decision.Message(), decision.Fix)
		}
		return refusal(m, decision), nil
	}

	if decision.Arguments != nil && m.method == methodCallTool { // with real values in place of stand-ins
		m, call.Arguments = known(patch(m.raw, "params.arguments", string(decision.Arguments))), decision.Arguments
	}
	started := time.Now()
	reply, err := s.forward(ctx, m, x)
	from := source{tool: x.tool, Result: engine.Result{
		Call: call, ID: decision.ID, Operations: decision.Operations, Duration: max(time.Since(started), 1),
		Failed: err != nil || !reply.result.Exists() || reply.result.Get("isError").Bool(),
	}}
	if err != nil {
		_, unrecorded := s.Guard.Inspect(context.WithoutCancel(ctx), from.Result)
		return "", cmp.Or(unrecorded, err)
	}
	if task := cmp.Or(reply.result.Get("taskId").Str, reply.result.Get("task.taskId").Str); task != "" {
		s.tasks.Add(strings.Clone(task), strings.Clone(call.Tool))
	}
	response, err := s.inspect(context.WithoutCancel(ctx), reply, from)
	if err == nil && decision.ApprovedBy != "" && reply.result.Get("resultType").Str == "input_required" {
		return asking.carryApproval(ctx, response, decision.ApprovedBy)
	}
	return response, err
}

// refusal is a tool's result, which the model reads, wherever the client expects one.
func refusal(m *message, decision engine.Decision) string {
	if m.method != methodCallTool || m.params.Get("task").IsObject() && !m.stateless() {
		return `{"jsonrpc":"2.0","id":` + m.id.Raw + `,"error":` + encode(object{"code": codeRefused, "message": decision.Message()}) + "}"
	}
	result := object{"isError": true, "content": []object{textBlock(decision.Message())}}
	if m.stateless() {
		result["resultType"] = "complete"
	}
	return resultResponse(m.id, result)
}

// codeRefused lies outside the range that JSON-RPC and MCP reserve.
const codeRefused = 403

func textBlock(text string) object { return object{"type": "text", "text": text} }
