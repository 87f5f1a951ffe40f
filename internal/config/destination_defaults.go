package config

import (
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/output/destination/providers"
	"github.com/alertgate/alertgate/internal/output/message"
)

// destinationDefaults has the block under destination_defaults for each provider's key.
type destinationDefaults map[string]*strictyaml.Block

// readDestinationDefaults checks each block, even one that no destination takes.
func readDestinationDefaults(v strictyaml.Value, library *message.Library) destinationDefaults {
	b := v.Block()
	defer b.RefuseUnknown()
	defaults := destinationDefaults{}
	for _, p := range providers.All {
		settings := b.Get(p.Key).Block()
		settings.ReadPartly(func() {
			readSharedKeys(new(strictyaml.File).Parse(nil).Block(), settings, library, &Destination{Timeout: defaultTimeout, Provider: p.Read(settings)})
			settings.RefuseUnknown()
		})
		defaults[p.Key] = settings
	}
	return defaults
}

// inherit fills in a provider's block. A key of the destination wins, whether it stands
// there or in outer, and over its _file twin and what it excludes.
func inherit(outer, settings, defaults *strictyaml.Block, excludes map[string][]string) {
	if defaults == nil {
		return
	}
	var taken []string
	for _, key := range slices.Concat(outer.Keys, settings.Keys) {
		name := strings.TrimSuffix(key, "_file")
		taken = append(taken, name)
		if settings.Peek(key).Present() {
			taken = append(taken, excludes[name]...)
		}
	}
	settings.Inherit(defaults, func(key string) bool { return slices.Contains(taken, strings.TrimSuffix(key, "_file")) })
}
