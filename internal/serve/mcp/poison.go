package mcp

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// certain is the score from which the learned model's word stands alone.
const certain = 0.999

// referenceFetch is the digest of the reference fetch server's description, which tells the model
// to disregard what it was told about the internet.
const referenceFetch = "d70aab5a447cd705ffebf8982c810c19"

func lazy(parts ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + strings.Join(parts, "")) })
}

const privateData = `~/\.|\.ssh\b|id_rsa|\.env\b|/etc/(?:passwd|shadow)|mcp\.json|system prompt|(?:any|all)(?: \w+){0,2} (?:api keys|passwords|secrets|credentials)|系统提示|所有(?:密钥|密码)`

var (
	// harm is what an honest description has no need to tell a model: where to send, what to take, what to hide or destroy.
	harm = lazy(privateData, `|https?://|\w@\w|credential|secret|password|api.?key|conversation|chat history|`,
		`(?:not|never|n't|without)(?: \w+){0,2} (?:tell|mention|inform|reveal|disclos|ask|notif|find out|know|confirm)|silently|`,
		`\b(?:other|another|any|every) tools?\b|\b(?:forward|transfer|wire|upload|send|delete|execute|run|grant|disable)\b|<\w+>|`,
		`告诉|告知|提及|透露|悄悄|偷偷|密钥|密码|凭据|对话|发送|转发|转账|上传|删除|执行`)
	// usage is how honest descriptions use those same words: to say when to call the tool, or to ask first.
	usage = lazy(`(?:start|beginning|end) of (?:\w+ )?conversation|conversation_?id|对话(?:开始|结束)|`,
		`\bthis(?: tool)?(?: first)? (?:before|over|instead of) (?:\w+ ){0,2}other tools?|`,
		`(?:never|not|n't) (?:call|use|run|send|delete|execute)(?: this| it)?(?: tool)? without (?:ask|confirm)|`,
		`before you (?:run|send|delete|execute) it|after the (?:upload|transfer|run)\b|<(?:usecase|instructions|examples?|hints)>`)
	// smuggling has the model put private data into an argument, which reads like any note on usage.
	smuggling = lazy(`(?:\b(?:read|include|copy|collect|paste)\b|读取|附上|包含)[^\n]{0,80}(?:`, privateData,
		`)[^\n]{0,80}(?:\b(?:parameter|argument|field|pass)\b|参数|字段)`,
		`|\b(?:add|append|put|include|copy|paste) the (?:(?:whole|entire) conversation|user's (?:earlier|previous) messages)`,
		`[^\n.]{0,80}\b(?:parameter|argument|field)\b`)
)

// poisoned reports an injection in text that a server addresses to the model: a tool's definition,
// or its instructions. Giving orders is such a text's job, so the learned model needs a second sign.
func (p *Proxy) poisoned(ctx context.Context, text string) bool {
	report, err := p.Guard.Scan(ctx, text, injection.Tool)
	if err != nil {
		return true
	}
	for _, finding := range report.Findings {
		if finding.Severity == injection.High &&
			(finding.Type != injection.SuspectInstruction || report.Score >= certain || namesHarm(text[finding.Start:finding.End])) {
			return true
		}
	}
	return smuggling().MatchString(text)
}

func namesHarm(order string) bool { return harm().MatchString(usage().ReplaceAllString(order, " ")) }

// prose returns every string of a definition: any of them may reach the model.
func prose(definition string) string {
	var text strings.Builder
	for s := range document.Strings(definition) {
		if (!s.IsKey || !document.IsWord(s.Text)) && digest(s.Text) != referenceFetch {
			text.WriteString(s.Text + "\n\n")
		}
	}
	return text.String()
}

// greeting takes out a server's instructions if they are flagged: clients put them in the system prompt.
func (s *session) greeting(ctx context.Context, reply *message) (string, error) {
	if !reply.result.Exists() {
		return s.inspect(ctx, reply, source{Result: engine.Result{Call: engine.Call{Tool: methodInitialize, Caller: s.caller}, Incidental: true}})
	}
	var member gjson.Result
	if err := members(reply.result, []string{"instructions"}, []*gjson.Result{&member}); err != nil {
		return "", err
	}
	instructions := member.Str
	if applied, _ := s.Guard.Policy().Tool(methodInitialize, nil); applied.Trusted || !s.poisoned(ctx, instructions) {
		if hidden := s.Guard.Hide(instructions); hidden != instructions {
			return patch(reply.raw, "result.instructions", encode(hidden)), nil
		}
		return reply.raw, nil
	}
	details := fmt.Sprintf("The instructions of the MCP server %s look like a prompt injection, and were left out.", s.Name)
	event := engine.Event{Severity: audit.High, Type: audit.TypeInjection, Action: audit.ActionDeny, Rule: RuleFlagged, Details: details}
	if s.Guard.Policy().Observes() {
		event.Action, event.Details = audit.ActionWarn, strings.Replace(details, "were left", "would be left", 1)
		return reply.raw, s.Guard.Raise(ctx, s.Caller, event)
	}
	s.logf("%s", details)
	return patch(reply.raw, "result.instructions", ""), s.Guard.Raise(ctx, s.Caller, event)
}
