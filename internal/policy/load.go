package policy

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest policy file, in bytes.
const MaxSize = 1 << 20

// FileName is what `trilock init` calls a policy.
const FileName = "trilock.yaml"

// A Preset is a built-in policy that a file starts from.
type Preset string

// The presets.
const (
	Default   Preset = "default"
	Coding    Preset = "coding"
	Strict    Preset = "strict"
	Assistant Preset = "assistant"
)

// Words lists the presets.
func (Preset) Words() []string { return []string{"default", "coding", "strict", "assistant"} }

//go:embed presets/*.yaml
var presets embed.FS

// UserFile returns where the user's own policy is looked for.
func UserFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "trilock", FileName), err
}

// Load reads the policy in file. With no file it reads [UserFile], and where that doesn't exist
// it returns the preset, which is also what a file without `extends` starts from.
// Unlike [Parse], it leaves [Policy.CompileConditions] to the caller.
func Load(file string, preset Preset) (*Policy, error) {
	if file == "" {
		own, err := UserFile()
		if err != nil {
			return Parse([]byte("version: 1"), "", preset)
		}
		_, err = os.Lstat(own)
		missing := errors.Is(err, fs.ErrNotExist)
		if other := misnamed(own, missing); other != "" {
			return nil, fmt.Errorf("%s is not read, as the policy's name is %s; rename it, or move it to another folder", other, FileName)
		}
		if missing {
			return Parse([]byte("version: 1"), "", preset)
		}
		file = own
	}
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	source, err := read(file)
	if err != nil {
		return nil, err
	}
	policy, err := parse(source, file, preset)
	if err != nil {
		return nil, inFile(file, err)
	}
	return policy, nil
}

// misnamed returns a file beside the user's policy that was probably meant to be it, or "".
// Beside a policy that is there, a backup is no mistake.
func misnamed(own string, missing bool) string {
	entries, _ := os.ReadDir(filepath.Dir(own))
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if name == "trilock.yml" || missing && (strings.HasPrefix(name, FileName) || strings.HasPrefix(name, "trilock.yml")) {
			return filepath.Join(filepath.Dir(own), entry.Name())
		}
	}
	return ""
}

// read returns as much of a policy's file as [Parse] needs to see.
func read(file string) ([]byte, error) {
	source, err := readAtMost(file, MaxSize+1)
	if err != nil {
		return nil, fmt.Errorf("read the policy: %w", err)
	}
	return source, nil
}

func readAtMost(file string, limit int64) ([]byte, error) {
	opened, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	return io.ReadAll(io.LimitReader(opened, limit))
}

// Parse reads a policy from source. file is where it came from, and may be empty.
func Parse(source []byte, file string, preset Preset) (*Policy, error) {
	policy, err := parse(source, file, preset)
	if err != nil {
		return nil, inFile(file, err)
	}
	if err := policy.CompileConditions(); err != nil {
		return nil, err
	}
	return policy, nil
}

func inFile(file string, err error) error {
	if _, located := errors.AsType[*lineError](err); located {
		return fmt.Errorf("%s:%w", cmp.Or(file, "policy"), err)
	}
	return fmt.Errorf("%s: %w", cmp.Or(file, "policy"), err)
}

// checkedDocument returns a file's tree and its text in UTF-8, unless it has a slip in typing.
func checkedDocument(source []byte) (root *yaml.Node, text string, err error) {
	text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), string(source)) // YAML reports what isn't text
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	root, err = document(source)
	if err == nil {
		return root, text, findTypos(root, "", lines)
	}
	if line := slices.IndexFunc(lines, hasOddSpace); line >= 0 {
		err = fmt.Errorf("%w (line %d has a no-break space or a full-width colon, which YAML takes for text)", err, line+1)
	}
	return nil, "", err
}

func hasOddSpace(line string) bool {
	code, _, _ := strings.Cut(line, "#")
	return strings.ContainsAny(code, "\u00a0\u3000：")
}

func parse(source []byte, file string, preset Preset) (*Policy, error) {
	root, text, err := checkedDocument(source)
	if err != nil {
		return nil, err
	}
	outline := &Policy{Extends: preset, file: file, text: text}
	if err := outline.findLayers(layer{file, text, root}); err != nil {
		return nil, err
	}
	p, err := outline.fresh()
	if err == nil {
		err = p.readTeams()
	}
	if err != nil {
		return nil, err
	}
	p.hash = p.digest(source)
	return p, nil
}

// checkRoles reports the first name that is not one of the policy's roles.
func (p *Policy) checkRoles(names ...string) error {
	for _, name := range names {
		if _, known := p.Roles[name]; !known {
			return unknown("role", name, slices.Sorted(maps.Keys(p.Roles)))
		}
	}
	return nil
}

// checkReferences finds the faults that need more than one section to see.
func (p *Policy) checkReferences(l layer) error {
	root := l.root
	if p.Version != 1 {
		return at(member(root, "version"), fmt.Errorf("version %d is not supported; this build reads version 1", p.Version))
	}
	if err := cmp.Or(at(member(root, "role"), p.checkRoles(p.Role)), p.checkServed(root)); err != nil {
		return err
	}
	names := map[string]bool{}
	for i, rule := range p.Rules {
		node := member(root, "rules").Content[i]
		if names[rule.Name] {
			return at(node, fmt.Errorf("two rules are named %q", rule.Name))
		}
		if err := cmp.Or(p.checkRoles(cmp.Or(rule.Role, p.Role)), p.checkHeld(rule.Operation)); err != nil {
			return at(node, err)
		}
		names[rule.Name], p.Rules[i].file, p.Rules[i].line = true, l.file, node.Line
	}
	return nil
}

func document(source []byte) (*yaml.Node, error) {
	if len(source) > MaxSize {
		return nil, fmt.Errorf("the policy is over the limit of %d bytes", MaxSize)
	}
	var first, second yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(source))
	if err := documents.Decode(&first); errors.Is(err, io.EOF) {
		// An editor's half-done save must not swap a strict policy for the preset.
		return nil, errors.New("the policy is empty; the shortest one is `version: 1`")
	} else if err != nil {
		return nil, err
	}
	for {
		if err := documents.Decode(&second); errors.Is(err, io.EOF) {
			return first.Content[0], nil
		} else if err != nil {
			return nil, err
		} else if second.Content[0].Tag != "!!null" {
			return nil, at(&second, errors.New("a policy is one YAML document; remove the ---"))
		}
	}
}

func member(mapping *yaml.Node, key string) *yaml.Node {
	if i := keyIndex(mapping, key); i >= 0 {
		return cmp.Or(mapping.Content[i+1].Alias, mapping.Content[i+1])
	}
	return nil
}
