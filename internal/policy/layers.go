package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxLayers also ends a file that extends itself.
const maxLayers = 8

// A Reference names a file of policy, or holds its keys in place.
type Reference struct{ node *yaml.Node }

// UnmarshalYAML only keeps the entry, since a file's name is relative to the file that holds it.
func (r *Reference) UnmarshalYAML(node *yaml.Node) error {
	r.node = node
	return nil
}

// A layer is the keys of one file. Its text is empty if they stand inside another file.
type layer struct {
	file, text string
	root       *yaml.Node
}

// follow returns the layer that an entry of l refers to.
func (l layer) follow(reference *yaml.Node) (layer, error) {
	if reference.Kind == yaml.MappingNode {
		return layer{file: l.file, root: reference}, nil
	}
	if l.file == "" {
		return layer{}, at(reference, errors.New("only a policy that is read from a file can name another file"))
	}
	next := layer{file: filepath.Clean(reference.Value)}
	if !filepath.IsAbs(next.file) {
		next.file = filepath.Join(filepath.Dir(l.file), next.file)
	}
	source, err := read(next.file)
	if err != nil {
		return next, at(reference, err)
	}
	if next.root, next.text, err = checkedDocument(source); err != nil {
		return next, at(reference, inFile(next.file, err))
	}
	return next, nil
}

// findLayers follows `extends` from the top layer down to a preset.
func (p *Policy) findLayers(top layer) error {
	p.layers = slices.Insert(p.layers, 0, top)
	reference := member(top.root, "extends")
	switch {
	case reference == nil:
		return nil
	case reference.Kind != yaml.MappingNode && !strings.ContainsAny(reference.Value, `./\`):
		return decode(reference, reflect.ValueOf(&p.Extends).Elem())
	case len(p.layers) == maxLayers:
		return at(reference, fmt.Errorf("`extends` leads through more than %d files; does one extend itself?", maxLayers))
	}
	base, err := top.follow(reference)
	if err != nil {
		return err
	}
	if err := p.findLayers(base); err != nil {
		return at(reference, inFile(base.file, err))
	}
	return nil
}

// fresh returns p as its preset and layers make it, sharing nothing that a further layer could change.
func (p *Policy) fresh() (*Policy, error) {
	made := &Policy{Extends: p.Extends, file: p.file, text: p.text, hash: p.hash, shared: p.shared, layers: p.layers}
	for _, preset := range slices.Compact([]Preset{Default, p.Extends}) {
		root, err := document(presetText(preset))
		if err == nil {
			err = decodeStruct(root, reflect.ValueOf(made).Elem())
		}
		if err != nil {
			return nil, fmt.Errorf("preset %s: %w", preset, err)
		}
	}
	for _, layer := range p.layers {
		if err := made.lay(layer); err != nil {
			return nil, p.blame(layer, err)
		}
	}
	return made, nil
}

func presetText(preset Preset) []byte {
	text, _ := presets.ReadFile("presets/" + string(preset) + ".yaml") // its name has been checked
	return text
}

// blame names the file of a fault, unless that is the policy's own.
func (p *Policy) blame(l layer, err error) error {
	if l.file == p.file {
		return err
	}
	return errors.New(inFile(l.file, err).Error())
}

// lay changes p key by key to what a layer says. A list replaces the one before it, but the lists
// that protect only grow, and so do those in adding.
func (p *Policy) lay(l layer, adding ...any) error {
	lists := append(adding, &p.Files.Deny, &p.Files.Production, &p.Production, &p.Tables.Deny, &p.Tables.Hide, &p.Rules, &p.Limits)
	before := make([]reflect.Value, len(lists))
	for i, pointer := range lists {
		list := reflect.ValueOf(pointer).Elem()
		before[i] = list.Slice3(0, list.Len(), list.Len())
		list.SetZero()
	}
	earlierRoles := maps.Clone(p.Roles)
	if err := decodeStruct(l.root, reflect.ValueOf(p).Elem()); err != nil {
		return err
	}
	for name, earlier := range earlierRoles {
		// A role that the file narrows must not keep what it could ask for before.
		if role := p.Roles[name]; !subset(earlier.Permissions, role.Permissions) && slices.Equal(role.Ask, earlier.Ask) {
			role.Ask = nil
			p.Roles[name] = role
		}
	}
	p.toolPatterns = patternsOf(p.Tools)
	err := cmp.Or(p.checkReferences(l), p.checkLimits(l.root), p.completeOverrides())
	for i, pointer := range lists {
		if list := reflect.ValueOf(pointer).Elem(); before[i].Len() > 0 {
			list.Set(reflect.AppendSlice(before[i], list))
		}
	}
	return err
}

// Included maps each file that the policy's own file leads to, through `extends` and `teams`, to its text.
func (p *Policy) Included() map[string]string {
	layers := slices.Clip(p.layers[:len(p.layers)-1])
	for _, team := range p.Teams {
		layers = append(layers, team.layer)
	}
	texts := map[string]string{}
	for _, layer := range layers {
		if layer.text != "" {
			texts[layer.file] = layer.text
		}
	}
	return texts
}

func (p *Policy) digest(source []byte) string {
	digest := sha256.New()
	for _, preset := range slices.Compact([]Preset{Default, p.Extends}) {
		digest.Write(presetText(preset))
	}
	digest.Write(source)
	included := p.Included()
	for _, file := range slices.Sorted(maps.Keys(included)) {
		digest.Write([]byte(included[file]))
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

// Shareable returns the policy as JSON for an agent's guard on another machine. The files that it
// leads to stand in place, and other teams and the server's own sections are left out.
func (p *Policy) Shareable(agent string) ([]byte, error) {
	var shared map[string]any
	for _, layer := range p.layers {
		var sections map[string]any
		if err := layer.root.Decode(&sections); err != nil {
			return nil, err
		}
		for own := range strings.FieldsSeq(serversOwn) {
			delete(sections, own)
		}
		if shared != nil {
			sections["extends"] = shared
		}
		shared = sections
	}
	if i := p.teamOf(agent); i >= 0 {
		var sections map[string]any
		if err := p.Teams[i].layer.root.Decode(&sections); err != nil {
			return nil, err
		}
		shared["teams"] = []any{map[string]any{"agents": []string{"*"}, "policy": sections}}
	}
	return json.Marshal(shared)
}

// ParseShared reads what [Policy.Shareable] wrote.
func ParseShared(source []byte) (*Policy, error) {
	policy, err := Parse(source, "", Default)
	if err != nil {
		return nil, fmt.Errorf("the server's %w", err)
	}
	policy.shared = true
	return policy, nil
}
