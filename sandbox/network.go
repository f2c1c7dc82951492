package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/isolate"
	"github.com/trilock-project/trilock/internal/isolate/egress"
	"github.com/trilock-project/trilock/internal/isolate/gitbridge"
	"github.com/trilock-project/trilock/internal/isolate/inside"
	"github.com/trilock-project/trilock/internal/policy"
)

// Tests replace these, so as to reach no real host.
var (
	resolve = net.DefaultResolver.LookupNetIP
	dial    = new(net.Dialer).DialContext
)

// A gate joins the network of one sandbox, or of one session, to the guard.
type gate struct {
	proxy *egress.Proxy
	// routes are those of the newest command.
	routes     atomic.Pointer[routes]
	dialInside atomic.Pointer[func(port int) (net.Conn, error)]

	mutex     sync.Mutex
	published map[int][]net.Listener
	// running has the commands that are told of refusals, and whose approvals count.
	running []*job
	// approved has what a person has said yes to, which holds for as long as the gate does.
	approved   []engine.Operation
	refusals   int
	unrecorded error
}

// routes say where a sandbox may connect.
type routes struct {
	guard  *engine.Guard
	caller engine.Caller
	reach  policy.Reach
	// named has each "host:port" that the user has named, and ports those among them that are this machine's.
	named  []string
	ports  []int
	bridge *gitbridge.Bridge
	// ownEnvironment says that no repository can have named a proxy in this process's variables.
	ownEnvironment bool
}

func newGate(settings policy.Sandbox, handler http.Handler) *gate {
	g := &gate{proxy: egress.New(), published: map[int][]net.Listener{}}
	g.proxy.Connect = g.connect
	g.proxy.Services[gitbridge.Service] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.routes.Load().bridge.ServeHTTP(w, r)
	})
	if handler != nil {
		g.proxy.Services[handlerService] = http.StripPrefix("/"+handlerService, handler)
	}
	for _, credential := range settings.Credentials {
		base, _ := url.Parse(credential.URL) // the policy has checked it
		if key := strings.TrimSpace(os.Getenv(credential.Env)); key != "" {
			g.proxy.Credentials = append(g.proxy.Credentials,
				egress.Credential{Env: credential.Env, URLEnv: credential.URLEnv, Header: credential.Header, Key: key, URL: base})
		}
	}
	return g
}

// joinGate gives spec a network. With none allowed there is a gate too where it costs nothing, to
// refuse each connection by name.
func (j *job) joinGate(spec *isolate.Spec) error {
	hasPorts := len(slices.Concat(j.Publish, j.Reach, j.settings.Publish, j.settings.Reach))+len(j.Extra.Hosts) > 0
	switch {
	case j.bare, j.Tier == Container && !j.online() && !hasPorts && j.Extra.Handler == nil:
		return nil
	case j.session != nil:
		j.gate = j.session.gate
	default:
		j.gate = newGate(j.settings, j.Extra.Handler)
	}
	spec.Network = j.gate
	j.gate.mutex.Lock()
	defer j.gate.mutex.Unlock()
	j.gate.running, j.gate.refusals = append(j.gate.running, j), 0
	for _, port := range j.Publish {
		if err := j.gate.publish(port); err != nil {
			return fmt.Errorf("publishing port %d: %w", port, err)
		}
	}
	for _, port := range j.settings.Publish {
		// The policy's ports are for every command, and most serve nothing.
		if err := j.gate.publish(port); err != nil && j.session.isNews(strconv.Itoa(port)) {
			j.result.note("Port %d is taken on this machine, so it wasn't published.", port)
		}
	}
	return nil
}

func (j *job) leaveGate() {
	g := j.gate
	if g == nil {
		return
	}
	if j.session == nil {
		g.close()
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.running = slices.DeleteFunc(g.running, func(other *job) bool { return other == j })
	j.result.Blocked = j.blocked
	if g.unrecorded != nil {
		j.result.note("The end of a connection couldn't be recorded: %v.", g.unrecorded)
		g.unrecorded = nil
	}
}

func (g *gate) close() {
	g.mutex.Lock()
	for _, listeners := range g.published {
		for _, listener := range listeners {
			_ = listener.Close()
		}
	}
	g.mutex.Unlock()
	g.proxy.Close()
}

// route puts a command's routes in force, and returns the ports and variables that lead to them.
func (g *gate) route(j *job, mounts []inside.Mount) (ports []int, env []string) {
	r := &routes{guard: j.guard, caller: j.Caller, named: slices.Clone(j.Extra.Hosts)}
	r.ownEnvironment = !j.options.Session.RepositoryEnvironment
	r.reach = map[Network]policy.Reach{Allowlist: policy.ReachListed, Open: policy.ReachPublic}[j.Network]
	if j.online() {
		r.named = append(r.named, j.files.Registries...)
	}
	for _, port := range slices.Concat(j.Reach, j.settings.Reach) {
		r.named = append(r.named, "localhost:"+strconv.Itoa(port))
	}
	for _, address := range r.named {
		if port, isLocal := loopbackPort(address); isLocal && !slices.Contains(r.ports, port) {
			r.ports = append(r.ports, port)
		}
	}
	r.bridge = g.newBridge(j, r, mounts)
	g.routes.Store(r)
	ports = append([]int{inside.ProxyPort}, r.ports...)
	listsLoopback := slices.ContainsFunc(j.guard.Policy().Network.Allow, func(entry policy.Host) bool {
		_, isLocal := loopbackPort(string(entry))
		return isLocal
	})
	env = g.proxy.Env(j.online() && listsLoopback)
	if len(r.bridge.Remotes) > 0 {
		ports, env = append(ports, gitbridge.Port), append(env, r.bridge.Env()...)
	}
	return ports, env
}

// loopbackPort returns the port, if any, of a host that is this machine.
func loopbackPort(address string) (port int, isLocal bool) {
	server := url.URL{Host: address}
	ip, _ := netip.ParseAddr(server.Hostname())
	port, _ = strconv.Atoi(server.Port())
	return port, ip.IsLoopback() || strings.EqualFold(server.Hostname(), "localhost")
}

// reachOf returns how far a connection to "host:port" may go.
func (r *routes) reachOf(address string) policy.Reach {
	port, isLocal := loopbackPort(address)
	if isLocal && slices.Contains(r.ports, port) || slices.Contains(r.named, strings.ToLower(address)) {
		return policy.ReachNamed
	}
	return r.reach
}

// Attach implements [isolate.Network].
func (g *gate) Attach(dial func(port int) (net.Conn, error)) { g.dialInside.Store(&dial) }

// Take implements [isolate.Network].
func (g *gate) Take(port int, conn net.Conn) {
	switch r := g.routes.Load(); {
	case port == inside.ProxyPort:
		g.proxy.Serve(conn)
	case port == gitbridge.Port:
		g.proxy.Stream(conn, r.bridge.Serve)
	case slices.Contains(r.ports, port):
		g.join(conn, func(ctx context.Context) (net.Conn, error) { return g.proxy.Dial(ctx, r.addressOf(port)) })
	default:
		_ = conn.Close()
	}
}

// addressOf returns the address by which the user named one of this machine's ports.
func (r *routes) addressOf(port int) string {
	return r.named[slices.IndexFunc(r.named, func(address string) bool {
		named, isLocal := loopbackPort(address)
		return isLocal && named == port
	})]
}

func (g *gate) join(client net.Conn, connect func(context.Context) (net.Conn, error)) {
	g.proxy.Stream(client, func(ctx context.Context, client net.Conn) {
		if server, err := connect(ctx); err == nil {
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			egress.Join(client, server)
			_ = server.Close()
		}
	})
}

// publish leads a port of this machine's loopback interface into the sandbox. The caller holds the mutex.
func (g *gate) publish(port int) error {
	if g.published[port] != nil {
		return nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return err
	}
	g.published[port] = []net.Listener{listener}
	if listener, err := net.Listen("tcp", "[::1]:"+strconv.Itoa(port)); err == nil { // a machine may have no IPv6
		g.published[port] = append(g.published[port], listener)
	}
	for _, listener := range g.published[port] {
		go isolate.Accept(listener, func(client net.Conn) {
			g.join(client, func(context.Context) (net.Conn, error) { return g.connectInside(port) })
		})
	}
	return nil
}

func (g *gate) connectInside(port int) (net.Conn, error) {
	dial := g.dialInside.Load()
	if dial == nil {
		return nil, errors.New("the sandbox hasn't started")
	}
	return (*dial)(port)
}

func (g *gate) connect(ctx context.Context, address string) (net.Conn, func(sent, received int64), error) {
	r := g.routes.Load()
	reach := r.reachOf(address)
	// A client sends localhost to the proxy where the policy lists it. The sandbox's own server comes first.
	port, isLocal := loopbackPort(address)
	if isLocal && reach != policy.ReachNamed && port != inside.ProxyPort {
		if conn, err := g.connectInside(port); err == nil {
			return conn, func(int64, int64) {}, nil
		}
	}
	finish, err := g.judge(ctx, r, address, policy.Connection{Host: address, Reach: reach})
	if err != nil {
		return nil, nil, err
	}
	conn, err := g.dialOutside(ctx, r, address, reach)
	if err != nil {
		finish(true, "no connection was made")
		return nil, nil, err
	}
	return conn, func(sent, received int64) { finish(false, fmt.Sprintf("%d bytes sent, %d received", sent, received)) }, nil
}

// dialOutside connects to a host that the guard has allowed.
func (g *gate) dialOutside(ctx context.Context, r *routes, address string, reach policy.Reach) (net.Conn, error) {
	if reach == policy.ReachNamed && r.ownEnvironment {
		return egress.DialAsUser(ctx, dial, address)
	}
	if reach == policy.ReachNamed {
		return dial(ctx, "tcp", address)
	}
	listed, err := r.guard.Policy().Network.Hosts()
	if err != nil {
		return nil, err
	}
	var resolved []netip.Addr
	dialer := urls.Dialer{
		Allow:    listed,
		Dial:     dial,
		Unlisted: func(context.Context, string) error { return nil },
		Resolve: func(ctx context.Context, name string) (_ []netip.Addr, err error) {
			resolved, err = resolve(ctx, "ip", name)
			return resolved, err
		},
	}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err == nil {
		return conn, nil
	}
	// A name that leads to a private address is recorded as a denial of that address.
	_, port, _ := net.SplitHostPort(address)
	for _, ip := range resolved {
		if target := net.JoinHostPort(ip.Unmap().String(), port); listed.Classify(target) == urls.Forbidden {
			_, _ = g.judge(ctx, r, target, policy.Connection{Host: target, Reach: r.reach})
			break
		}
	}
	return nil, err
}
