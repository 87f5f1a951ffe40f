package tune

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/routing"
)

const overridesKey = "overrides"

// Document is a config file that overrides can be added to.
type Document struct {
	data      []byte
	name, dir string
	config    *config.Config
	root      routing.Policy
	// appendable says that an overrides section can follow the text as it is.
	appendable bool
}

// Parse reads a config, with the arguments and errors of config.Parse.
func Parse(data []byte, name, dir string) (*Document, error) {
	cfg, err := config.Parse(data, name, dir)
	if err != nil {
		return nil, err
	}
	d := &Document{data: data, name: name, dir: dir, config: cfg, root: cfg.Policies[0]}
	_, err = config.Parse(d.followedBy(section("  - {}\n")), name, dir)
	d.appendable = err == nil
	return d, nil
}

// section puts lines, which are the items of a list, under their key.
func section(lines string) string { return overridesKey + ":\n" + lines }

// quoted returns text without line breaks as a YAML string.
func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (d *Document) followedBy(text string) []byte {
	if len(d.data) > 0 && !bytes.HasSuffix(d.data, []byte("\n")) {
		text = "\n" + text
	}
	if bytes.Contains(d.data, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return slices.Concat(d.data, []byte(text))
}

// with returns the file with lines after its own overrides.
func (d *Document) with(lines string) ([]byte, error) {
	if lines == "" {
		return d.data, nil
	}
	if d.appendable {
		return d.followedBy(section(lines)), nil
	}
	var file, added yaml.Node
	if err := yaml.Unmarshal(d.data, &file); err != nil {
		return nil, fmt.Errorf("%s cannot be rewritten: %w", d.name, err)
	}
	if err := yaml.Unmarshal([]byte(section(lines)), &added); err != nil {
		return nil, err
	}
	if len(file.Content) == 0 || file.Content[0].Kind != yaml.MappingNode { // it sets nothing
		return []byte(section(lines)), nil
	}
	addOverrides(file.Content[0], added.Content[0].Content[0], added.Content[0].Content[1])
	untagMerges(&file)
	return strictyaml.Encode(&file, false)
}

func addOverrides(top, key, list *yaml.Node) {
	for pair := range slices.Chunk(top.Content, 2) {
		if own := pair[1]; pair[0].Value == overridesKey {
			if own.Alias != nil {
				own = own.Alias
			}
			list.Content, pair[1] = slices.Concat(own.Content, list.Content), list
			return
		}
	}
	top.Content = append(top.Content, key, list)
}

// untagMerges keeps the encoder from writing "!!merge <<".
func untagMerges(node *yaml.Node) {
	if node.Tag == "!!merge" {
		node.Tag = ""
	}
	for _, child := range node.Content {
		untagMerges(child)
	}
}

// load reads the file with more overrides, as alertgate would.
func (d *Document) load(lines string) (*config.Config, error) {
	data, err := d.with(lines)
	if err != nil {
		return nil, err
	}
	return config.Parse(data, d.name+" as tuned", d.dir)
}
