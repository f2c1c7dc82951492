package model

import "testing"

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
