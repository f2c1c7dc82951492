package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock/internal/content/terminal"
	"github.com/trilock-project/trilock/internal/operation"
	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/quota"
)

// A draft is a policy's YAML, with its comments, as it is being widened.
type draft struct {
	*study
	current *policy.Policy
	root    *yaml.Node
	// notes end the file as comments.
	notes []string
}

// write returns the current policy with all that the study has found.
func (s *study) write(current *policy.Policy) (string, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(current.Text()), &document); err != nil {
		return "", err
	}
	d := &draft{study: s, current: current, root: document.Content[0]}
	if member(d.root, "extends") == nil && len(s.presets) == 1 {
		*d.at("extends") = *word(string(current.Extends), "")
	}
	d.enforce()
	d.addTools()
	d.addLessons()
	d.addQuotas()
	d.noteTables()
	d.noteLeft()

	var out strings.Builder
	fmt.Fprintf(&out, "# Learned from %s. Read it, and try it with `trilock diff`.\n", count(s.calls, "recorded call"))
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := cmp.Or(encoder.Encode(&document), encoder.Close()); err != nil {
		return "", err
	}
	for _, note := range d.notes {
		out.WriteString(strings.TrimSpace("# "+terminal.Safe(note)) + "\n")
	}
	learned, err := policy.Parse([]byte(out.String()), current.File(), current.Extends)
	if err == nil && learned.ObservingRules() != nil {
		names := terminal.Safe(strings.Join(learned.ObservingRules(), ", "))
		fmt.Fprintf(&out, "#\n# These rules belong to a base or a team, and still only observe: %s.\n", names)
	}
	return out.String(), err
}

func (d *draft) enforce() {
	*d.at("mode") = *word(string(policy.Enforce), "")
	if rules := member(d.root, "rules"); rules != nil {
		for _, rule := range rules.Content {
			if mode := member(rule, "mode"); mode != nil {
				mode.Value = string(policy.Enforce)
			}
		}
	}
}

// addTools lists the tools that the policy doesn't. Their kinds are only a comment: declared, they would no
// longer follow each call's values, and a tool that was seen to GET could DELETE.
func (d *draft) addTools() {
	for _, name := range slices.Sorted(maps.Keys(d.tools)) {
		if _, listed := d.current.Tool(name, nil); listed {
			continue
		}
		use, needed := d.tools[name], lesson{kind: listTool, value: name}
		entry := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, LineComment: count(use.calls, "call")}
		switch {
		case d.barred[needed]:
			entry.Content = append(entry.Content, word("level", ""), word(string(policy.Confirm), ""))
			entry.LineComment += "; a person denied another"
		case d.lessons[needed] > 0:
			entry.Content = append(entry.Content, word("level", ""), word(string(policy.Auto), ""))
		}
		for _, field := range slices.Sorted(maps.Keys(use.kinds)) {
			if kind := use.kinds[field]; kind != "" {
				entry.LineComment += terminal.Safe("; " + field + " is " + kind)
			}
		}
		tools := d.collection(yaml.MappingNode, "tools")
		tools.Content = append(tools.Content, quoted(name, ""), entry)
	}
}

func (d *draft) addLessons() {
	inOrder := slices.SortedFunc(maps.Keys(d.lessons), func(a, b lesson) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.role, b.role), cmp.Compare(a.value, b.value))
	})
	var learned []lesson
	for _, l := range inOrder {
		switch wider := slices.IndexFunc(learned, func(earlier lesson) bool { return earlier.covers(l) }); {
		case l.kind == listTool:
		case d.isBarred(l):
			d.notes = append(d.notes, fmt.Sprintf("Not learned, since a person denied a call to it: %s (%s).", l.value, count(d.lessons[l], "call")))
		case wider >= 0:
			d.lessons[learned[wider]] += d.lessons[l]
		default:
			learned = append(learned, l)
		}
	}
	for _, l := range learned {
		d.addLesson(l, count(d.lessons[l], "call"))
	}
}

func (d *draft) addLesson(l lesson, comment string) {
	p, item := d.current, quoted(l.value, comment)
	switch l.kind {
	case readFolder:
		add(d, item, p.Files.Read, "files", "read")
	case writeFolder:
		add(d, item, p.Files.Write, "files", "write")
	case reachHost:
		add(d, item, p.Network.Allow, "network", "allow")
	case allowTable:
		add(d, item, p.Tables.Allow, "tables", "allow")
	case permitVerb:
		add(d, item, p.Roles[l.role].Permissions, "roles", l.role, "permissions")
	case askForVerb:
		add(d, item, p.Roles[l.role].Ask, "roles", l.role, "ask")
	case writeTable:
		add[string](d, &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, LineComment: comment, Content: []*yaml.Node{
			word("name", ""), quoted(l.role+"-writes-"+l.value, ""), word("role", ""), quoted(l.role, ""),
			word("operation", ""), quoted(string(operation.DatabaseWrite), ""),
			word("target", ""), quoted(l.value, ""), word("then", ""), word(string(policy.Allow), ""),
		}}, nil, "rules")
	}
}

// add puts an item at the end of a list. A list that the file doesn't have yet starts as the one in force.
func add[T ~string](d *draft, item *yaml.Node, inForce []T, key ...string) {
	isNew := d.at(key...).Kind == 0
	list := d.collection(yaml.SequenceNode, key...)
	for i := 0; isNew && i < len(inForce); i++ {
		list.Content = append(list.Content, quoted(string(inForce[i]), ""))
	}
	list.Content = append(list.Content, item)
}

// addQuotas raises each quota to twice the most that was used, and lowers none.
func (d *draft) addQuotas() {
	for meter, limit := range d.current.Quotas.ByMeter() {
		peak := d.use.peak[meter]
		if peak == 0 || limit == nil {
			continue
		}
		show := func(amount int64) string { return strconv.FormatInt(amount, 10) }
		if quota.Meter(meter) == quota.Cost {
			show = func(amount int64) string { return quota.Money(amount).String() }
		}
		*d.at("quotas", quota.Meter(meter).String()) = *word(show(max(*limit, 2*peak)), "at most "+show(peak)+" were used")
	}
}

func (d *draft) noteTables() {
	if len(d.tables) == 0 || d.current.Tables.Allow != nil {
		return
	}
	d.notes = append(d.notes, "", "These tables were read. To deny all others, list them, and those that are written, in tables.allow:")
	for _, table := range slices.Sorted(maps.Keys(d.tables)) {
		d.notes = append(d.notes, fmt.Sprintf("%7d  %s", d.tables[table], table))
	}
}

func (d *draft) noteLeft() {
	if len(d.left.list) > 0 {
		d.notes = append(d.notes, "", "Not learned, for you to decide. `trilock check` shows what would allow a call.")
	}
	for _, group := range d.left.largestFirst() {
		d.notes = append(d.notes, fmt.Sprintf("%7d  %s", group.count, group.heading))
		for _, example := range group.examples {
			d.notes = append(d.notes, "           "+example)
		}
	}
}

// at returns the value of a key, which has no kind if it is new.
func (d *draft) at(key ...string) *yaml.Node {
	last := len(key) - 1
	parent := d.collection(yaml.MappingNode, key[:last]...)
	if member(parent, key[last]) == nil {
		parent.Content = append(parent.Content, word(key[last], ""), &yaml.Node{})
	}
	return member(parent, key[last])
}

// collection returns the list or mapping at a key, written so that each item has a line for its comment.
func (d *draft) collection(kind yaml.Kind, key ...string) *yaml.Node {
	node := d.root
	if len(key) > 0 {
		node = d.at(key...)
	}
	if node.Alias != nil { // what it shares with another key must not widen there
		node.Content = slices.Clone(node.Alias.Content)
	}
	node.Kind, node.Style, node.Tag, node.Value, node.Alias = kind, 0, "", "", nil
	node.HeadComment, node.LineComment = cmp.Or(node.LineComment, node.HeadComment), ""
	return node
}

func member(mapping *yaml.Node, key string) *yaml.Node {
	for entry := range slices.Chunk(mapping.Content, 2) {
		if entry[0].Value == key {
			return entry[1]
		}
	}
	return nil
}

func word(value, comment string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: value, LineComment: comment}
}

// quoted is for an agent's text, which must stay text.
func quoted(value, comment string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value, LineComment: comment}
}
