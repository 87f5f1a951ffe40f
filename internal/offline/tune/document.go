package tune

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/routing"
)

const rootPath = "route"

// pathIndex finds the children's positions in a path like "route.routes[2].routes[0]".
var pathIndex = regexp.MustCompile(`\d+`)

// Document is a config file that routes can be added to.
type Document struct {
	data      []byte
	name, dir string
	tree      *yaml.Node
	unshared  *yaml.Node // the root route, with its aliases and merges written out
	config    *config.Config
	root      routing.Policy
}

// Parse reads a config, with the arguments and errors of config.Parse.
func Parse(data []byte, name, dir string) (*Document, error) {
	cfg, err := config.Parse(data, name, dir)
	if err != nil {
		return nil, err
	}
	d := &Document{data: data, name: name, dir: dir, config: cfg, tree: &yaml.Node{}}
	if err := yaml.Unmarshal(data, d.tree); err != nil {
		return nil, fmt.Errorf("%s cannot be rewritten: %w", name, err)
	}
	if len(d.tree.Content) == 0 || d.tree.Content[0].Kind != yaml.MappingNode { // it sets nothing
		d.tree = &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}

	// Without its children, the root takes any alert and so shows its timers.
	tree := bare(d.tree)
	set(ensure(tree.Content[0], rootPath, yaml.MappingNode), "routes", sequence(0))
	childless, err := d.reload(tree)
	if err != nil {
		return nil, err
	}
	d.root = childless.Router.Trace(nil, routing.Info)[0].Policy
	_, d.unshared = d.apply(rootEdit{}, nil)
	return d, nil
}

// anchored reports whether the root's value for a key has an anchor in it.
func (d *Document) anchored(key string) bool {
	i := position(d.unshared, key)
	return i >= 0 && hasAnchor(d.unshared.Content[i])
}

// apply returns an edited copy of the file, and its root route.
func (d *Document) apply(whole rootEdit, edits []edit) (tree, root *yaml.Node) {
	tree = clone(d.tree)
	root = ensure(tree.Content[0], rootPath, yaml.MappingNode)
	unshare(root)
	whole.applyTo(root)
	for _, e := range edits {
		routes := routesTo(root, e.route.Path)
		applyAt(routes[len(routes)-1], e)
	}
	return tree, root
}

// routesTo returns the routes from the root down to the one at a path.
func routesTo(root *yaml.Node, path string) []*yaml.Node {
	routes := []*yaml.Node{root}
	for depth, index := range pathIndex.FindAllString(path, -1) {
		i, _ := strconv.Atoi(index) // the router wrote it
		routes = append(routes, get(routes[depth], "routes").Content[i])
	}
	return routes
}

// setsMaxHold reports whether the route at a path writes or inherits that key.
func (d *Document) setsMaxHold(path string) bool {
	return slices.ContainsFunc(routesTo(d.unshared, path), func(route *yaml.Node) bool { return get(route, timerKeys[maxHold]) != nil })
}

// applyAt gives the rule a last child of the route where its alerts end. That
// child inherits the destinations, and takes only what no other child wants.
func applyAt(route *yaml.Node, e edit) {
	anchored := slices.ContainsFunc(route.Content, func(n *yaml.Node) bool { return n.Anchor != "" })
	if e.route.Matchers == e.matcher && get(route, "routes") == nil && !anchored {
		setTimers(route, e.timers) // the route is the rule's own already
		return
	}
	child := &yaml.Node{Kind: yaml.MappingNode}
	set(child, "matchers", sequence(yaml.FlowStyle, &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.SingleQuotedStyle, Value: e.matcher}))
	setTimers(child, e.timers)

	siblings := ensure(route, "routes", yaml.SequenceNode)
	if guards := guardsAgainst(siblings.Content); len(guards) > 0 {
		guards[0].HeadComment = "Routes above that continue have taken these, so they get no further destination."
		set(child, "routes", sequence(0, guards...))
	}
	siblings.Content, siblings.Style = append(siblings.Content, child), 0
}

// guardsAgainst returns a route that discards for each sibling that may continue.
// What such a sibling takes does not stay with the parent, and so must not get
// the parent's destinations through a new child.
func guardsAgainst(siblings []*yaml.Node) (guards []*yaml.Node) {
	for _, sibling := range siblings {
		if get(sibling, "continue") == nil {
			continue
		}
		guard := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range []string{"matchers", "receivers", "min_severity", "continue"} {
			if value := get(sibling, key); value != nil {
				set(guard, key, bare(value))
			}
		}
		set(guard, "destinations", sequence(yaml.FlowStyle))
		guards = append(guards, guard)
	}
	return guards
}

func setTimers(route *yaml.Node, timers setting) {
	for timer, value := range timers {
		if value != keep {
			set(route, timerKeys[timer], scalar(model.Duration(value).String()))
		}
	}
}

// load reads the edited file back, as alertgate would.
func (d *Document) load(whole rootEdit, edits []edit) (*config.Config, error) {
	if len(edits) == 0 && whole == (rootEdit{}) {
		return d.config, nil
	}
	tree, _ := d.apply(whole, edits)
	return d.reload(tree)
}

func (d *Document) reload(tree *yaml.Node) (*config.Config, error) {
	text, err := encode(tree)
	if err != nil {
		return nil, err
	}
	return config.Parse([]byte(text), d.name+" as tuned", d.dir)
}

// print returns the edited file, and its route block. With nothing to edit, the
// file is as it was and the block is empty.
func (d *Document) print(whole rootEdit, edits []edit) (file, route string, err error) {
	if len(edits) == 0 && whole == (rootEdit{}) {
		return string(d.data), "", nil
	}
	tree, root := d.apply(whole, edits)
	if _, err := d.reload(tree); err != nil {
		return "", "", err
	}
	if file, err = encode(tree); err != nil {
		return "", "", err
	}
	route, err = encodeRoute(root)
	return file, route, err
}

// currentRoute returns the route block with no edit, laid out as print lays it out.
func (d *Document) currentRoute() (string, error) {
	_, root := d.apply(rootEdit{}, nil)
	return encodeRoute(root)
}

func encodeRoute(root *yaml.Node) (string, error) {
	return encode(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(rootPath), root}})
}

func encode(node *yaml.Node) (string, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(node); err != nil {
		return "", fmt.Errorf("write YAML: %w", err)
	}
	err := encoder.Close()
	return out.String(), err
}
