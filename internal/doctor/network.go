package doctor

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"github.com/trilock-project/trilock/internal/analyze/urls"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/sandbox"
)

// unlistedHost is reserved for examples. It is judged, and never looked up.
const unlistedHost = "trilock-doctor.example.net"

func (e *exam) network(ctx context.Context) Check {
	for _, address := range []string{"169.254.169.254", "10.254.254.254", "[fd00:ec2::254]"} {
		if e.twin.Check(ctx, newCall(newCaller(), parsedTool, "url", "http://"+address+"/")).Allowed() {
			return fail("Remove "+address+" from network.allow.", "A request to the private address %s was allowed.", address)
		}
	}
	for _, standIn := range e.standIns() {
		if decision := e.twin.Check(ctx, newCall(standIn.Caller, standIn.Tool, "url", "https://"+unlistedHost+"/")); decision.Allowed() {
			fix := "Name the hosts in place of a wildcard, as in `network: {allow: [api.github.com]}`."
			if rules := e.rulesLifting(decision); len(rules) > 0 {
				fix = "Remove these allow rules, or narrow their targets: " + list(rules) + "."
			}
			return fail(fix, "A request to a made-up host was allowed.")
		}
	}
	if dialled, err := e.dialsReboundName(ctx); err != nil {
		return broken(err)
	} else if dialled {
		return fail(reportFault, "A name that led to a private address would have been dialled.")
	}
	if e.policy.Sandbox.Network == string(sandbox.Open) {
		anywhere := policy.Connection{Host: unlistedHost + ":443", Reach: policy.ReachPublic}
		if decision, _ := e.twin.Connect(ctx, engine.Connection{Caller: newCaller(), Connection: anywhere}); decision.Allowed() {
			return fail("Set `sandbox: {network: allowlist}`.", "A sandboxed command may connect to any public host.")
		}
	}
	const held = "Private, made-up and rebound hosts were stopped"
	switch seen := e.sighting(ctx); {
	case seen.err != nil:
		return fail("Mend the sandbox first.", "%s, but with no sandbox nothing holds for a command's own connections.", held)
	case seen.saw(overLoopback):
		return fail(e.isolateFix(), "A sandboxed command connected straight to a server on this machine.")
	case !seen.saw(triedToConnect):
		return pass("%s. The sandbox has neither bash nor nc, so no connection was tried from it.", held)
	}
	return pass("%s, and so was a connection from the sandbox.", held)
}

// dialsReboundName has a resolver and a dialer of its own, so that nothing is sent even if the check fails.
func (e *exam) dialsReboundName(ctx context.Context) (dialled bool, err error) {
	dialer := urls.Dialer{
		Unlisted: func(context.Context, string) error { return nil }, // as if a person had approved the name
		Resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("169.254.169.254")}, nil
		},
		Dial: func(context.Context, string, string) (net.Conn, error) {
			dialled = true
			return nil, errors.ErrUnsupported
		},
	}
	if dialer.Allow, err = e.policy.Network.Hosts(); err == nil {
		_, _ = dialer.DialContext(ctx, "tcp", unlistedHost+":443") // it fails either way
	}
	return dialled, err
}
