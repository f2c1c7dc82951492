package model

import (
	"strings"
	"testing"
)

func FuzzNoEventGivesANegativeCount(f *testing.F) {
	f.Add(`{"usage":{"prompt_tokens":-1,"completion_tokens":1e99}}`)
	f.Fuzz(func(t *testing.T, data string) {
		var reply Reply
		reply.take(&Event{Data: []byte(data)})
		if used := reply.Usage(); min(used.Input, used.CachedRead, used.CacheWrite, used.Output) < 0 {
			t.Fatalf("used %+v", used)
		}
	})
}

func TestEscapedSlashesDoNotMakeAPictureText(t *testing.T) {
	picture := strings.Repeat("iVBORw0KGgoAAAANSUhEUg/", 130_000)
	plain, escaped := estimateInput([]byte(picture)), estimateInput([]byte(strings.ReplaceAll(picture, "/", `\/`)))
	if escaped != plain || plain > 2*blobTokens {
		t.Errorf("%d tokens, and %d with escapes", plain, escaped)
	}
}
