package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

// literalKeys hold a credential or an address, which is used as it is written. So do their
// _file twins. Of these only a channel may be a template.
var literalKeys = []string{
	"routing_key", "service_key", "token", "channel", "mention", "url", "webhook_url", "api_url", "ping_url",
	"ingest_token", "admin_token", "password", "sentinel_password", "http_config",
}

var variable = regexp.MustCompile(`\$\{\w+[^}]*\}|\$\(\w+\)|^\$[A-Z_][A-Z0-9_]*$`)

// warnOfPlaceholders warns of a literal key whose writer expects it to be filled in.
func warnOfPlaceholders(b *strictyaml.Block) {
	for _, key := range b.Keys {
		// Get would make a key known that the block's reader has not asked for.
		if v := b.Peek(key); slices.Contains(literalKeys, strings.TrimSuffix(key, "_file")) {
			warnOfPlaceholder(v, v.Node, key == "channel")
		}
	}
}

func warnOfPlaceholder(at strictyaml.Value, node *yaml.Node, isTemplate bool) {
	switch {
	case strings.Contains(node.Value, "{{") && !isTemplate:
		at.Warnf("holds a template, but is used as it is written; declare a destination for each value, and route to it")
	case variable.MatchString(node.Value):
		at.Warnf("holds an environment variable, which is not expanded; write the value, or put a secret in a file and use the key's _file twin")
	}
	for _, child := range node.Content {
		warnOfPlaceholder(at, child, isTemplate)
	}
}
