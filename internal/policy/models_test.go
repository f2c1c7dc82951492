package policy

import (
	"strings"
	"testing"
)

func TestModelMistakesAreNamedWithoutTheSecret(t *testing.T) {
	const good = "name: m, api: openai, url: 'https://api.example/v1'"
	for section, want := range map[string]string{
		"models: [{api: openai, url: 'https://api.example'}]":                     "needs a name",
		"models: [{name: m, api: opneai, url: 'https://api.example'}]":            "openai, anthropic or embeddings",
		"models: [{name: m, api: openai, url: 'localhost:8080'}]":                 "http or https",
		"models: [{name: m, api: openai, url: 'https://me:hunter2@api.example'}]": "key_env",
		"models: [{" + good + ", key_env: sk-hunter2}]":                           "not the secret",
		"models: [{" + good + ", timeout: -1s}]":                                  "negative",
		"models: [{" + good + ", price: {input: 1}}]":                             "both input and output",
		"retry: {rounds: -1}": "negative",
	} {
		_, err := Parse([]byte("version: 1\n"+section), "", Default)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", section, err)
		}
	}
}
