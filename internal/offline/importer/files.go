package importer

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

// templateFolder is where the templates that a wrapper holds are written, beside GateFile.
const templateFolder = "templates"

// fillFiles encodes the two configs, proves that they load, and lists what Write writes.
func (c *conversion) fillFiles(result *Result, gate, alertmanager *yaml.Node) (err error) {
	kept := c.source.Wrapper
	c.carryPlaceholders(gate)
	if result.Gate, err = c.loadable(gate, nil); err != nil {
		return err
	}
	var laid *overlay
	if c.Overlay != "" {
		if laid, err = layOver(gate.Content[0], c.Overlay); err != nil {
			return err
		}
	}
	if err := c.followVersion(gate.Content[0]); err != nil {
		return err
	}
	if laid != nil || c.replaced != nil {
		if result.Gate, err = c.loadable(gate, laid); err != nil {
			return err
		}
	}
	gateFile, err := strictyaml.Encode(gate, false)
	if err != nil {
		return err
	}

	var original yaml.Node
	_ = yaml.Unmarshal(kept.Config, &original) // Only JSON can fail here, and it has no comments.
	alertmanager.HeadComment, alertmanager.FootComment = original.HeadComment, original.FootComment
	if result.Alertmanager, err = strictyaml.Encode(alertmanager, hasCompactLists(c.source.Root)); err != nil {
		return err
	}
	if _, err := amconfig.Parse(result.Alertmanager, AlertmanagerFile, c.dir); err != nil {
		return c.wouldNotLoad(err)
	}
	theirs := File{Name: AlertmanagerFile}
	if kept.Wrapped() {
		theirs.Name = filepath.Base(c.source.Path)
	}
	if theirs.Data, err = kept.Replace(append([]byte(importedMark), result.Alertmanager...)); err != nil {
		return fmt.Errorf("%s: %w", c.source.Path, err)
	}
	result.Files = append([]File{{GateFile, kept.Restore(gateFile)}, theirs, {RulesFile, result.Rules}}, c.templates.held...)
	return nil
}

// loadable returns gate with stand-ins for its placeholders, once it has loaded beside its templates.
func (c *conversion) loadable(gate *yaml.Node, laid *overlay) ([]byte, error) {
	data, err := strictyaml.Encode(withStandIns(gate, ""), false)
	if err != nil {
		return nil, err
	}
	dir := c.dir
	if len(c.templates.held) > 0 {
		if dir, err = os.MkdirTemp("", "alertgate-import-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		filled := slices.Clone(c.templates.held)
		for i := range filled {
			filled[i].Data = withTemplateStandIns(filled[i].Data)
		}
		if err := writeAll(dir, filled); err != nil {
			return nil, err
		}
	}
	switch _, err := config.Parse(data, GateFile, dir); {
	case err == nil:
		return data, nil
	case laid != nil:
		return nil, laid.locate(err, gate, data)
	default:
		return nil, c.wouldNotLoad(err)
	}
}

func (c *conversion) wouldNotLoad(err error) error {
	return fmt.Errorf("%s cannot be imported, since the result would not load:\n%w", c.source.Path, err)
}

// heldTemplates returns the template files that the wrapper holds.
func (c *conversion) heldTemplates() (files []File) {
	held := c.source.Wrapper.Templates
	for _, name := range slices.Sorted(maps.Keys(held)) {
		files = append(files, File{filepath.Join(templateFolder, name), held[name]})
	}
	return files
}
