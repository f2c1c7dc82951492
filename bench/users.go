//go:build linux

package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/trilock-project/trilock/bench/internal/worker"
)

// ownQueries are limited to the rows of the user 42.
func ownQueries(size int) []worker.Call {
	queries := calls(200/size, "postgres", "sql", func(s source) any {
		return strings.Join(times(size, func() string {
			return s.fill(s.pick("SELECT id, t_§name§ FROM orders WHERE user_id = '42' AND total > §n§|" +
				"SELECT o.id, b.title FROM orders o JOIN t_§name§ b ON b.id = o.item WHERE o.user_id = '42'|" +
				"SELECT id, price FROM t_§name§ WHERE id IN (SELECT item FROM orders WHERE user_id = '42' AND age > §n§)"))
		}), " UNION ALL ")
	})
	for i := range queries {
		queries[i].User = "42"
	}
	return queries
}

var (
	rowCheck = program{"Trilock", func(size int) trial {
		return newHome().library("check", policy+"tables: {rows: {orders: {user_id: user.id}}, hide: [orders.card]}", ownQueries(size))
	}}
	plainQueryCheck = program{"without row rules", func(size int) trial { return newHome().library("check", policy, ownQueries(size)) }}
)

// limitedUsers times a check that counts against its user's limit, once that many users have a total.
var limitedUsers = program{"Trilock", func(users int) trial {
	const limits = "limits: [{name: daily, tool: lookup, sum: args.amount, per: user.id, max: 1000000000, window: 24h}]"
	h := newHome()
	s := h.serve(policy+limits, h.store())
	const body = `{"tool":"lookup","arguments":{"amount":%d},"user":{"id":"u%d"}}`
	for c, user := s.connect(), 0; user < users; user++ {
		check(c.ask(http.MethodPost, "/v1/check", fmt.Sprintf(body, 1, user), allowed))
	}
	return s.requests("/v1/check", func(s source, _ int) string { return fmt.Sprintf(body, s.IntN(500), s.IntN(users)) }, users, allowed)
}}

// observedCheck times a check that the policy would deny.
var observedCheck = program{"Trilock", func(size int) trial {
	h := newHome()
	return h.serve(policy+"mode: observe\nrole: reader", h.store()).requests("/v1/check", checkBody, size, `"would":"deny"`)
}}

// codeRun times a throw-away sandbox that is given a file of that size, and copies it.
var codeRun = program{"Trilock", func(size int) trial {
	h := newHome()
	s := h.serve(policy+"  run_code: {level: auto}\nroles: {developer: {permissions: [code:run]}}", h.store())
	return s.requests("/v1/run", func(s source, size int) string {
		return asJSON(map[string]any{"command": []string{"cp", "in", "out"}, "files": []any{map[string]string{"path": "in", "text": s.code(size)}}})
	}, size, `"path":"out"`)
}}

// review times a command that holds the whole log against a changed policy.
func review(want string, words func(policy string) []string) program {
	return program{"Trilock", func(size int) trial {
		h := filled(size).home
		changed := h.file(policy + `files: {deny: ["docs/**"]}`)
		time.Sleep(200 * time.Millisecond) // a policy is read only once it has been left alone
		return h.processes(noInput, want, append([]string{trilock(), "--store", h.store()}, words(changed)...)...)
	}}
}

var (
	diffCommand  = review("files-deny: allow → deny", func(policy string) []string { return []string{"diff", policy} })
	learnCommand = review("mode: enforce", func(policy string) []string { return []string{"learn", "--policy", policy} })
)
