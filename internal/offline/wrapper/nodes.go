package wrapper

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

// entries returns the keys of a mapping. Anything else has none.
func entries(node *yaml.Node) (all []*place) {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		all = append(all, &place{key: pair[0], value: pair[1], parent: node})
	}
	return all
}

func get(node *yaml.Node, key string) *yaml.Node {
	for _, p := range entries(node) {
		if p.key.Value == key {
			return target(p.value)
		}
	}
	return nil
}

func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// same compares values, whatever their style and comments.
func same(a, b *yaml.Node) bool {
	a, b = target(a), target(b)
	return a.Kind == b.Kind && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, same)
}

// expanded returns a copy in block style, with no aliases.
func expanded(node *yaml.Node) *yaml.Node {
	out := *target(node)
	out.Anchor, out.Content = "", slices.Clone(out.Content)
	out.Style &^= yaml.FlowStyle | yaml.FoldedStyle
	if out.Tag == "!!merge" {
		out.Tag = "" // or the library writes the tag out
	}
	for i, child := range out.Content {
		out.Content[i] = expanded(child)
	}
	return &out
}

func encode(node *yaml.Node) (string, error) {
	data, err := strictyaml.Encode(node, false)
	return string(data), err
}

// encodeAll writes the whole file anew, as JSON if it was.
func (f *File) encodeAll() (string, error) {
	if json.Valid([]byte(f.text)) {
		var out bytes.Buffer
		err := json.Indent(&out, []byte(toJSON(f.documents[0].Content[0])), "", "  ")
		return out.String() + "\n", err
	}
	texts := make([]string, len(f.documents))
	for i, document := range f.documents {
		var err error
		if texts[i], err = encode(document); err != nil {
			return "", err
		}
	}
	return strings.Join(texts, "---\n"), nil
}

// toJSON keeps the order of keys, which decoding into a map would lose.
func toJSON(node *yaml.Node) string {
	node = target(node)
	var parts []string
	switch {
	case node.Kind == yaml.MappingNode:
		for _, p := range entries(node) {
			parts = append(parts, toJSON(p.key)+":"+toJSON(p.value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, toJSON(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case node.ShortTag() != "!!str" && json.Valid([]byte(node.Value)):
		return node.Value
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(node.Value) // A string always encodes.
	return out.String()
}

// DropOverridden removes from root, which is Config parsed, the keys that are written again
// further down. Helm reads values so, whereas Alertmanager refuses a text that repeats a key.
func (f *File) DropOverridden(root *yaml.Node) {
	if root == nil || f.place == nil || f.place.value.Kind != yaml.MappingNode {
		return
	}
	for _, child := range root.Content {
		f.DropOverridden(child)
	}
	if root.Kind != yaml.MappingNode {
		return
	}
	all, last := entries(root), map[string]*place{}
	for _, p := range all {
		last[p.key.Value] = p
	}
	root.Content = nil
	for _, p := range all {
		if last[p.key.Value] == p || p.key.Tag == "!!merge" {
			root.Content = append(root.Content, p.key, p.value)
		}
	}
}
