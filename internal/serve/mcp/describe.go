package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/trilock-project/trilock/internal/analyze"
	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/engine/infer"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
)

// Describe asks a server for its tools, and returns a policy that says how each is understood.
// It calls no tool, and pins none.
func (p *Proxy) Describe(ctx context.Context, server Server) (string, error) {
	s := p.newSession(server)
	x := s.newExchange(func(string) error { return nil })
	x.aside = func(m *message) {
		if m.isRequest() {
			go func() {
				_, _ = s.forward(ctx, known(errorResponse(m.id, errors.New("this client only lists tools"))), x)
			}()
		}
	}
	if err := server.start(p, x.aside); err != nil {
		return "", err
	}
	tools, err := s.greetAndList(ctx, x)
	if ended := server.stop(); err != nil {
		return "", errors.New(p.Guard.Hide(cmp.Or(ended, err).Error()))
	}
	var out strings.Builder
	out.WriteString("# How Trilock understands this server's tools. Save it, edit it, and pass it with --policy.\n" +
		"# The levels are suggestions: confirm for what may change something that can't be brought back.\n" +
		"version: 1\nextends: coding\nunlisted_tools: confirm\ntools:")
	if len(tools) == 0 {
		out.WriteString(" {}")
	}
	out.WriteString("\n")
	seen := map[string]bool{}
	for _, t := range tools {
		if !seen[t.name] {
			seen[t.name] = true
			p.describe(ctx, &out, t)
		}
	}
	return out.String(), nil
}

func (s *session) greetAndList(ctx context.Context, x *exchange) ([]*tool, error) {
	const client = `{"name":"trilock","version":"1"}`
	reply, err := s.forward(ctx, ownRequest(methodInitialize, `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":`+client+"}"), x)
	params := "{}"
	switch {
	case err != nil && !errors.As(err, new(*statusError)):
		return nil, err
	case err == nil && reply.result.Exists():
		if _, err := s.forward(ctx, notification(methodInitialized, "{}"), x); err != nil {
			return nil, err
		}
	default:
		params = patch(patch(patch(params, metaVersion, encode(statelessRevision)), metaCapabilities, "{}"), metaClient, client)
	}
	return s.fetchTools(ctx, ownRequest(methodListTools, params), x)
}

func (p *Proxy) describe(ctx context.Context, out *strings.Builder, t *tool) {
	comment := func(format string, args ...any) {
		fmt.Fprintf(out, "  # %s\n", terminal.Safe(fmt.Sprintf(format, args...)))
	}
	applied, listed := p.Guard.Policy().Tool(p.prefix()+t.name, t.declared())
	if summary := strings.Join(strings.Fields(p.withoutSecrets(t.definition.Get("description").Str)), " "); summary != "" {
		comment("%.100s", summary)
	}
	if applied.Does == nil && len(applied.Arguments) == 0 {
		comment("Nothing is known of what it does, so its arguments count as sent outward.")
	}
	if applied.Schema == nil {
		comment("Its input schema can't be read, so arguments aren't validated against it.")
	}
	if !listed && applied.Level == policy.Auto && mayChange(t, applied) {
		applied.Level = policy.Confirm
	}
	if !applied.Trusted && p.poisoned(ctx, prose(t.definition.Raw)) {
		comment("WARNING: its definition looks like a prompt injection.")
		applied.Level = policy.Denied
	}
	if strings.ContainsAny(t.name, `*?\`) || t.name == "" {
		comment("%+q is left out: a policy would read that name as a pattern.", t.name)
		return
	}
	fmt.Fprintf(out, "  %s:\n    level: %s\n", scalar(p.prefix()+t.name), applied.Level)
	if applied.Does != nil {
		fmt.Fprintf(out, "    does: [%s]\n", strings.Join(mapped(applied.Does, func(verb policy.Verb) string { return scalar(string(verb)) }), ", "))
	}
	if fields := slices.Sorted(maps.Keys(applied.Arguments)); len(fields) > 0 {
		pair := func(field analyze.Field) string {
			return scalar(string(field)) + ": " + scalar(string(applied.Arguments[field]))
		}
		fmt.Fprintf(out, "    arguments: {%s}\n", strings.Join(mapped(fields, pair), ", "))
	}
	if applied.Trusted {
		out.WriteString("    trusted: true\n")
	}
}

func mayChange(t *tool, applied policy.Tool) bool {
	if applied.Does == nil && len(applied.Arguments) == 0 || slices.Contains(applied.Does, policy.Verb(operation.NetworkOutbound)) {
		return !infer.Reads(t.name) || infer.Destroys(t.name)
	}
	for _, kind := range applied.Arguments {
		if !slices.Contains([]analyze.Kind{analyze.FileRead, analyze.FileWrite, analyze.URL, analyze.Folder, analyze.Text}, kind) {
			return true
		}
	}
	return slices.ContainsFunc(applied.Does, func(verb policy.Verb) bool {
		return slices.Contains([]operation.Verb{operation.APIPost, operation.APIPut, operation.APIDelete, operation.GitPush}, operation.Verb(verb))
	})
}

func mapped[T any](items []T, show func(T) string) (shown []string) {
	for _, item := range items {
		shown = append(shown, show(item))
	}
	return shown
}

// scalar quotes all but plain names for YAML.
func scalar(text string) string {
	if strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz_-") == "" && text[0] != '-' &&
		!slices.Contains([]string{"null", "true", "false"}, strings.ToLower(text)) {
		return text
	}
	return fmt.Sprintf("%+q", text)
}
