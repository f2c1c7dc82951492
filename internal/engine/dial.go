package engine

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/central"
)

// Dial returns a guard with the policy, audit log, approvals and quotas of the server at address.
func Dial(ctx context.Context, address, keyFile string, options Options) (*Guard, error) {
	key, err := os.ReadFile(keyFile)
	if err != nil {
		return nil, fmt.Errorf("read the agent's key: %w", err)
	}
	g, err := newGuard(options, keyFile)
	if err != nil {
		return nil, err
	}
	if g.central, err = central.NewClient(address, strings.Trim(string(key), "\ufeff \t\r\n")); err != nil {
		return nil, err
	}
	if err := g.fetchPolicy(ctx); err != nil {
		return nil, err
	}
	return g, nil
}

func (g *Guard) fetchPolicy(ctx context.Context) error {
	terms, err := g.central.Terms(ctx)
	if err != nil {
		return err
	}
	fetched, err := policy.ParseShared(terms.Policy)
	if err != nil {
		return err
	}
	r, err := g.activate(fetched)
	if err != nil {
		return err
	}
	r.agent, r.role, r.settings.PolicyHash = terms.Agent, terms.Role, terms.Version
	g.current.Store(r)
	return nil
}
