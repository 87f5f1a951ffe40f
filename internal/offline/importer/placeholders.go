package importer

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/offline/wrapper"
)

// withStandIns returns a copy of alertgate's config that loads before its
// placeholders are filled in. key is the one that node stands under.
func withStandIns(node *yaml.Node, key string) *yaml.Node {
	out := *node
	out.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			key = node.Content[i-1].Value
		}
		out.Content[i] = withStandIns(child, key)
	}
	switch {
	case !wrapper.HasPlaceholder(node.Value), key == "name", key == "receivers", key == "destinations":
	case strings.HasSuffix(key, "url"):
		out.Value = "https://placeholder.invalid/"
	case key == "routing_key", key == "service_key":
		out.Value = strings.Repeat("0", 32)
	case key == "token":
		out.Value = "xoxb-placeholder"
	default:
		out.Value = wrapper.FillPlaceholders(node.Value, "placeholder")
	}
	return &out
}

func scalars(node *yaml.Node, visit func(*yaml.Node)) {
	if node.Kind == yaml.ScalarNode {
		visit(node)
	}
	for _, child := range node.Content {
		scalars(child, visit)
	}
}

// helmEscape matches the ways to get Alertmanager's own braces past Helm.
var helmEscape = regexp.MustCompile("(?s){{ *(?:`(.*?)`|\"({{|}})\") *}}")

// carryPlaceholders gives each placeholder in gate the quotes that it had, on
// which the meaning of what fills it depends, and reports it.
func (c *conversion) carryPlaceholders(gate *yaml.Node) {
	originals := map[string][]*yaml.Node{}
	scalars(c.source.Root.Node, func(node *yaml.Node) {
		if wrapper.HasPlaceholder(node.Value) {
			originals[node.Value] = append(originals[node.Value], node)
		}
	})
	scalars(gate, func(node *yaml.Node) {
		for _, original := range originals[node.Value] {
			node.Style = original.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
			c.note(Differs, original.Line, "this looks like a placeholder. Whatever fills it in must now do so in %s", GateFile)
		}
		if c.source.Wrapper.HelmRenders {
			node.Value = helmEscape.ReplaceAllString(node.Value, "$1$2")
		}
	})
	for _, line := range c.source.Assumed {
		c.note(Differs, line, "%s is written for the default in place of this placeholder. If the value differs, import the file once it is filled in", GateFile)
	}
}

func withTemplateStandIns(file []byte) []byte {
	return []byte(wrapper.FillPlaceholders(string(file), "placeholder"))
}

// redaction matches a value such as <secret>. Two of them may stand for different keys.
var redaction = regexp.MustCompile(`(?m)(key|url|token): ['"]?<[\w -]+>['"]?$`)
