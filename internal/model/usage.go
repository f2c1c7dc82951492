package model

import (
	"bytes"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state/quota"
)

const (
	bytesPerToken = 3       // about right for Chinese and for JSON, and a little high for English
	longestOutput = 128_000 // tokens reserved for a request that sets no limit
	blobTokens    = 2000    // an image or a document, which isn't charged by its length in base64
	maxCount      = 1e9     // keeps a hostile count from overflowing a sum or a price
)

// Usage counts tokens. No token is in two fields, whichever way the API reports them.
type Usage = quota.Tokens

// A meter finds out what a reply used, even one that stops before the provider has said.
type meter struct {
	api      API
	reported Usage
	apart    Usage // Anthropic's compactions, which its totals leave out
	hasInput bool
	final    bool // reported.Output is the whole count
	finished bool // a Chat Completions choice gave its finish_reason

	input   int64 // estimated tokens
	written int64 // bytes of output seen
	deltas  int64 // each holds a token at least
}

func (m *meter) total() Usage {
	used := m.reported
	if !m.hasInput {
		used.Input = m.input
	}
	if !m.final && m.api != Embeddings {
		used.Output = max(used.Output, m.deltas, m.written/bytesPerToken)
	}
	return sum(used, m.apart)
}

// combine applies a function to each pair of counts.
func combine(a, b Usage, with func(a, b int64) int64) Usage {
	return Usage{
		Input: with(a.Input, b.Input), Output: with(a.Output, b.Output), CachedRead: with(a.CachedRead, b.CachedRead),
		CacheWrite: with(a.CacheWrite, b.CacheWrite), CacheWrite1h: with(a.CacheWrite1h, b.CacheWrite1h),
	}
}

func sum(a, b Usage) Usage { return combine(a, b, func(a, b int64) int64 { return a + b }) }

func (m *meter) whole(reply gjson.Result) {
	m.written = int64(len(reply.Raw))
	m.final = m.read(reply.Get("usage"))
}

// event reports whether the event gave usage.
func (m *meter) event(event gjson.Result) (usage bool) {
	for key, value := range event.ForEach {
		switch key.Str {
		case "message": // message_start, whose output count is only the first token
			m.read(value.Get("usage"))
		case "response":
			usage = m.read(value.Get("usage"))
		case "usage":
			usage = m.read(value)
		case "delta":
			m.delta(value)
		case "choices":
			for _, choice := range value.Array() {
				m.delta(choice.Get("delta"))
				m.finished = m.finished || choice.Get("finish_reason").Str != ""
			}
		}
	}
	m.final = m.final || usage
	return usage
}

func (m *meter) delta(delta gjson.Result) {
	m.deltas++
	m.written += textLength(delta, 5)
}

func textLength(value gjson.Result, depth int) (length int64) {
	if value.Type != gjson.JSON || depth == 0 {
		return int64(len(value.Str))
	}
	for key, inner := range value.ForEach {
		if key.Str != "type" {
			length += textLength(inner, depth-1)
		}
	}
	return length
}

// read takes in a usage object, and reports whether it counted the output. Anthropic's later
// objects are running totals that may leave fields out or null, so each field keeps its highest value.
func (m *meter) read(usage gjson.Result) bool {
	if !usage.IsObject() {
		return false
	}
	if steps := usage.Get(`iterations.#(type=="compaction")#`).Array(); len(steps) > 0 {
		m.apart = Usage{}
		for _, step := range steps {
			m.apart = sum(m.apart, m.api.tokens(step))
		}
	}
	now := m.api.tokens(usage)
	// A later object may give all cache writes as one number.
	if known := m.reported.CacheWrite1h; now.CacheWrite1h == 0 {
		now.CacheWrite = max(now.CacheWrite-known, 0)
	}
	m.reported = combine(m.reported, now, func(a, b int64) int64 { return max(a, b) })
	m.hasInput = m.hasInput || now.Total() > now.Output
	return now.Output > 0
}

func (a API) tokens(usage gjson.Result) Usage {
	input, output, details := "input_tokens", "output_tokens", "input_tokens_details"
	if a == ChatCompletions || a == Embeddings {
		input, output, details = "prompt_tokens", "completion_tokens", "prompt_tokens_details"
	}
	used := Usage{Input: count(usage.Get(input)), Output: count(usage.Get(output))}
	if a == Messages {
		used.CachedRead, used.CacheWrite = count(usage.Get("cache_read_input_tokens")), count(usage.Get("cache_creation_input_tokens"))
		used.CacheWrite1h = count(usage.Get("cache_creation.ephemeral_1h_input_tokens"))
		used.CacheWrite = max(used.CacheWrite-used.CacheWrite1h, 0)
	} else { // OpenAI's input count includes the cached tokens
		cache := usage.Get(details)
		used.CachedRead, used.CacheWrite = count(cache.Get("cached_tokens")), count(cache.Get("cache_write_tokens"))
		used.Input = max(used.Input-used.CachedRead-used.CacheWrite, 0)
	}
	// Some providers count reasoning only in the total, and charge it as output.
	if rest := max(count(usage.Get("total_tokens"))-used.Total(), 0); a == Embeddings {
		used.Input += rest
	} else {
		used.Output += rest
	}
	return used
}

func count(value gjson.Result) int64 {
	if number := value.Float(); number > 0 {
		return int64(min(number, maxCount))
	}
	return 0
}

// estimateInput guesses a request's tokens from its length.
func estimateInput(body []byte) int64 {
	var length int64
	for len(body) > 0 {
		// Up to a space that comes this soon, there is no blob to look for.
		end := bytes.LastIndexByte(body[:min(len(body), longestWord)], ' ') + 1
		if end > 0 {
			length, body = length+int64(end), body[end:]
			continue
		}
		var word []byte
		word, body, _ = bytes.Cut(body, []byte(" "))
		length += lengthWithoutBlobs(word)
	}
	return length/bytesPerToken + 1
}

const longestWord = blobTokens * bytesPerToken

func lengthWithoutBlobs(body []byte) (length int64) {
	var run int64
	for i, c := range body {
		if c == '\\' && i+1 < len(body) && body[i+1] == '/' { // as PHP's and Swift's JSON escape it
			continue
		}
		if c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '/' && c <= '9' || c == '+' {
			run++
		} else {
			run = 0
		}
		if run <= longestWord {
			length++
		}
	}
	return length
}
