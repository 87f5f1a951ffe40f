package importer

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	commoncfg "github.com/prometheus/common/config"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/offline/wrapper"
	"github.com/alertgate/alertgate/internal/output/message"
)

var (
	definition = regexp.MustCompile("{{-?\\s*(?:define|block)\\s+[\"`]([^\"`]+)")
	globSign   = regexp.MustCompile(`[*?[]`)
	// notRelative matches a placeholder, or a secret under a _file key by mistake,
	// which alertgate refuses only if it has not been made part of a path.
	notRelative = regexp.MustCompile(`^$|^\$|://|^xox[a-z][-.]|^[[:alnum:]]{32}$`)
)

// templateFiles is what the original has under templates.
type templateFiles struct {
	// held are those that the wrapper holds.
	held []File
	// globs are absolute, or name one of held.
	globs   []string
	defined map[string]bool
	library *message.Library
	// mention says that one of them mentions someone.
	mention bool
}

func (c *conversion) readTemplates() templateFiles {
	files := templateFiles{defined: map[string]bool{}, library: new(message.Library)}
	files.held = c.heldTemplates()
	for _, file := range files.held {
		files.add(file.Name, withTemplateStandIns(file.Data))
		files.globs = append(files.globs, file.Name)
	}
	for _, item := range c.source.Root.Block().Get("templates").Items() {
		if slices.ContainsFunc(files.held, func(file File) bool {
			matches, _ := filepath.Match(filepath.Base(item.Text("")), filepath.Base(file.Name))
			return matches
		}) {
			continue
		}
		glob := c.absoluteGlob(item.Text(""))
		paths, err := filepath.Glob(glob)
		if err != nil {
			item.Errorf("is not a pattern of file names; check its brackets")
		} else if len(paths) == 0 {
			c.note(Differs, item.Line, "templates: no file matches here. If these redefine Alertmanager's default titles or texts, import again where they are")
		}
		for _, path := range paths {
			data, _ := strictyaml.ReadFile(path) // Loading the result reports a file that cannot be read.
			files.add(path, data)
		}
		if glob != "" {
			files.globs = append(files.globs, glob)
		}
	}
	return files
}

func (t *templateFiles) add(path string, data []byte) {
	_ = t.library.AddFile(path, string(data)) // Loading the result reports a file that does not parse.
	t.mention = t.mention || mention.Match(data)
	for _, match := range definition.FindAllSubmatch(data, -1) {
		t.defined[string(match[1])] = true
	}
}

func (c *conversion) absoluteGlob(glob string) string {
	return commoncfg.JoinDir(globSign.ReplaceAllString(c.dir, "[$0]"), glob)
}

func (c *conversion) absolute(path string) string {
	if notRelative.MatchString(path) || strings.HasPrefix(wrapper.FillPlaceholders(path, "$"), "$") {
		return path
	}
	return commoncfg.JoinDir(c.dir, path)
}

// absolutePaths returns new values for the paths that Alertmanager looks for
// beside its config file: those of templates and of each http_config.
func (c *conversion) absolutePaths() map[*yaml.Node]string {
	paths := map[*yaml.Node]string{}
	if c.source.Wrapper.Wrapped() {
		return paths // They start from where the wrapper is mounted, which does not change.
	}
	for _, item := range c.source.Root.Block().Get("templates").Items() {
		paths[item.Node] = c.absoluteGlob(item.Text(""))
	}
	c.findPaths(c.global.Get("http_config"), paths)
	for _, r := range c.receivers {
		for i, integration := range r.Integrations {
			if r.movedTo[i] == "" || c.Shadow {
				c.findPaths(integration.Block().Get("http_config"), paths)
			}
		}
	}
	return paths
}

func (c *conversion) findPaths(v strictyaml.Value, paths map[*yaml.Node]string) {
	if !v.Is(yaml.MappingNode) {
		return
	}
	b := v.Block()
	for _, key := range b.Keys {
		if !strings.HasSuffix(key, "_file") && key != "files" {
			c.findPaths(b.Get(key), paths)
			continue
		}
		for _, item := range b.Get(key).Items() {
			paths[item.Node] = c.absolute(item.Text(""))
		}
	}
}

// httpConfig copies an http_config but for some keys, with no aliases and no relative paths.
func (c *conversion) httpConfig(v strictyaml.Value, without ...string) *yaml.Node {
	paths := map[*yaml.Node]string{}
	c.findPaths(v, paths)
	return expand(v, paths, without)
}

func expand(v strictyaml.Value, values map[*yaml.Node]string, without []string) *yaml.Node {
	switch {
	case !v.Present():
		return nil
	case v.Is(yaml.MappingNode):
		b, out := v.Block(), newMapping()
		for _, key := range b.Keys {
			if b.Get(key).Present() && !slices.Contains(without, key) {
				out.add(key, expand(b.Get(key), values, nil))
			}
		}
		return out.Node
	case v.Is(yaml.SequenceNode):
		out := list()
		for _, item := range v.Items() {
			out.Content = append(out.Content, expand(item, values, nil))
		}
		return out
	}
	if value, ok := values[v.Node]; ok {
		return text(value)
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: v.Node.ShortTag(), Value: v.Node.Value}
}
