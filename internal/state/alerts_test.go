package state

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/state/alert"
	"github.com/trilock-project/trilock/internal/state/audit"
)

type receiver struct {
	config alert.Config
	posts  chan gjson.Result
	down   atomic.Bool
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{posts: make(chan gjson.Result, 100)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		r.posts <- gjson.GetBytes(must(io.ReadAll(request.Body)), "data")
	}))
	t.Cleanup(server.Close)
	r.config.Channels = []alert.Channel{{Type: alert.Webhook, URL: server.URL + "/private-path", Secret: "shared words"}}
	return r
}

func (r *receiver) next(t *testing.T) gjson.Result {
	t.Helper()
	select {
	case post := <-r.posts:
		return post
	case <-time.After(30 * time.Second):
		t.Fatal("no alert came")
		return gjson.Result{}
	}
}

// alerting returns a store that delivers only when the test calls the returned function, which counts the posts.
func alerting(t *testing.T) (fixture, *receiver, func() int) {
	f, r := newFixture(t), newReceiver(t)
	f.settings.Alerts = r.config
	f.courier.retire()
	return f, r, func() int {
		ok(t, f.deliverDue(t.Context()))
		return len(r.posts)
	}
}

var critical = Event{Severity: audit.Critical, Type: audit.TypeTampering, Details: "It wrote to the policy."}

func TestAStormIsFoldedIntoOneAlert(t *testing.T) {
	f, r, deliver := alerting(t)
	ok(t, f.Event(t.Context(), f.caller(), Event{Severity: audit.High}))
	f.expect(f.call(Ask, "send", `{}`), Ask)
	equal(t, deliver(), 0)

	ok(t, f.Event(t.Context(), f.caller(), critical))
	equal(t, deliver(), 1)
	equal(t, r.next(t).Get("alerts.0.details").Str, critical.Details)
	for range 500 {
		ok(t, f.Event(t.Context(), f.caller(), critical))
	}
	equal(t, deliver(), 0)
	f.pass(time.Minute)
	f.race(func(f fixture, _ int) bool { return must(true, f.deliverDue(t.Context())) })
	equal(t, len(r.posts), 1)
	equal(t, r.next(t).Get("[count,alerts.#]").Raw, "[500,10]")
	equal(t, strings.Contains(f.onDisk(), "private-path") || strings.Contains(f.onDisk(), "shared words"), false)
}

func TestAlertsAreRetried(t *testing.T) {
	f, r, deliver := alerting(t)
	r.down.Store(true)
	ok(t, f.Event(t.Context(), f.caller(), critical))
	deliver()
	id := r.next(t).Get("id").Str
	equal(t, deliver(), 0)
	contains(t, must(f.Backlogs(t.Context()))[0].Problem, "status 502")

	f.pass(-24 * time.Hour)
	r.down.Store(false)
	deliver()
	equal(t, r.next(t).Get("id").Str, id)
	equal(t, len(must(f.Backlogs(t.Context()))), 0)

	r.down.Store(true)
	ok(t, f.Event(t.Context(), f.caller(), critical))
	f.pass(8 * 24 * time.Hour)
	deliver()
	contains(t, f.records(audit.Filter{Type: audit.TypeSystem})[0].Details, "Gave up on 1 alerts")
}

func TestWaitingApprovalLinksToItsCard(t *testing.T) {
	f, r, deliver := alerting(t)
	f.settings.Alerts.Approvals, f.settings.Alerts.ConsoleURL = true, "https://guard.example/"
	call := f.call(Ask, "send", `{}`)
	call.Shown = &Shown{Reason: "It goes to bob."}
	id := f.expect(call, Ask).RequestID
	f.expect(call, Ask)
	deliver()
	post := r.next(t)
	equal(t, post.Get("[count,alerts.0.link]").Raw, `[1,"https://guard.example/#/inbox/`+id+`"]`)
	equal(t, strings.Contains(post.Raw, "bob"), false)
}

func TestAlertsAreDeliveredUnasked(t *testing.T) {
	for name, finish := range map[string]func(*Store){
		"while running": func(*Store) {},
		"on closing":    func(s *Store) { ok(t, s.Close()) },
		"by a detached process": func(s *Store) {
			s.DetachAlerts(must(os.Executable()))
			ok(t, s.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, path := newReceiver(t), newLocation(t)
			s := must(Open(path))
			ok(t, s.Event(t.Context(), Actor{Settings: &Settings{Alerts: r.config}}, critical))
			finish(s)
			equal(t, r.next(t).Get("count").Int(), 1)
			ok(t, s.Close())
			for f := newFixture(t).open(path); len(must(f.Values("alerts").List(t.Context(), ""))) > 0; {
				time.Sleep(10 * time.Millisecond) // until the detached process is done with the folder
			}
		})
	}
}
