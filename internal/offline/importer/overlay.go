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

// layOver changes root. Mappings merge, destinations merge by name, a null removes a key, and all else is replaced.
func layOver(root *yaml.Node, path string) (*overlay, error) {
	data, err := strictyaml.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the overlay: %w", err)
	}
	o, file := &overlay{path, map[*yaml.Node]int{}}, &strictyaml.File{Name: path}
	top := file.Parse(data)
	o.mergeMapping(root, top, top.Block().Get("destinations"))
	return o, file.Err()
}

func (o *overlay) mergeMapping(into *yaml.Node, v, destinations strictyaml.Value) {
	b := v.Block()
	for _, key := range b.Keys {
		value, pair := b.Get(key), find(into, key)
		if pair == nil {
			into.Content = append(into.Content, text(key), &yaml.Node{})
			pair = find(into, key)
		}
		o.lines[pair[0]] = value.Line
		switch {
		case !value.Present():
			i := slices.Index(into.Content, pair[0])
			into.Content = slices.Delete(into.Content, i, i+2)
		case value.Node == destinations.Node:
			o.mergeDestinations(pair[1], value)
		default:
			pair[1] = o.merged(pair[1], value)
		}
	}
}

// merged returns a new node, since the old one may be shared.
func (o *overlay) merged(old *yaml.Node, v strictyaml.Value) *yaml.Node {
	out := &yaml.Node{Kind: v.Node.Kind}
	switch out.Kind {
	case yaml.MappingNode:
		if old != nil && old.Kind == yaml.MappingNode {
			out.Content = slices.Clone(old.Content)
		}
		o.mergeMapping(out, v, strictyaml.Value{})
	case yaml.SequenceNode:
		out.Style = v.Node.Style
		for _, item := range v.Items() {
			out.Content = append(out.Content, o.merged(nil, item))
		}
	default:
		out.Tag, out.Value, out.Style = v.Node.ShortTag(), v.Node.Value, v.Node.Style&^yaml.FoldedStyle
	}
	o.lines[out] = v.Line
	return out
}

func (o *overlay) mergeDestinations(into *yaml.Node, v strictyaml.Value) {
	for _, item := range v.Items() {
		name := item.Block().Get("name").Name("")
		i := slices.IndexFunc(into.Content, func(d *yaml.Node) bool {
			pair := find(d, "name")
			return pair != nil && pair[1].Value == name
		})
		if i < 0 {
			into.Content = append(into.Content, o.merged(nil, item))
		} else {
			into.Content[i] = o.merged(into.Content[i], item)
		}
	}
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
