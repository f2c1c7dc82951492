package console

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/serve/replay"
	"github.com/trilock-project/trilock/internal/state/approval"
)

type trialCall struct {
	Tool string `json:"tool"`
	// Arguments is JSON as it was typed, so that the guard sees its faults too. With no Tool, it is a whole call.
	Arguments string `json:"arguments"`
	Role      string `json:"role"`
}

func (c *console) tryCall(r *http.Request, _ approval.Person, in trialCall) (any, error) {
	line := replay.Line{Tool: strings.TrimSpace(in.Tool), Arguments: []byte(strings.Trim(in.Arguments, "\ufeff \t\r\n")), Role: in.Role}
	if line.Tool == "" && gjson.ValidBytes(line.Arguments) {
		// The members of `trilock check`, of a hook's input, and of a model's tool call.
		whole := gjson.ParseBytes(line.Arguments)
		line.Tool = whole.Get("[tool,tool_name,name,function.name].0").Str
		line.Arguments = []byte(whole.Get("[arguments,tool_input,input,function.arguments].0").Raw)
		line.Cwd = whole.Get("cwd").Str
	}
	call, err := line.Call()
	if err != nil {
		return nil, refusal{http.StatusBadRequest, "Name the tool, or paste a whole call as JSON."}
	}
	return c.Guard.Transcript().Check(r.Context(), call), nil
}

type trialText struct {
	Text    string `json:"text"`
	Channel string `json:"channel"`
}

func (c *console) tryText(_ *http.Request, _ approval.Person, in trialText) (any, error) {
	channel, err := injection.ParseChannel(in.Channel)
	if err != nil {
		return nil, badRequest(err)
	}
	redacted, counts := c.Guard.Redactor().Text(in.Text, redact.All)
	return map[string]any{"scan": injection.Scan(in.Text, channel), "redacted": redacted, "redactions": counts}, nil
}
