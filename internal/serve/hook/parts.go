package hook

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/document"
	"github.com/trilock-project/trilock/internal/hosts"
	"github.com/trilock-project/trilock/internal/wordlist"
)

// Keys of the hosts' results: those that hold plain text, and those that say how to show it.
const (
	textKeys  = "text content stdout stderr output result"
	shapeKeys = "type mode status mimeType media_type"
)

// A result is a host's response, split into parts.
type result struct {
	document.Places
	response gjson.Result
	builtIn  bool
	// mediaBlocks gives, for each part that is media, its place among an MCP result's blocks.
	mediaBlocks map[int]int
	// marked says that the host has a wrapper of its own around the text.
	marked bool
}

func split(e *hosts.Event) *result {
	known, builtIn := e.Host.Tool(e.Tool)
	r := &result{response: gjson.ParseBytes(e.Response), builtIn: builtIn, mediaBlocks: map[int]int{}}
	blocks := blocksOf(r.response)
	switch {
	case known.Result == hosts.Unseen, !r.response.Exists():
	case builtIn, e.Host.Wrapper != "" && r.response.IsArray(), r.response.Type == gjson.String,
		r.response.Get("result").Type == gjson.String && hasOnly(r.response, "result"):
		r.addTexts(gjson.Result{}, "", r.response)
	case blocks == nil:
		r.Add(document.JSON, "", r.response)
	default:
		for at, block := range blocks {
			r.addBlock(at, block)
		}
		r.addMember(document.JSON, r.response, "structuredContent")
		r.addMember(document.Metadata, r.response, "_meta")
	}
	if e.Host.Wrapper != "" {
		r.unwrap(e.Host.Wrapper)
	}
	return r
}

// addTexts adds every string in a value of the host's own design.
func (r *result) addTexts(parent gjson.Result, key string, value gjson.Result) {
	switch {
	case value.Type == gjson.JSON:
		for name, member := range value.ForEach {
			r.addTexts(value, name.Str, member)
		}
	case value.Type != gjson.String, isShape(key, value.Str, r.builtIn):
	case isMedia(parent, key, value.Str):
		r.Add(document.Media, "", value)
	case wordlist.Has(textKeys, key):
		r.Add(document.Text, "", value)
	default:
		r.Add(document.Text, key, value)
	}
}

func isMedia(parent gjson.Result, key, text string) bool {
	hasType := (key == "data" || key == "blob") && (parent.Get("mimeType").Exists() || parent.Get("media_type").Exists())
	return hasType || document.String{Key: key, Text: text}.IsMedia()
}

// isShape takes in a host's own filePath, which repeats the call's argument.
func isShape(key, text string, builtIn bool) bool {
	return document.IsWord(text) && wordlist.Has(shapeKeys, key) || builtIn && key == "filePath"
}

func (r *result) addBlock(at int, block gjson.Result) {
	kind := block.Get("type").Str
	switch {
	case kind == "text" && block.Get("text").Type == gjson.String && hasOnly(block, "type text annotations _meta"):
		r.addMember(document.Text, block, "text")
		r.addMember(document.Metadata, block, "annotations")
		r.addMember(document.Metadata, block, "_meta")
	case kind == "image", kind == "audio", block.Get("resource.blob").Exists():
		first := len(r.Parts)
		r.addTexts(gjson.Result{}, "", block)
		if i := slices.IndexFunc(r.Parts[first:], func(part document.Part) bool { return part.Form == document.Media }); i >= 0 {
			r.mediaBlocks[first+i] = at
		}
	default:
		r.Add(document.JSON, "", block)
	}
}

func (r *result) addMember(form document.Form, object gjson.Result, key string) {
	if member := object.Get(key); member.Exists() {
		r.Add(form, "", member)
	}
}

// unwrap takes the lines of the host's own wrapper out of the texts.
func (r *result) unwrap(tag string) {
	isTag := func(line string) bool { return line == "<"+tag+">" || line == "</"+tag+">" }
	for i, part := range r.Parts {
		lines := strings.Split(part.Text, "\n")
		r.marked = r.marked || i == 0 && isTag(lines[0])
		r.Parts[i].Text = strings.Join(slices.DeleteFunc(lines, isTag), "\n")
	}
}

// blocksOf returns the content of an MCP result, which a host may give bare, or nil for anything else.
func blocksOf(response gjson.Result) []gjson.Result {
	if isMCPResult(response) {
		response = response.Get("content")
	}
	blocks, typed := []gjson.Result{}, response.IsArray()
	response.ForEach(func(_, block gjson.Result) bool {
		blocks, typed = append(blocks, block), typed && block.Get("type").Exists()
		return typed
	})
	if !typed {
		return nil
	}
	return blocks
}

func isMCPResult(value gjson.Result) bool {
	return value.Get("content").IsArray() && hasOnly(value, "content structuredContent isError _meta")
}

func hasOnly(value gjson.Result, keys string) bool {
	for key := range value.Map() {
		if !wordlist.Has(keys, key) {
			return false
		}
	}
	return true
}
