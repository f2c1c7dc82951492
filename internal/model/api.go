package model

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/trilock-project/trilock/internal/policy"
)

// An API is the shape of a request and its reply.
type API int

// The APIs. A request only ever goes to models that speak its own.
const (
	ChatCompletions API = iota // OpenAI's /chat/completions
	Responses                  // OpenAI's /responses
	Messages                   // Anthropic's /v1/messages
	Embeddings                 // OpenAI's /embeddings
)

const anthropicVersion = "2023-06-01"

func (a API) provider() string {
	switch a {
	case Messages:
		return policy.Anthropic
	case Embeddings:
		return policy.Embeddings
	default:
		return policy.OpenAI
	}
}

// limitMembers names the members that limit a reply's tokens. The first is the one to set.
func (a API) limitMembers() []string {
	switch a {
	case Responses:
		return []string{"max_output_tokens"}
	case Messages:
		return []string{"max_tokens"}
	default:
		return []string{"max_completion_tokens", "max_tokens"}
	}
}

// path follows each provider's SDKs: OpenAI's base address ends in /v1, and Anthropic's needn't.
func (a API) path(base string) string {
	base = strings.TrimRight(base, "/")
	switch a {
	case Responses:
		return base + "/responses"
	case Embeddings:
		return base + "/embeddings"
	case Messages:
		return strings.TrimSuffix(base, "/v1") + "/v1/messages"
	default:
		return base + "/chat/completions"
	}
}

// header returns the caller's headers with the provider's key in place of the caller's own.
func (a API) header(from http.Header, key string) http.Header {
	header := make(http.Header, len(from)+3)
	for name, values := range from {
		switch name = http.CanonicalHeaderKey(name); name {
		case "Authorization", "X-Api-Key", "Api-Key", "Cookie", "Proxy-Authorization",
			"Accept-Encoding", "Content-Encoding", "Content-Length", "Connection", "Keep-Alive", "Te", "Upgrade", "Expect":
		default:
			header[name] = values
		}
	}
	header.Set("Content-Type", "application/json")
	if a == Messages {
		header.Set("Anthropic-Version", cmp.Or(header.Get("Anthropic-Version"), anthropicVersion))
	}
	switch {
	case key == "":
	case a == Messages:
		header.Set("X-Api-Key", key)
	default:
		header.Set("Authorization", "Bearer "+key)
	}
	return header
}
