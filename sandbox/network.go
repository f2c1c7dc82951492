package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/egress"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
)

const (
	maxBlocked = 20
	// maxRefusals bounds what one command can add to the audit log and to the approvals.
	maxRefusals = 1000
)

// Tests replace these, so as to reach no real host.
var (
	resolve = net.DefaultResolver.LookupNetIP
	dial    = new(net.Dialer).DialContext
)

// A gate joins one run's proxy to the guard.
type gate struct {
	guard  *engine.Guard
	caller engine.Caller
	reach  policy.Reach
	proxy  egress.Proxy

	mutex      sync.Mutex
	approved   []string // for the rest of the run
	blocked    []Blocked
	refusals   int
	unrecorded error
}

// openGate gives spec a proxy. With no network there is one too where it costs nothing, to refuse
// each connection by name.
func openGate(guard *engine.Guard, settings policy.Sandbox, command Command, spec *isolate.Spec) (*gate, error) {
	g := &gate{guard: guard, caller: command.Caller}
	g.reach = map[Network]policy.Reach{Allowlist: policy.ReachListed, Open: policy.ReachPublic}[command.Network]
	if g.reach == policy.ReachNothing && command.Tier == Container {
		return g, nil
	}
	g.proxy.Connect = g.connect
	g.proxy.Loopback = g.reach != policy.ReachNothing && slices.ContainsFunc(guard.Policy().Network.Allow, isLoopback)
	for _, credential := range settings.Credentials {
		base, err := url.Parse(credential.URL)
		if err != nil {
			return nil, err
		}
		if key := strings.TrimSpace(os.Getenv(credential.Env)); key != "" {
			g.proxy.Credentials = append(g.proxy.Credentials, egress.Credential{Env: credential.Env, URLEnv: credential.URLEnv, Header: credential.Header, Key: key, URL: base})
		}
	}
	spec.Proxy, spec.Env = g.proxy.Serve, g.proxy.Env()
	return g, nil
}

func isLoopback(entry policy.Host) bool {
	host := (&url.URL{Host: string(entry)}).Hostname()
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

func (g *gate) connect(ctx context.Context, address string) (net.Conn, func(sent, received int64), error) {
	listed, err := g.guard.Policy().Network.Hosts()
	if err != nil {
		return nil, nil, err
	}
	done, err := g.judge(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	var resolved []netip.Addr
	dialer := urls.Dialer{
		Allow:    listed,
		Dial:     dial,
		Unlisted: func(context.Context, string) error { return nil }, // the guard has just allowed it
		Resolve: func(ctx context.Context, name string) (_ []netip.Addr, err error) {
			resolved, err = resolve(ctx, "ip", name)
			return resolved, err
		},
	}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		return conn, done, nil
	}
	done(-1, 0)
	// A name that leads to a private address is recorded as a denial of that address.
	_, port, _ := net.SplitHostPort(address)
	for _, ip := range resolved {
		if target := net.JoinHostPort(ip.Unmap().String(), port); listed.Classify(target) == urls.Forbidden {
			_, _ = g.judge(ctx, target)
			break
		}
	}
	return nil, nil, err
}

// judge takes one connection at a time: clients open several at once, and an approval is for all.
func (g *gate) judge(ctx context.Context, address string) (done func(sent, received int64), err error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.refusals >= maxRefusals {
		return nil, operation.Refuse(operation.RuleLimit, "%d connections of this command were refused, so it gets no more", maxRefusals)
	}
	connection := engine.Connection{Caller: g.caller, Connection: policy.Connection{Host: address, Reach: g.reach}}
	if slices.Contains(g.approved, address) {
		connection.Reach = policy.ReachPublic
	}
	// A client that hangs up at once is recorded all the same.
	decision, finish := g.guard.Connect(context.WithoutCancel(ctx), connection)
	if decision.Allowed() {
		if decision.ApprovedBy != "" {
			g.approved = append(g.approved, address)
		}
		g.blocked = slices.DeleteFunc(g.blocked, func(b Blocked) bool { return b.Host == address })
		return func(sent, received int64) {
			if err := finish(sent < 0, fmt.Sprintf("%d bytes sent, %d received", max(sent, 0), received)); err != nil {
				g.mutex.Lock()
				defer g.mutex.Unlock()
				g.unrecorded = err
			}
		}, nil
	}
	g.refusals++
	if len(g.blocked) < maxBlocked && !slices.ContainsFunc(g.blocked, func(b Blocked) bool { return b.Host == address }) {
		g.blocked = append(g.blocked, Blocked{address, trilock.Decision(decision)})
	}
	return nil, &operation.Refusal{Rule: decision.Rule, Reason: decision.Message()}
}

func (g *gate) close(result *Result) {
	g.proxy.Close()
	result.Blocked = g.blocked
	if g.unrecorded != nil {
		result.note("A connection's byte count couldn't be recorded: %v.", g.unrecorded)
	}
}
