package gateway

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
)

// nameInToolset names a member of one of Anthropic's toolsets as browser__navigate. The policy's
// entry for the whole set stands for a member that has none, and for all if it denies the set.
func (x *exchange) nameInToolset(toolset, member string) string {
	name := x.qualified(toolset, member)
	whole, listed := x.policy.Tool(toolset, nil)
	_, hasOwn := x.policy.Tool(name, nil)
	if toolset != "" && listed && (!hasOwn || whole.Level == policy.Denied) {
		return toolset
	}
	return name
}

// toolUse returns a tool_use block's call. One that goes by its set's name has its own as the argument `action`.
func (x *exchange) toolUse(block gjson.Result, input string) *call {
	toolset, member := block.Get("toolset_name").Str, block.Get("name").Str
	c := newCall(block.Raw, block.Get("id").Str, x.nameInToolset(toolset, member), input)
	if c.Tool != toolset || !isObject([]byte(cmp.Or(input, "{}"))) {
		return c
	}
	c.Arguments = []byte(set(cmp.Or(input, "{}"), "action", member))
	if toolset == "browser" {
		c.Declared = &engine.Tool{Arguments: engine.Kinds{"url?": analyze.URL, "paths[]?": analyze.FileRead}}
	}
	return c
}

// browserTexts returns the titles and addresses in a browser_state block, which pages choose.
func browserTexts(block gjson.Result) (found document.Places) {
	for _, list := range []string{"tabs", "state_changes"} {
		for item := range elements(block.Get(list)) {
			for _, key := range []string{"title", "url", "path", "error"} {
				if text := item.Get(key); text.Type == gjson.String {
					found.Add(document.Text, key, text)
				}
			}
		}
	}
	return found
}

// takeBrowserState redacts a block in its own shape, since the provider makes the model's text of it.
func (x *exchange) takeBrowserState(result engine.Result, block gjson.Result) error {
	found := browserTexts(block)
	result.Parts = found.Parts
	inspection, err := x.Guard.Inspect(x.ctx, result)
	if err != nil {
		return err
	}
	shown := found.Fill(block, inspection.Redacted())
	if inspection.Scan.Injection {
		shown += "," + encode(object{"type": "text", "text": inspection.Warning()})
	}
	if shown != block.Raw {
		x.changes.Replace(block, shown)
	}
	return nil
}
