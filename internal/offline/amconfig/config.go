// Package amconfig reads an alertmanager.yml: what decides who is told of an
// alert, and when. Keys that it does not know are left to Alertmanager.
package amconfig

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/offline/wrapper"
)

// Config is an alertmanager.yml.
type Config struct {
	Route         *Route
	Receivers     []*Receiver
	InhibitRules  []InhibitRule
	TimeIntervals TimeIntervals
	// Templates are the globs as written, relative to File.Dir.
	Templates []string

	// Wrapper is the file at Path as its owner keeps it.
	Path    string
	Wrapper *wrapper.File
	// Assumed has the lines on which a placeholder was read as the default.
	Assumed []int

	// File collects the mistakes of whoever reads on from a Value.
	File *strictyaml.File
	// Root is the document's mapping. Global's Node is nil if it is not written.
	Root, Global strictyaml.Value
}

// Receiver is a named list of integrations.
type Receiver struct {
	Name         string
	Integrations []Integration
	// Value has the line and the yaml.Node.
	strictyaml.Value
}

// Kind is an integration's key without "_configs".
type Kind string

// The kinds that alertgate has a counterpart for. Any other may occur too.
const (
	PagerDuty Kind = "pagerduty"
	Slack     Kind = "slack"
	Webhook   Kind = "webhook"
)

// silentOnResolve has the kinds whose send_resolved is false by default.
var silentOnResolve = []Kind{Slack, "email", "wechat", "rocketchat"}

// Integration is one item of a list such as slack_configs.
type Integration struct {
	Kind         Kind
	SendResolved bool
	// Value has the line and the yaml.Node.
	strictyaml.Value
}

// InhibitRule mutes its targets while a source with the same Equal labels fires.
type InhibitRule struct {
	Source, Target labels.Matchers
	Equal          []model.LabelName
}

// Load reads a config, or a file that holds one, such as Helm values or a Secret.
func Load(path string) (*Config, error) {
	data, err := strictyaml.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read Alertmanager's config: %w", err)
	}
	return Parse(data, path, filepath.Dir(path))
}

// Parse reads data, which messages call name. Paths in it are relative to dir.
// The error has a line for each mistake.
func Parse(data []byte, name, dir string) (*Config, error) {
	kept, err := wrapper.Open(data, name)
	if err != nil {
		return nil, err
	}
	file := &strictyaml.File{Name: kept.Name(name), Dir: dir, Lax: true}
	c := &Config{Path: name, Wrapper: kept, File: file, Root: file.Parse(kept.Config)}
	kept.DropOverridden(c.Root.Node)
	file.Excuse = func(v strictyaml.Value) bool {
		if !wrapper.HasPlaceholder(v.Node.Value) {
			return false
		}
		c.Assumed = append(c.Assumed, v.Line)
		return true
	}
	root := c.Root.Block()
	if err := file.Err(); err != nil {
		return nil, err
	}
	c.Global = root.Get("global")
	for _, glob := range root.Get("templates").Items() {
		c.Templates = append(c.Templates, glob.Text(""))
	}
	c.TimeIntervals = readTimeIntervals(root)
	for _, item := range root.Get("receivers").Items() {
		r := readReceiver(item)
		if first := c.Receiver(r.Name); first != nil && r.Name != "" {
			item.Errorf("the receiver on line %d has the same name; rename one", first.Line)
		}
		c.Receivers = append(c.Receivers, r)
	}
	for _, item := range root.Get("inhibit_rules").Items() {
		rule := item.Block()
		c.InhibitRules = append(c.InhibitRules, InhibitRule{
			Source: readMatchers(rule, "source_"), Target: readMatchers(rule, "target_"), Equal: strictyaml.Names[model.LabelName](rule.Get("equal").Items()),
		})
	}
	c.Route = c.readRoot(root.Get("route"))
	if err := file.Err(); err != nil {
		return nil, err
	}
	return c, nil
}

// Receiver returns the receiver of that name, or nil.
func (c *Config) Receiver(name string) *Receiver {
	for _, r := range c.Receivers {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// WebhooksTo returns the webhook integrations that have this url.
func (c *Config) WebhooksTo(url string) map[*Integration]bool {
	found := map[*Integration]bool{}
	for _, r := range c.Receivers {
		for i := range r.Integrations {
			if in := &r.Integrations[i]; in.Kind == Webhook && in.Block().Get("url").Text("") == url {
				found[in] = true
			}
		}
	}
	return found
}

func readReceiver(v strictyaml.Value) *Receiver {
	b := v.Block()
	r := &Receiver{Value: v}
	if name := b.Get("name"); name.Name("") != "" {
		r.Name = name.Text("") // Alertmanager does not trim it
	}
	for _, key := range b.Keys {
		kind, ok := strings.CutSuffix(key, "_configs")
		if !ok {
			continue
		}
		for _, item := range itemsWithNulls(b.Get(key)) {
			integration := Integration{Kind: Kind(kind), SendResolved: !slices.Contains(silentOnResolve, Kind(kind)), Value: item}
			if sendResolved := item.Block().Get("send_resolved"); sendResolved.Present() {
				integration.SendResolved = sendResolved.Boolean()
			}
			r.Integrations = append(r.Integrations, integration)
		}
	}
	return r
}

// itemsWithNulls keeps the empty items of a list, each of which is an
// integration that takes everything from global.
func itemsWithNulls(list strictyaml.Value) []strictyaml.Value {
	items := list.Items()
	if !list.Is(yaml.SequenceNode) {
		return items
	}
	for i, node := range list.Node.Content {
		if node.ShortTag() == "!!null" {
			empty := list
			empty.Line, empty.Node = node.Line, node
			items = slices.Insert(items, i, empty)
		}
	}
	return items
}
