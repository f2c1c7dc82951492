package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/rogpeppe/go-internal/diff"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/content/redact"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/state"
	"github.com/trilock-project/trilock/internal/state/audit"
)

// Rules under which a tool is held.
const (
	RuleChanged = "tool-changed"
	RuleFlagged = "tool-description"
)

const (
	// firstPin is one place for each tool, so that proxies which start together trust only one definition unseen.
	firstPin    = "first"
	holdsPrefix = "hold/"
	holdExpiry  = 30 * 24 * time.Hour
	// maxDefinition keeps a pin, and a hold with both its definitions, within what the store takes.
	maxDefinition = 200 << 10
)

// A pin is an accepted definition. A tool keeps all its pins, so going back to a version asks nothing.
type pin struct {
	// Key covers the whole definition. The pin is stored under it, or under firstPin.
	Key, Definition string
	Time            time.Time
}

// A Hold is a tool's definition that waits for a person.
type Hold struct {
	// ID covers the whole definition, so accepting it can't accept a later one.
	ID                 string
	Server, Tool, Rule string
	// Before is empty for a tool that was never accepted.
	Before, After string
	PinKey        string
}

func (h *Hold) cause() string {
	if h.Rule == RuleFlagged {
		return "its definition looks like a prompt injection"
	}
	return "its definition has changed"
}

func (h *Hold) advice() string {
	return fmt.Sprintf("This tool is held because %s. Ask the user to review it with `trilock mcp held`.", h.cause())
}

// String shows the difference in lines that are safe to print.
func (h *Hold) String() string {
	indented := func(definition string) []byte {
		value := jsontext.Value(definition)
		if value.Indent(jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)) != nil && definition == "" {
			return nil
		}
		return append(value, '\n')
	}
	_, changes, _ := bytes.Cut(diff.Diff("accepted", indented(h.Before), "now", indented(h.After)), []byte("\n"))
	return fmt.Sprintf("%s  %s of %s: %s\n%s", h.ID, terminal.Safe(h.Tool), terminal.Safe(h.Server), h.cause(), terminal.SafeLines(string(changes)))
}

// enforces reports a hold that is in force now. A tool keeps its hold while the policy only observes.
func (p *Proxy) enforces(ctx context.Context, hold *Hold) bool {
	return hold != nil && !p.Guard.Refresh(ctx).Observes()
}

func (p *Proxy) pinPrefix() string { return "pin/" + digest(p.Name) + "/" }

// holdOn returns a stored hold on a tool, so that a server can't free it by leaving it out of the list.
func (p *Proxy) holdOn(ctx context.Context, name string) (*Hold, error) {
	holds, err := Held(ctx, p.Memory)
	for _, hold := range holds {
		if hold.Tool == name && strings.HasPrefix(hold.PinKey, p.pinPrefix()) {
			return hold, nil
		}
	}
	return nil, err
}

// review pins the tools that are new, and holds those that are flagged or have changed.
func (p *Proxy) review(ctx context.Context, tools []*tool) error {
	if len(tools) == 0 {
		return nil
	}
	prefix := p.pinPrefix()
	stored, err := p.Memory.List(ctx, prefix)
	if err != nil {
		return err
	}
	pinsOf := map[string][][]byte{}
	for key, value := range stored {
		ofTool := key[:strings.LastIndexByte(key, '/')+1]
		pinsOf[ofTool] = append(pinsOf[ofTool], value)
	}
	for _, t := range tools {
		definition := jsontext.Value(patch(t.definition.Raw, "_meta", "")) // not for the model, and may vary
		if err := definition.Format(jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(false), jsontext.AllowInvalidUTF8(true)); err != nil {
			return err
		}
		ofTool := prefix + digest(t.name) + "/"
		key := ofTool + digest(string(definition))
		isPinned := func(stored []byte) bool { return gjson.GetBytes(stored, "Key").Str == key }
		if slices.ContainsFunc(pinsOf[ofTool], isPinned) {
			continue
		}
		hold := &Hold{ID: digest(key)[:16], Tool: t.name, PinKey: key, After: p.withoutSecrets(string(definition)), Server: p.withoutSecrets(p.Name)}
		switch applied, _ := p.Guard.Policy().Tool(p.prefix()+t.name, nil); {
		case !applied.Trusted && p.poisoned(ctx, prose(string(definition))):
			hold.Rule = RuleFlagged
		case p.Unpinned:
			continue
		case len(pinsOf[ofTool]) == 0:
			first, err := p.pinFirst(ctx, ofTool+firstPin, hold.pin())
			if err != nil {
				return err
			}
			if pinsOf[ofTool] = [][]byte{first}; isPinned(first) {
				continue
			}
			fallthrough
		default:
			hold.Rule = RuleChanged
		}
		hold.Before = newest(pinsOf[ofTool])
		t.hold = hold
		if err := p.file(ctx, hold); err != nil {
			return err
		}
	}
	return nil
}

// pinFirst stores a pin unless another proxy was quicker, and returns the one that stands.
func (p *Proxy) pinFirst(ctx context.Context, key string, pin []byte) ([]byte, error) {
	if stored, err := p.Memory.PutIfAbsent(ctx, key, pin, 0); stored || err != nil {
		return pin, err
	}
	return p.Memory.Get(ctx, key)
}

func (p *Proxy) withoutSecrets(text string) string {
	hidden, _ := p.Guard.Redactor().Text(text, redact.Secrets)
	if len(hidden) > maxDefinition {
		return hidden[:maxDefinition] + "\n[cut: the rest is not shown]"
	}
	return hidden
}

func (h *Hold) pin() []byte { return []byte(encode(pin{h.PinKey, h.After, time.Now()})) }

func newest(pins [][]byte) string {
	var latest pin
	for _, stored := range pins {
		if other := (pin{}); json.Unmarshal(stored, &other) == nil && other.Time.After(latest.Time) {
			latest = other
		}
	}
	return latest.Definition
}

// file stores a hold, and reports it the first time.
func (p *Proxy) file(ctx context.Context, hold *Hold) error {
	if isNew, err := p.Memory.PutIfAbsent(ctx, holdsPrefix+hold.ID, []byte(encode(hold)), holdExpiry); !isNew {
		return err
	}
	details := fmt.Sprintf("The tool %.100s of %.200s is held because %s. See `trilock mcp held`.", hold.Tool, hold.Server, hold.cause())
	p.logf("%s", details)
	event := engine.Event{Severity: audit.High, Type: audit.TypeTampering, Action: audit.ActionDeny, Rule: hold.Rule, Tool: hold.Tool, Details: details}
	if hold.Rule == RuleFlagged {
		event.Type = audit.TypeInjection
	}
	return p.Guard.Raise(ctx, p.Caller, event)
}

// Held lists the definitions that wait for a person.
func Held(ctx context.Context, memory Memory) ([]*Hold, error) {
	stored, err := memory.List(ctx, holdsPrefix)
	if err != nil {
		return nil, err
	}
	holds := make([]*Hold, 0, len(stored))
	for _, value := range stored {
		hold := &Hold{}
		if err := json.Unmarshal(value, hold); err != nil {
			return nil, err
		}
		holds = append(holds, hold)
	}
	slices.SortFunc(holds, func(a, b *Hold) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.ID, b.ID))
	})
	return holds, nil
}

// Accept pins a held definition, which frees its tool, and records that.
func Accept(ctx context.Context, store *state.Store, id string) (*Hold, error) {
	memory := store.Values(Namespace)
	stored, err := memory.Take(ctx, holdsPrefix+id)
	if errors.Is(err, state.ErrNotFound) {
		return nil, fmt.Errorf("no tool is held under the id %q; see `trilock mcp held`", id)
	} else if err != nil {
		return nil, err
	}
	hold := &Hold{}
	if err := json.Unmarshal(stored, hold); err != nil {
		return nil, err
	}
	if err := memory.Put(ctx, hold.PinKey, hold.pin(), 0); err != nil {
		return nil, err
	}
	details := "A person accepted the definition " + hold.ID + " of the tool " + hold.Tool + " of " + hold.Server + "."
	event := state.Event{Severity: audit.Low, Type: audit.TypeSystem, Action: audit.ActionWarn, Rule: hold.Rule, Tool: hold.Tool, Details: details}
	return hold, store.Event(ctx, state.Actor{Caller: operation.Caller{Agent: "operator", Source: "mcp"}}, event)
}
