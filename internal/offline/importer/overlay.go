package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
)

// overlay is a partial alertgate.yml that is laid over an import.
type overlay struct {
	path string
	// lines has the overlay's line for each node that came from it.
	lines map[*yaml.Node]int
}

// identities has, for the lists whose items merge, the keys that tell which item is meant.
var identities = map[string][]string{
	"destinations":       {"name"},
	"fingerprint.fields": {"name"},
	routesPath:           {"receivers", "matchers", "min_severity"},
}

const routesPath = "route.routes"

// readOverlay reads the overlay by itself, for the choices that depend on it.
func (c *conversion) readOverlay() error {
	if c.overlaid = newMapping().Node; c.Overlay == "" {
		return nil
	}
	c.note(Differs, 0, "This report is of the import without the overlay, which may have changed what it says")
	_, err := layOver(c.overlaid, c.Overlay)
	return err
}

// overlayKey returns what the overlay has under a key of a top-level block, or nil.
func (c *conversion) overlayKey(block, key string) *yaml.Node {
	if outer := find(c.overlaid, block); outer != nil && outer[1].Kind == yaml.MappingNode {
		if inner := find(outer[1], key); inner != nil {
			return inner[1]
		}
	}
	return nil
}

// layOver changes root. Mappings merge, so do the lists in identities, a null removes a key, and all else is replaced.
func layOver(root *yaml.Node, path string) (*overlay, error) {
	data, err := strictyaml.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the overlay: %w", err)
	}
	o, file := &overlay{path, map[*yaml.Node]int{}}, &strictyaml.File{Name: path}
	o.mergeMapping(root, file.Parse(data), "")
	return o, file.Err()
}

// mergeMapping takes the keys that lead to into, each with a dot after it.
func (o *overlay) mergeMapping(into *yaml.Node, v strictyaml.Value, prefix string) {
	b := v.Block()
	for _, key := range b.Keys {
		value, pair := b.Get(key), find(into, key)
		if pair == nil {
			into.Content = append(into.Content, text(key), &yaml.Node{})
			pair = find(into, key)
		}
		o.lines[pair[0]] = value.Line
		if value.Present() {
			pair[1] = o.merged(pair[1], value, prefix+key)
		} else {
			i := slices.Index(into.Content, pair[0])
			into.Content = slices.Delete(into.Content, i, i+2)
		}
	}
}

// merged returns a new node, since the old one may be shared.
func (o *overlay) merged(old *yaml.Node, v strictyaml.Value, path string) *yaml.Node {
	out := &yaml.Node{Kind: v.Node.Kind}
	if old != nil && old.Kind == out.Kind {
		out.Content = slices.Clone(old.Content)
	}
	switch {
	case out.Kind == yaml.MappingNode:
		o.mergeMapping(out, v, path+".")
	case out.Kind != yaml.SequenceNode:
		out.Tag, out.Value, out.Style = v.Node.ShortTag(), v.Node.Value, v.Node.Style&^yaml.FoldedStyle
	case identities[path] != nil && len(out.Content) > 0:
		o.mergeItems(out, v, path)
	default:
		out.Style, out.Content = v.Node.Style, nil
		for _, item := range v.Items() {
			out.Content = append(out.Content, o.merged(nil, item, itemPath))
		}
	}
	o.lines[out] = v.Line
	return out
}

// itemPath is the path of any list's item. The lists within one are replaced.
const itemPath = "item"

// mergeItems adds a new item last, but a new route first, since the imported ones take every alert.
func (o *overlay) mergeItems(into *yaml.Node, v strictyaml.Value, path string) {
	var added []*yaml.Node
	for _, item := range v.Items() {
		alone := o.merged(nil, item, itemPath)
		i := slices.IndexFunc(into.Content, func(other *yaml.Node) bool { return sameItem(alone, other, identities[path]) })
		switch {
		case i >= 0:
			into.Content[i] = o.merged(into.Content[i], item, itemPath)
		case path == routesPath && !item.Block().Get("destinations").Present():
			item.Errorf("would take alerts from their teams' destinations; give it the receivers of one imported route and no matchers, or destinations of its own, or use overrides for timers")
		default:
			added = append(added, alone)
		}
	}
	if path == routesPath {
		into.Content = append(added, into.Content...)
	} else {
		into.Content = append(into.Content, added...)
	}
}

func sameItem(a, b *yaml.Node, keys []string) bool {
	values := func(item *yaml.Node, key string) (all []string) {
		if item.Kind == yaml.MappingNode && find(item, key) != nil {
			scalars(find(item, key)[1], func(node *yaml.Node) { all = append(all, node.Value) })
		}
		return all
	}
	return !slices.ContainsFunc(keys, func(key string) bool { return !slices.Equal(values(a, key), values(b, key)) })
}

var gateLine = regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(GateFile) + `:(\d+):`)

// locate rewrites the mistakes of written, which is the YAML of document, with the overlay's lines.
func (o *overlay) locate(err error, document *yaml.Node, written []byte) error {
	var read yaml.Node
	_ = yaml.Unmarshal(written, &read) // It has just been encoded.
	lines := map[string]int{}
	var walk func(ours, theirs *yaml.Node)
	walk = func(ours, theirs *yaml.Node) {
		if at := strconv.Itoa(theirs.Line); lines[at] == 0 {
			lines[at] = o.lines[ours]
		}
		for i := range min(len(ours.Content), len(theirs.Content)) {
			walk(ours.Content[i], theirs.Content[i])
		}
	}
	walk(document, &read)
	return fmt.Errorf("the result would not load with %s:\n%s", o.path, gateLine.ReplaceAllStringFunc(err.Error(), func(place string) string {
		if line := lines[gateLine.FindStringSubmatch(place)[1]]; line > 0 {
			return fmt.Sprintf("%s:%d:", o.path, line)
		}
		return o.path + ": in what was imported,"
	}))
}
