package config

import (
	"cmp"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// LacksReceiver reports whether the routes go by receiver, do not name this one, and have no pager at the root.
func (c *Config) LacksReceiver(receiver string) bool {
	return receiver != "" && c.Router.ByReceiver() && !c.Router.Names(receiver) && !slices.ContainsFunc(c.root.Destinations, c.isPager)
}

// Strays reports whether an alert is a critical that pages nobody because the routes lack its receiver.
func (c *Config) Strays(receiver string, labels model.LabelSet) bool {
	return c.Router.Severity(labels) == routing.Critical && c.LacksReceiver(receiver) &&
		c.Router.EndsAtRoot(routing.Via{Receiver: receiver}, labels, routing.Critical)
}

// UnknownReceiverTargets returns where that alert goes: where the routes send it and, if that is
// to no pager, to the first that is told of a missing heartbeat, or else the first in the file.
func (c *Config) UnknownReceiverTargets(labels model.LabelSet) []routing.Target {
	targets := slices.Clone(c.Router.Route(labels, routing.Critical))
	add := func(name string) {
		policy := c.root.Policy
		policy.Escalation = cmp.Or(c.destination(name).Escalation, policy.Escalation)
		targets = append(targets, routing.Target{Destination: name, Policy: policy})
	}
	if len(targets) == 0 {
		for _, name := range c.root.Destinations {
			add(name)
		}
	}
	if !slices.ContainsFunc(targets, func(t routing.Target) bool { return c.isPager(t.Destination) }) {
		var names []string
		for i := range c.Heartbeats {
			h := &c.Heartbeats[i]
			missing := labels.Merge(model.LabelSet{model.AlertNameLabel: notification.HeartbeatMissing, HeartbeatLabel: model.LabelValue(h.Name)})
			for _, t := range h.Targets(c.Router, missing) {
				names = append(names, t.Destination)
			}
		}
		for _, d := range c.Destinations {
			names = append(names, d.Name)
		}
		if i := slices.IndexFunc(names, c.isPager); i >= 0 {
			add(names[i])
		} else if len(targets) == 0 && len(names) > 0 {
			add(names[0])
		}
	}
	return asAlarm(targets, model.AlertNameLabel, c.root.Policy.ResolveAfter, c.root.Policy.StaleAfter)
}

// destination takes a name that the configuration has.
func (c *Config) destination(name string) *Destination {
	return &c.Destinations[slices.IndexFunc(c.Destinations, func(d Destination) bool { return d.Name == name })]
}

func (c *Config) isPager(name string) bool {
	return c.destination(name).Traits().Medium == notification.Pager
}
