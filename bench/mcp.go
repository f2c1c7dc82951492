//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"
)

// changingLookup is the policy with a lookup that isn't known to only read.
var changingLookup = strings.Replace(policy, "lookup: {level: auto, does: [api:get]}", "lookup: {level: auto, does: [api:post]}", 1)

// mcpProxy times the same call with and without the proxy, and takes the difference.
func mcpProxy(policy string) program {
	return program{"Trilock", func(size int) trial {
		h := newHome()
		server := []string{built("./workers/mcp"), h.file(texts(source.english, size, min(2000*size, 10_000_000)))}
		direct := mcpCalls(h, size, server...)
		return added(mcpCalls(h, size, append([]string{trilock(), "mcp", "--policy", h.file(policy), "--"}, server...)...), direct)
	}}
}

const mcpCall = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"lookup","arguments":{"word":%q}}}`

// mcpGateway does the same for `trilock serve` in front of a remote server.
var mcpGateway = program{"Trilock", func(size int) trial {
	results := newSource()
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		check(json.NewDecoder(r.Body).Decode(&request))
		result := `{"content":[{"type":"text","text":` + asJSON(results.english(size)) + `}]}`
		if request.Method == "tools/list" {
			result = `{"tools":[{"name":"lookup","inputSchema":{"type":"object","properties":{"word":{"type":"string"}}}}]}`
		}
		w.Header().Set("Content-Type", "application/json")
		must(fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result))
	}))
	afterTrial.add(remote.Close)
	h := newHome()
	gateway := h.serve(policy+fmt.Sprintf("  mcp__words__lookup: {level: auto, does: [api:get]}\nmcp_servers: {words: {url: %q}}", remote.URL), h.store())
	body := func(s source, _ int) string { return fmt.Sprintf(mcpCall, s.IntN(1e9), s.name()) }
	direct := server{address: remote.Listener.Addr().String()}
	return added(gateway.requests("/mcp/words", body, size, `"}]}}`), direct.requests("/", body, size, `"content"`))
}}

func added(through, direct trial) trial {
	return trial{func() time.Duration { return through.sample() - direct.sample() }, through.peakKiB}
}

func mcpCalls(h home, size int, words ...string) trial {
	command := h.command(context.Background(), words...)
	requests, replies := must(command.StdinPipe()), bufio.NewReaderSize(must(command.StdoutPipe()), 4<<20)
	keep(&afterTrial, command)
	s, id := newSource(), 0
	return trial{func() time.Duration {
		id++
		start := time.Now()
		must(fmt.Fprintf(requests, mcpCall+"\n", id, s.name()))
		reply := must(replies.ReadSlice('\n'))
		took := time.Since(start)
		if len(reply) < size || !bytes.Contains(reply, []byte(`"content"`)) || bytes.Contains(reply, []byte(`"isError":true`)) {
			panic(string(reply))
		}
		return took
	}, peakOf(command)}
}
