package policy

import (
	"cmp"
	"errors"
	"reflect"

	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/monitor"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// An Override changes, for some agents or a role, the sections that the store applies.
type Override struct {
	Agent       string          `yaml:"agent" doc:"Only this agent. May hold * and ?."`
	Role        string          `yaml:"role" doc:"Only this role."`
	Quotas      quota.Limits    `yaml:"quotas" doc:"Changes to the policy's quotas."`
	TotalQuotas quota.Limits    `yaml:"total_quotas" doc:"Changes to the policy's total_quotas."`
	Monitor     monitor.Config  `yaml:"monitor" doc:"Changes to the policy's monitor."`
	Approvals   approval.Config `yaml:"approvals" doc:"Changes to the policy's approvals."`

	node *yaml.Node
}

// UnmarshalYAML only keeps the entry, since the sections that it changes may come later in the file.
func (o *Override) UnmarshalYAML(node *yaml.Node) error {
	o.node = node
	return nil
}

// completeOverrides lays each entry over the policy's own sections.
func (p *Policy) completeOverrides() error {
	for i := range p.Overrides {
		o := &p.Overrides[i]
		o.Quotas, o.TotalQuotas, o.Monitor, o.Approvals = p.Quotas.Clone(), p.TotalQuotas.Clone(), p.Monitor, p.Approvals
		if err := decodeStruct(o.node, reflect.ValueOf(o).Elem()); err != nil {
			return err
		}
		if o.Agent == "" && o.Role == "" {
			return at(o.node, errors.New("an override needs an agent or a role"))
		}
		if err := p.checkRoles(cmp.Or(o.Role, p.Role)); err != nil {
			return at(o.node, err)
		}
	}
	return nil
}

// Settings returns the sections that the store applies.
func (p *Policy) Settings() *state.Settings {
	settingsOf := func(o Override) *state.Settings {
		return &state.Settings{
			PolicyHash: p.hash, Observe: p.Observes(), Alerts: p.Alerts,
			Quotas: o.Quotas, TotalQuotas: o.TotalQuotas, Monitor: o.Monitor, Approvals: o.Approvals,
		}
	}
	settings := settingsOf(Override{Quotas: p.Quotas, TotalQuotas: p.TotalQuotas, Monitor: p.Monitor, Approvals: p.Approvals})
	for _, o := range p.Overrides {
		settings.Overrides = append(settings.Overrides, state.Override{Agent: o.Agent, Role: o.Role, Settings: settingsOf(o)})
	}
	return settings
}
