package importer

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

const webhookConfigs = "webhook_configs"

// webhook returns the integration that sends to alertgate. authorization may be nil.
func (c *conversion) webhook(url string, authorization *yaml.Node) *yaml.Node {
	webhook := newMapping().add("url", text(url)).add("send_resolved", boolean(true))
	// An empty http_config keeps the global proxy and credentials from alertgate.
	if authorization != nil || c.global.Get("http_config").Present() {
		webhook.add("http_config", newMapping().addFilled("authorization", authorization).Node)
	}
	return webhook.Node
}

func (c *conversion) alertmanagerDocument(webhook *yaml.Node) *yaml.Node {
	out := copier{
		replace: map[*yaml.Node]*yaml.Node{}, values: c.absolutePaths(), anchors: map[string]*yaml.Node{},
		blockStyle: c.source.Root.Node.Style&yaml.FlowStyle != 0,
	}
	for node, path := range out.values {
		if node.Value != path {
			c.note(Differs, node.Line, "this relative path is written in full, so that it works from the new folder")
		}
	}
	for _, r := range c.receivers {
		if r.reachesGate() {
			out.replace[r.Node] = c.rewrite(r, *webhook)
		}
	}
	// A receiver may be written as an alias, which the copier would follow to the original.
	for _, item := range c.source.Root.Block().Get("receivers").Node.Content {
		if item.Kind == yaml.AliasNode && out.replace[item.Alias] != nil {
			out.replace[item] = out.replace[item.Alias]
			delete(out.replace, item.Alias)
		}
	}
	root := c.source.Root.Node
	var addedRoutes, addedReceivers []*yaml.Node
	if route, direct := c.bypass(); route != nil {
		addedRoutes, addedReceivers = append(addedRoutes, route), append(addedReceivers, direct)
	}
	if routes := c.beatCopies.routes(); routes != nil {
		copies := newMapping().add("name", text(c.beatCopies.receiver)).add(webhookConfigs, list(webhook))
		addedRoutes, addedReceivers = append(addedRoutes, routes...), append(addedReceivers, copies.Node)
	}
	if addedRoutes != nil {
		// A group's key is made of its routes' matchers and not their positions, so none changes.
		top := c.source.Root.Block()
		routes, receivers := top.Get("route").Block().Get("routes"), top.Get("receivers").Node
		children := list(addedRoutes...)
		if routes.Is(yaml.SequenceNode) {
			children = withContent(routes.Node, append(children.Content, routes.Node.Content...))
		}
		root = withKey(root, "route", withKey(top.Get("route").Node, "routes", children))
		root = withKey(root, "receivers", withContent(receivers, slices.Concat(receivers.Content, addedReceivers)))
	}
	return &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{out.copy(root)}}
}

// rewrite returns a receiver with the webhook in place of what has moved. The
// original is not changed, since other receivers may take keys from it.
func (c *conversion) rewrite(r *receiver, webhook yaml.Node) *yaml.Node {
	b, out := r.Block(), newMapping()
	out.HeadComment, out.FootComment = r.Node.HeadComment, r.Node.FootComment
	webhooks := []*yaml.Node{text(webhookConfigs), list()}
	for _, key := range b.Keys {
		pair := find(r.Node, key)
		if pair == nil { // it is merged in
			pair = []*yaml.Node{text(key), b.Get(key).Node}
		}
		kept, changed := c.remaining(r, key)
		switch {
		case key == webhookConfigs:
			webhooks = []*yaml.Node{pair[0], list(kept...)}
		case !changed:
			out.Content = append(out.Content, pair...)
		case len(kept) > 0:
			out.Content = append(out.Content, pair[0], list(kept...))
		}
	}
	// It comes last, since Alertmanager's log of what it has sent goes by position.
	webhooks[1].Content = append(webhooks[1].Content, &webhook)
	out.Content = append(out.Content, webhooks...)

	surviving := comments(out.Node)
	orphans := slices.DeleteFunc(comments(r.Node), func(comment string) bool { return slices.Contains(surviving, comment) })
	webhook.HeadComment = strings.Join(orphans, "\n")
	return out.Node
}

// remaining returns the integrations that stay under a key, and whether any left.
func (c *conversion) remaining(r *receiver, key string) (kept []*yaml.Node, changed bool) {
	for i, integration := range r.Integrations {
		switch {
		case integration.Kind+"_configs" != amconfig.Kind(key):
		case r.movedTo[i] != "" && !c.Shadow:
			changed = true
		default:
			kept = append(kept, integration.Node)
		}
	}
	return kept, changed
}
