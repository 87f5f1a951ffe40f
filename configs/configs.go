// Package configs gives programs the recommended settings. They are read from the
// starter, alertgate.yml, so that they are written down once.
package configs

import (
	_ "embed"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

//go:embed alertgate.yml
var starter []byte

// QuietKeys returns the route keys that deal with flapping, news, spread and storms.
func QuietKeys() []string { return []string{"max_resolve_after", "news_after", "spread", "storm"} }

// Fingerprint returns the value of the starter's fingerprint key. The caller may change it.
func Fingerprint() *yaml.Node { return &readStarter().Fingerprint }

// QuietSettings returns a mapping of QuietKeys as the starter's root route has
// them, with their comments. The caller may change it.
func QuietSettings() *yaml.Node {
	settings := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(readStarter().Route.Content, 2) {
		if slices.Contains(QuietKeys(), pair[0].Value) {
			settings.Content = append(settings.Content, pair...)
		}
	}
	return settings
}

type sections struct{ Fingerprint, Route yaml.Node }

func readStarter() *sections {
	var s sections
	if err := yaml.Unmarshal(starter, &s); err != nil {
		panic(fmt.Sprintf("the starter is invalid: %v", err))
	}
	return &s
}
