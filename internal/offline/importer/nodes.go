package importer

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

func text(s string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s} }

func boolean(b bool) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(b)} }

func duration(d time.Duration) *yaml.Node { return text(model.Duration(d).String()) }

func list(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }

// textList is written on one line.
func textList(items ...string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range items {
		node.Content = append(node.Content, text(item))
	}
	return node
}

// mapping builds a YAML mapping whose keys keep their order.
type mapping struct{ *yaml.Node }

func newMapping() mapping { return mapping{&yaml.Node{Kind: yaml.MappingNode}} }

func (m mapping) add(key string, value *yaml.Node) mapping {
	m.Content = append(m.Content, text(key), value)
	return m
}

// addFilled leaves out a value that is nil or empty.
func (m mapping) addFilled(key string, value *yaml.Node) mapping {
	if value != nil && (value.Value != "" || len(value.Content) > 0) {
		m.add(key, value)
	}
	return m
}

// find returns the key and value that a mapping has itself, or nil.
func find(node *yaml.Node, key string) []*yaml.Node {
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == key {
			return pair
		}
	}
	return nil
}

// withContent returns a copy of a node with other content. Aliases still mean the original.
func withContent(node *yaml.Node, content []*yaml.Node) *yaml.Node {
	out := *node
	out.Anchor, out.Content = "", content
	return &out
}

// withKey returns a copy of a mapping in which a key has this value.
func withKey(node *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	out := withContent(node, slices.Clone(node.Content))
	if pair := find(out, key); pair != nil {
		pair[1] = value
		return out
	}
	return mapping{out}.add(key, value).Node
}

// comments returns those that are written on a node and within it.
func comments(node *yaml.Node) []string {
	all := []string{node.HeadComment, node.LineComment}
	for _, child := range node.Content {
		all = append(all, comments(child)...)
	}
	return slices.DeleteFunc(append(all, node.FootComment), func(s string) bool { return s == "" })
}

// copier copies a tree for writing. Where the anchor of an alias has been cut out
// of the tree, what it marked takes the place of the first alias.
type copier struct {
	// replace has the nodes to write in place of others.
	replace map[*yaml.Node]*yaml.Node
	// values has new text for scalars, wherever they are written.
	values map[*yaml.Node]string
	// blockStyle spreads a JSON file over lines, since it would become a single one.
	blockStyle bool
	anchors    map[string]*yaml.Node
}

func (c *copier) copy(node *yaml.Node) *yaml.Node {
	if replacement := c.replace[node]; replacement != nil {
		node = replacement
	}
	out, target := *node, node
	if node.Kind == yaml.AliasNode {
		target = node.Alias
	}
	if target.Anchor != "" && c.anchors[target.Anchor] == target {
		return &yaml.Node{Kind: yaml.AliasNode, Value: target.Anchor, HeadComment: out.HeadComment, LineComment: out.LineComment, FootComment: out.FootComment}
	}
	out = *target
	c.anchors[target.Anchor] = target
	if value, ok := c.values[target]; ok {
		out.Value = value
	}
	switch {
	case out.Tag == "!!merge":
		out.Tag = "" // or the library writes the tag out
	case out.Tag == "!!null" && out.Value == "":
		out.Value = "null" // or it becomes '' within brackets
	case out.Style&yaml.FoldedStyle != 0:
		out.Style = yaml.LiteralStyle // the library adds line breaks when it folds
	case c.blockStyle:
		out.Style &^= yaml.FlowStyle
	}
	out.Content = make([]*yaml.Node, len(target.Content))
	for i, child := range target.Content {
		out.Content[i] = c.copy(child)
	}
	return &out
}

// hasCompactLists reports whether the file's dashes stand under their key, unindented.
func hasCompactLists(root strictyaml.Value) bool {
	receivers := find(root.Node, "receivers")
	return receivers != nil && receivers[0].Column == receivers[1].Column
}

func isTemplate(s string) bool { return strings.Contains(s, "{{") }
