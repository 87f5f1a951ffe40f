package config

import (
	"strings"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/routing"
)

var levels = []routing.Severity{routing.Info, routing.Warning, routing.Error, routing.Critical}

// readSeverity returns a routing.Config with only the severity settings made.
func readSeverity(v strictyaml.Value) routing.Config {
	b := v.Block()
	defer b.RefuseUnknown()
	cfg := routing.Config{
		DefaultSeverity: strictyaml.Choice(b.Get("default"), 0, levels...),
		Aliases:         readAliases(b.Get("aliases")),
	}
	if label := b.Get("label"); label.Present() {
		cfg.SeverityLabel = model.LabelName(label.Name(""))
	}
	return cfg
}

func readAliases(v strictyaml.Value) map[string]routing.Severity {
	b := v.Block()
	aliases := map[string]routing.Severity{}
	for _, key := range b.Keys {
		level, err := routing.ParseSeverity(key)
		if err != nil {
			b.Get(key).Errorf("unknown level; use info, warning, error or critical as the key, and list your spellings under it")
			continue
		}
		for _, item := range b.Get(key).Items() {
			alias := strings.ToLower(item.Name(""))
			if other, taken := aliases[alias]; taken && other != level {
				item.Errorf("%q is already an alias of %s; keep one of the two", alias, other)
			}
			aliases[alias] = level
		}
	}
	return aliases
}
