package state

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trilock-project/trilock/internal/content/flow"
	"github.com/trilock-project/trilock/internal/state/audit"
)

func TestSessionLogIsBoundedAndExpires(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	ada := SessionName{Agent: "ada", Session: "s"}
	entries := func(name SessionName, after int64) []SessionEntry {
		return must(f.ReadSession(ctx, name, OutsideLog, after))
	}
	equal(t, f.AppendSession(ctx, ada, OutsideLog, []byte("one"), true), nil)
	equal(t, f.another().AppendSession(ctx, ada, OutsideLog, []byte("two"), false), nil)
	equal(t, string(entries(ada, entries(ada, 0)[0].Seq)[0].Data), "two")
	equal(t, len(entries(SessionName{Agent: "eve", Session: "s"}, 0)), 0)
	equal(t, len(entries(SessionName{Agent: "ada", User: "bo", Session: "s"}, 0)), 0)

	const fit = flow.MaxBytes / maxBlob
	for _, flagged := range []bool{false, true} {
		for range 2 * fit {
			equal(t, f.AppendSession(ctx, ada, OutsideLog, make([]byte, maxBlob), flagged), nil)
		}
		equal(t, string(entries(ada, 0)[0].Data) == "one", !flagged)
	}
	equal(t, len(entries(ada, 0)), fit)
	contains(t, f.AppendSession(ctx, ada, OutsideLog, make([]byte, maxBlob+1), false), "is the most")

	f.pass(sessionIdle)
	f.expect(f.call(Allow, "read", `{}`), Allow)
	equal(t, len(entries(ada, 0)), 0)
}

func TestValues(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	pins := f.Values("pins")
	equal(t, f.race(func(f fixture, _ int) bool { return must(f.Values("pins").PutIfAbsent(ctx, "a/1", nil, time.Minute)) }), 1)
	f.pass(time.Minute)
	_, err := pins.Get(ctx, "a/1")
	equal(t, errors.Is(err, ErrNotFound), true)
	equal(t, must(pins.PutIfAbsent(ctx, "a/1", []byte("x"), 0)), true)
	equal(t, must(pins.PutIfAbsent(ctx, "a/1", []byte("y"), 0)), false)
	ok(t, pins.Put(ctx, "a/1", []byte("z"), 0))
	ok(t, pins.Put(ctx, "b/1", nil, 0))
	ok(t, f.Values("other").Put(ctx, "a/2", nil, 0))
	equal(t, fmt.Sprintf("%s", must(pins.List(ctx, "a/"))), "map[a/1:z]")
	equal(t, f.race(func(f fixture, _ int) bool {
		value, _ := f.Values("pins").Take(ctx, "a/1")
		return string(value) == "z"
	}), 1)
}

func TestCredentials(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	key := must(f.AddCredential(ctx, Credential{Kind: KindAgent, Name: "ada", Role: "reader"}, "grace"))
	equal(t, strings.Contains(f.onDisk(), key[len(KeyPrefix):]), false)
	server := f.another()
	equal(t, must(server.Authenticate(ctx, KindAgent, key)).Role, "reader")
	refused := func(f fixture, kind, key string) {
		t.Helper()
		_, err := f.Authenticate(ctx, kind, key)
		equal(t, errors.Is(err, ErrNotFound), true)
	}
	refused(server, KindApprover, key)
	refused(server, KindAgent, key+"A")

	must(f.Authenticate(ctx, KindAgent, key))
	ok(t, f.RevokeCredential(ctx, must(f.Credentials(ctx))[0].ID, "grace"))
	refused(f, KindAgent, key)
	time.Sleep(trustTime)
	refused(server, KindAgent, key)
	equal(t, len(f.records(audit.Filter{Kind: audit.KindAdmin, Agent: "ada"})), 2)

	for _, name := range []string{"", Everyone, "a\nb", " ada"} {
		_, err := f.AddCredential(ctx, Credential{Kind: KindAgent, Name: name}, "grace")
		contains(t, err, "can't be a name")
	}
}
