package gateway

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// opaqueKeys hold what a provider has signed or must recognise.
const opaqueKeys = `call_id tool_call_id tool_use_id previous_response_id model
	signature thought_signature encrypted_content encrypted_index file_data thinking`

// concealed returns a request with stand-ins in place of the personal data in all of its texts.
func (x *exchange) concealed(request []byte) ([]byte, error) {
	if !x.policy.Hiding().StandIns {
		return request, nil
	}
	conceal, err := x.Guard.Concealer(x.caller)
	if err != nil {
		return nil, err
	}
	return []byte(document.Rewrite(string(request), func(s document.String) string {
		if s.IsKey || wordlist.Has(opaqueKeys, s.Key) || s.IsMedia() || strings.HasPrefix(s.Text, "data:") {
			return s.Text
		}
		return conceal(s.Text)
	})), nil
}

func (c *call) isRestored() bool { return c.decision.Arguments != nil }

// restore puts the arguments that the guard judged, with the user's real values, in place of the model's.
func (c *call) restore() {
	if !c.isRestored() {
		return
	}
	judged := string(c.decision.Arguments)
	if gjson.Get(c.wire, "toolset_name").Str == c.Tool {
		judged = remove(judged, "action") // which toolUse added
	}
	if c.freeForm {
		judged = gjson.Get(judged, "input").Str
	}
	for _, path := range []string{"function.arguments", "custom.input", "arguments", "input", "action", "operation"} {
		switch value := gjson.Get(c.wire, path); value.Type {
		case gjson.String:
			c.wire, c.input = set(c.wire, path, judged), judged
			return
		case gjson.JSON:
			c.wire, c.input = set(c.wire, path, raw(judged)), judged
			return
		}
	}
}
