package doctor

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/alert"
	"github.com/trilock-project/trilock/internal/state/approval"
)

// deliver sends the test alert, once for all checks.
func (e *exam) deliver(ctx context.Context) error {
	e.alertOnce.Do(func() {
		var store *state.Store
		if store, e.undelivered = e.twin.Store(); e.undelivered == nil {
			e.undelivered = store.TestAlerts(ctx, e.policy.Alerts)
		}
	})
	return e.undelivered
}

func (e *exam) alerts(ctx context.Context) Check {
	if e.Remote {
		return onServer("The server sends the alerts, and doesn't show its channels to an agent.")
	}
	if !slices.ContainsFunc(e.policy.Alerts.Channels, alert.Channel.IsGeneral) {
		return fail("Put a webhook's address in ALERT_URL, and set `alerts: {channels: [{type: slack, url_env: ALERT_URL}]}`. Other types: feishu, dingtalk, webhook.",
			"No channel takes alerts, so nobody hears of an attack.")
	}
	if err := e.deliver(ctx); err != nil {
		return fail("Correct that channel's address or secret under alerts.channels.", "The test alert wasn't delivered: %v.", err)
	}
	var labels []string
	for _, channel := range e.policy.Alerts.Channels {
		labels = append(labels, channel.Label())
	}
	return pass("A test alert was delivered to %s.", list(labels))
}

func (e *exam) approval(ctx context.Context) Check {
	if e.Remote {
		return onServer("Only the server's approvers answer, and an agent's key can't see who they are.")
	}
	for _, answer := range []engine.Answer{engine.Once, engine.Decline} {
		if err := e.askAndAnswer(ctx, answer); err != nil {
			return fail("See that no rule denies every call, and give people time to answer: `approvals: {expiry: 30m}`.", "%s.", sentence(err))
		}
	}
	if check, failed := e.groupProblem(ctx); failed {
		return check
	}
	const worked = "A call waited, ran on a yes and stopped on a no"
	alerts := e.policy.Alerts
	announced := alerts.Approvals && slices.ContainsFunc(alerts.Channels, alert.Channel.IsGeneral)
	if announced && !e.skips(alertsCheck) && e.deliver(ctx) == nil {
		return pass("%s. Waiting calls are announced on the alert channels.", worked)
	}
	unwatched := e.consoleProblem(ctx)
	switch {
	case unwatched == "":
		return pass("%s. The console is up, and an approver has a key.", worked)
	case announced && e.skips(alertsCheck):
		return Check{Skipped: true, Detail: worked + ". Its announcement goes by the alerts, which were left out."}
	case announced:
		return fail("Mend the alerts first.", "A waiting call is announced on a channel that didn't take the test alert.")
	}
	return fail("Set `alerts: {approvals: true}` with a channel. Or run `trilock serve` and `trilock invite NAME`, and set alerts.console_url.",
		"Only a terminal shows a waiting call: no alert announces it, and %s.", unwatched)
}

// groupProblem finds a group of approvers whose requests nobody could answer, or would hear of.
func (e *exam) groupProblem(ctx context.Context) (check Check, failed bool) {
	var groups approval.Groups
	for _, p := range e.policy.WithTeams() {
		for _, tool := range p.Tools {
			groups = groups.With(tool.Approvers)
		}
		for _, rule := range p.Rules {
			groups = groups.With(rule.Approvers)
		}
		for _, limit := range p.Limits {
			groups = groups.With(limit.Approvers)
		}
	}
	var keys []state.Credential
	if store, err := e.guard.Store(); err == nil {
		keys, _ = store.Credentials(ctx) // a store that can't be read has no members
	}
	for _, group := range groups {
		isMember := func(key state.Credential) bool { return slices.Contains(key.Groups, group) }
		if e.policy.OIDC == nil && !slices.ContainsFunc(keys, isMember) {
			return fail(fmt.Sprintf("Run `trilock keys add NAME --approver --group %s`.", group),
				"The group %s has no member, so nobody can answer its requests.", group), true
		}
		isOwn := func(channel alert.Channel) bool { return channel.Approvers == group }
		if !slices.ContainsFunc(e.policy.Alerts.Channels, isOwn) && e.consoleProblem(ctx) != "" {
			return fail(fmt.Sprintf("Add an alert channel whose `approvers` is %s, or set alerts.console_url.", group),
				"No channel announces the requests of the group %s, and no console shows them.", group), true
		}
	}
	return Check{}, false
}

// askAndAnswer uses the twin's store, so that no real approver is called and no request stays behind.
func (e *exam) askAndAnswer(ctx context.Context, answer engine.Answer) error {
	store, err := e.twin.Store()
	if err != nil {
		return err
	}
	call := newCall(newCaller(), confirmTool, "answer", string(answer))
	asked := e.twin.Admit(ctx, call)
	if asked.Verdict != engine.Ask {
		return fmt.Errorf("a call that needs approval got %s, under the rule %s", asked.Verdict, asked.Rule)
	}
	request, err := store.Answer(ctx, asked.RequestID, answer, self)
	if err != nil {
		return fmt.Errorf("a request couldn't be answered: %w", err)
	}
	if left := time.Until(request.Expires); left < 10*time.Second {
		return fmt.Errorf("a request expires after %s, before anyone can read it", e.policy.Approvals.Expiry)
	}
	if again := e.twin.Admit(ctx, call); again.Allowed() != (answer == engine.Once) {
		return fmt.Errorf("after the answer %s, the call got %s", answer, again.Verdict)
	}
	return nil
}

// consoleProblem says why nobody can be watching the console, or "" if someone can.
func (e *exam) consoleProblem(ctx context.Context) string {
	store, err := e.guard.Store()
	if err != nil {
		return "the store can't be opened"
	}
	keys, err := store.Credentials(ctx)
	hasKey := slices.ContainsFunc(keys, func(key state.Credential) bool { return key.Kind == state.KindApprover })
	if provider := e.policy.OIDC; err != nil || !hasKey && (provider == nil || len(provider.Approvers) == 0) {
		return "the console has no approver"
	}
	address := e.policy.Alerts.ConsoleURL
	if address == "" {
		return "alerts.console_url names no console"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+"/healthz", nil)
	if err != nil {
		return "alerts.console_url is no address"
	}
	client := http.Client{Timeout: 5 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return "nothing answers at alerts.console_url"
	}
	_ = response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Sprintf("the console's /healthz gives status %d", response.StatusCode)
	}
	return ""
}
