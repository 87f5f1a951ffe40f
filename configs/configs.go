// Package configs gives programs the recommended settings that are no defaults. They
// are read from the starter, alertgate.yml, so that they are written down once.
package configs

import (
	_ "embed"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

//go:embed alertgate.yml
var starter []byte

// Storm returns the storm key of the starter's root route, with its comment, and
// its value. The caller may change them.
func Storm() (key, value *yaml.Node) {
	var file struct{ Route yaml.Node }
	if err := yaml.Unmarshal(starter, &file); err != nil {
		panic(fmt.Sprintf("the starter is invalid: %v", err))
	}
	for pair := range slices.Chunk(file.Route.Content, 2) {
		if pair[0].Value == "storm" {
			return pair[0], pair[1]
		}
	}
	panic("the starter has no storm")
}
