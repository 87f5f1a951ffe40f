package wrapper

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// place is a key of the file whose value is a config or a template.
type place struct {
	key, value *yaml.Node
	// parent is the mapping that has the key.
	parent *yaml.Node
	base64 bool
}

var (
	routeKey = regexp.MustCompile(`(?m)(^|[{,])\s*["']?route["']?\s*:`)
	// configKey matches the keys under which charts, operators and Mimir keep the config.
	configKey    = regexp.MustCompile(`^(config|stringConfig|fallbackConfig|configRawYaml|configuration|alertmanager_config|alertmanager.*\.ya?ml(\.gz)?)$`)
	templateKeys = []string{"templateFiles", "template_files", "templates"}
	definition   = regexp.MustCompile(`{{-?\s*define\s`)
	fileName     = regexp.MustCompile(`^[\w-][\w.-]{0,200}$`)
)

// search collects what a file holds.
type search struct {
	configs, templates []*place
	// refusal says what to do with a resource that cannot be imported.
	refusal string
}

// find returns the place of the config, or nil if the file is no wrapper. It also fills Templates.
func (f *File) find(name string) (*place, error) {
	var s search
	for _, document := range f.documents {
		root := document.Content[0]
		if get(root, "kind") == nil && (get(root, "route") != nil || get(root, "receivers") != nil) {
			return nil, nil
		}
		s.walk(root)
	}
	// A chart prefers stringConfig to config, and Kubernetes stringData to data.
	all := slices.Clone(s.configs)
	s.configs = slices.DeleteFunc(s.configs, func(p *place) bool {
		return slices.ContainsFunc(all, func(other *place) bool {
			return other.parent == p.parent && (other.key.Value == "stringConfig" && p.key.Value == "config" ||
				other.key.Value == p.key.Value && p.base64 && !other.base64)
		})
	})
	switch {
	case len(s.configs) > 1:
		return nil, fmt.Errorf("%s:%d: a second config for Alertmanager, after that of line %d; give each in a file of its own", name, s.configs[1].key.Line, s.configs[0].key.Line)
	case len(s.configs) == 0 && s.refusal != "":
		return nil, fmt.Errorf("%s:%s", name, s.refusal)
	case len(s.configs) == 0:
		return nil, nil
	}
	p := s.configs[0]
	tpl := get(p.parent, "tplConfig")
	f.HelmRenders = p.key.Value == "stringConfig" || tpl != nil && tpl.Value == "true"
	for _, key := range templateKeys {
		s.templates = append(s.templates, entries(get(p.parent, key))...)
	}
	for _, t := range s.templates {
		text, _, err := t.decode()
		if err != nil || t.value.Kind != yaml.ScalarNode || t.value == p.value || !definition.MatchString(text) {
			continue
		}
		if !fileName.MatchString(t.key.Value) {
			return nil, fmt.Errorf("%s:%d: this template's name is not a plain file name; use letters, digits, dots and dashes", name, t.key.Line)
		}
		text = f.bare.restore(clean(text))
		if other, ok := f.Templates[t.key.Value]; ok && string(other) != text {
			return nil, fmt.Errorf("%s:%d: another template has the same name; rename one", name, t.key.Line)
		}
		f.Templates[t.key.Value] = []byte(text)
	}
	return p, nil
}

func (s *search) walk(node *yaml.Node) {
	if kind := get(node, "kind"); kind != nil {
		switch kind.Value {
		case "Secret", "ConfigMap":
			s.resource(node, kind.Value == "Secret")
			return
		case "AlertmanagerConfig":
			s.refusal = fmt.Sprintf("%d: an AlertmanagerConfig is only a part of the config that prometheus-operator makes, and cannot be imported. "+
				"Keep its routes, put webhookConfigs that send to alertgate in place of its pagerdutyConfigs and slackConfigs, "+
				"and give alertgate a route for the receiver NAMESPACE/NAME/RECEIVER. To get those routes written, import the Secret alertmanager-NAME-generated. "+
				`See "With prometheus-operator" in docs/getting-started.md`, kind.Line)
			return
		case "SealedSecret":
			s.refusal = fmt.Sprintf("%d: a SealedSecret is encrypted; import the Secret that it makes, and seal the result", kind.Line)
			return
		}
	}
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			s.walk(item)
		}
	}
	for _, p := range entries(node) {
		if configKey.MatchString(p.key.Value) && (get(p.value, "route") != nil || routeKey.MatchString(p.value.Value)) {
			s.configs = append(s.configs, p)
		} else {
			s.walk(p.value)
		}
	}
}

// resource looks through a Secret or a ConfigMap, whose keys may have any name.
func (s *search) resource(node *yaml.Node, secret bool) {
	for _, field := range []string{"stringData", "data", "binaryData"} {
		for _, p := range entries(get(node, field)) {
			p.parent, p.base64 = node, field == "binaryData" || secret && field == "data"
			text, _, err := p.decode()
			switch {
			case p.value.Kind != yaml.ScalarNode:
			case err != nil && configKey.MatchString(p.key.Value), routeKey.MatchString(clean(text)) && strings.Contains(text, "receivers"):
				s.configs = append(s.configs, p)
			default:
				s.templates = append(s.templates, p)
			}
		}
	}
}

// span returns the index of the key's line, and that after the last line of its value.
func (p *place) span(lines []string) (first, end int) {
	first = min(p.key.Line-1, len(lines))
	end = min(first+1, len(lines))
	for i := end; i < len(lines); i++ {
		switch content := strings.TrimSpace(lines[i]); {
		case content == "":
		case indentOf(lines[i]) >= p.key.Column:
			end = i + 1
		case content[0] != '#':
			return first, end
		}
	}
	return first, end
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
