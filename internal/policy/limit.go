package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/vm"
	"github.com/tidwall/match"
	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock/internal/state/approval"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// A Limit adds up the calls that meet its conditions, for each key, over a rolling window.
type Limit struct {
	Name      string          `yaml:"name" doc:"Names the limit in verdicts, and its totals in the store: a new name starts from nothing."`
	Tool      string          `yaml:"tool" doc:"Only calls of this tool. May hold * and ?."`
	Agent     string          `yaml:"agent" doc:"Only calls of this agent. May hold * and ?."`
	Role      string          `yaml:"role" doc:"Only calls under this role."`
	When      string          `yaml:"when" doc:"Only calls for which this expression holds, as in a rule."`
	Sum       string          `yaml:"sum" doc:"An expression for the amount that a call adds, such as args.amount. Left out, calls are counted."`
	Per       string          `yaml:"per" doc:"An expression for the key that has its own total, such as user.id. Left out, there is one total."`
	Max       *quota.Quantity `yaml:"max" doc:"The most that a total may reach."`
	Window    time.Duration   `yaml:"window" doc:"How long a call counts, such as 24h."`
	Then      Verdict         `yaml:"then" doc:"deny or ask about a call that would pass the maximum. Default deny."`
	Approvers approval.Group  `yaml:"approvers" doc:"With ask: the group whose members alone may answer."`

	when, sum, per *vm.Program
	// team is empty for a limit of the common policy.
	team string
}

// Validate checks the limit and compiles its expressions.
func (l *Limit) Validate() error {
	switch {
	case l.Name == "":
		return errors.New("a limit needs a name")
	case l.Max == nil:
		return fmt.Errorf("limit %s needs `max`", l.Name)
	case l.Window < time.Second:
		return fmt.Errorf("limit %s needs a `window` of a second or more, such as 24h", l.Name)
	case l.Then == Allow:
		return fmt.Errorf("limit %s: `then` is deny or ask", l.Name)
	case l.Approvers != "" && l.Then != Ask:
		return fmt.Errorf("limit %s: approvers need `then: ask`", l.Name)
	}
	var badWhen, badSum, badPer error
	if l.When != "" {
		l.when, badWhen = compileCondition(l.When)
	}
	if l.Sum != "" {
		l.sum, badSum = compile(l.Sum)
	}
	if l.Per != "" {
		l.per, badPer = compile(l.Per)
	}
	if err := cmp.Or(badWhen, badSum, badPer); err != nil {
		return fmt.Errorf("limit %s: %w", l.Name, firstLine(err))
	}
	return nil
}

func (p *Policy) checkLimits(root *yaml.Node) error {
	names := map[string]bool{}
	for _, limit := range p.Limits {
		if names[limit.Name] {
			return at(member(root, "limits"), fmt.Errorf("two limits are named %q", limit.Name))
		}
		if err := p.checkRoles(cmp.Or(limit.Role, p.Role)); err != nil {
			return at(member(root, "limits"), err)
		}
		names[limit.Name] = true
	}
	return nil
}

// applyLimits finds what the call adds to each limit. The store keeps the totals.
func (j *Judge) applyLimits(c *judging) {
	for i := range j.policy.Limits {
		l := &j.policy.Limits[i]
		concerns := l.Tool == c.Tool || match.Match(c.Tool, cmp.Or(l.Tool, "*"))
		if !concerns || !match.Match(c.Agent, cmp.Or(l.Agent, "*")) || cmp.Or(l.Role, c.Role) != c.Role {
			continue
		}
		err := l.apply(c)
		if err == nil {
			continue
		}
		if doubt := c.unknownTo(l.When + " " + l.Sum + " " + l.Per); doubt != "" {
			c.doubt(doubt)
		} else {
			c.object(Deny, l.Name, "The call can't be counted against the limit %s: %v.", l.Name, err)
			c.fix.note("Mend limit %s; args?.name ?? default reads an optional argument.", l.Name)
		}
	}
}

func (l *Limit) apply(c *judging) error {
	facts, err := c.knownFacts()
	if err != nil {
		return err
	}
	if l.when != nil {
		if holds, err := evaluate(l.when, facts); !holds {
			return err
		}
	}
	amount, err := l.amount(facts)
	if err != nil {
		return err
	}
	key, err := l.key(facts)
	c.Tallies = append(c.Tallies, l.tally(key, int64(amount)))
	return err
}

func (l *Limit) tally(key string, amount int64) quota.Tally {
	return quota.Tally{
		Team: l.team, Name: l.Name, Key: key, Amount: amount, Max: int64(*l.Max), Window: l.Window,
		Asks: l.Then == Ask, Approvers: string(l.Approvers),
	}
}

// OwnTallies takes the keys and amounts that a guard on another machine has found, and all else from p's limits.
func (p *Policy) OwnTallies(claimed []quota.Tally) (tallies []quota.Tally) {
	for _, limit := range p.Limits {
		i := slices.IndexFunc(claimed, func(t quota.Tally) bool { return t.Name == limit.Name })
		if i >= 0 {
			tallies = append(tallies, limit.tally(claimed[i].Key, claimed[i].Amount))
		}
	}
	return tallies
}

// amount also takes a number in quotes, which is how exact decimals often travel in JSON.
func (l *Limit) amount(facts any) (quota.Quantity, error) {
	if l.sum == nil {
		return quota.One, nil
	}
	value, err := valueOf(l.sum, facts)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(fmt.Sprint(value)), 64)
	if err != nil {
		return 0, fmt.Errorf("%s is not a number", l.Sum)
	}
	return quota.QuantityOf(number)
}

// key is a hash, since the value may be personal. 899, 899.0 and "899" are one key.
func (l *Limit) key(facts any) (string, error) {
	if l.per == nil {
		return "", nil
	}
	value, err := valueOf(l.per, facts)
	if err != nil {
		return "", err
	}
	if value == nil {
		return "", fmt.Errorf("%s has no value", l.Per)
	}
	text, err := json.Marshal(numbersAsText(value))
	return fmt.Sprintf("%x", sha256.Sum256(text)), err
}

func numbersAsText(value any) any {
	switch value := value.(type) {
	case int:
		return strconv.Itoa(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		texts := make([]any, len(value))
		for i, item := range value {
			texts[i] = numbersAsText(item)
		}
		return texts
	}
	return value
}
