package tune

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func sequence(style yaml.Style, items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Style: style, Content: items}
}

// position returns where a key's value is in a mapping's content, or -1.
func position(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i + 1
		}
	}
	return -1
}

// get returns a key's value, or nil if it is absent or null.
func get(mapping *yaml.Node, key string) *yaml.Node {
	i := position(mapping, key)
	if i < 0 || mapping.Content[i].ShortTag() == "!!null" {
		return nil
	}
	return resolve(mapping.Content[i])
}

func set(mapping *yaml.Node, key string, value *yaml.Node) {
	if i := position(mapping, key); i >= 0 {
		mapping.Content[i] = value
	} else {
		mapping.Content = append(mapping.Content, scalar(key), value)
	}
}

func ensure(mapping *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	if get(mapping, key) == nil {
		set(mapping, key, &yaml.Node{Kind: kind})
	}
	return get(mapping, key)
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// clone copies a tree. Its aliases still lead into the original.
func clone(node *yaml.Node) *yaml.Node {
	c := *node
	c.Content = nil
	if c.Tag == "!!merge" {
		c.Tag = "" // or the encoder spells it out
	}
	for _, child := range node.Content {
		c.Content = append(c.Content, clone(child))
	}
	return &c
}

// bare copies a value for use in a second place: no aliases, anchors or comments.
func bare(node *yaml.Node) *yaml.Node {
	node = resolve(node)
	c := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	for _, child := range node.Content {
		c.Content = append(c.Content, bare(child))
	}
	return c
}

// unshare writes out the merge keys of a route tree and its aliases to routes,
// so that editing one route changes no other.
func unshare(route *yaml.Node) {
	for i := position(route, "<<"); i >= 0; i = position(route, "<<") {
		sources := []*yaml.Node{bare(route.Content[i])}
		if sources[0].Kind == yaml.SequenceNode {
			sources = sources[0].Content
		}
		route.Content = slices.Delete(route.Content, i-1, i+1)
		for _, source := range sources {
			unshare(source)
			for pair := range slices.Chunk(source.Content, 2) {
				if position(route, pair[0].Value) < 0 {
					route.Content = append(route.Content, pair...)
				}
			}
		}
	}
	if get(route, "routes") == nil {
		return
	}
	for _, child := range own(route.Content, position(route, "routes")) {
		unshare(child)
	}
}

// own replaces nodes[i] and its items with copies where they are aliases, and
// returns the items.
func own(nodes []*yaml.Node, i int) []*yaml.Node {
	if nodes[i].Kind == yaml.AliasNode {
		nodes[i] = bare(nodes[i])
	}
	items := nodes[i].Content
	for j, item := range items {
		if item.Kind == yaml.AliasNode {
			items[j] = bare(item)
		}
	}
	return items
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}
