//go:build linux

package main

import "testing"

// Each way to time checks its program's answers, so a row that the product has outgrown fails here.
func TestOneRowOfEachWayToTime(t *testing.T) {
	*cache, *noPeers, *scales = t.TempDir(), true, 1
	if !report([]string{"library/rules", "hook/read", "hook/edit", "mcp/small", "api/check", "api/load", "cli/chat", "console/activity", "gateway/chat", "audit/verify"}) {
		t.Error("a row failed")
	}
}
