package config

import (
	"cmp"
	"slices"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/internal/strictyaml"
	"github.com/alertgate/alertgate/routing"
)

const defaultMissingFor = 10 * time.Minute

// Heartbeat is an alert that always fires, so that its absence is the news.
type Heartbeat struct {
	Name     string
	Matchers routing.Matchers
	// By names the labels that tell one source from another.
	By         routing.LabelList
	MissingFor time.Duration
	// Severity and Targets are those of a missing source's incident.
	Severity routing.Severity
	Targets  []routing.Target
	PingURL  strictyaml.Secret
	HTTP     commoncfg.HTTPClientConfig
}

func readHeartbeats(list strictyaml.Value, root routing.Route, destinations *destinationSet) []Heartbeat {
	var heartbeats []Heartbeat
	for _, item := range list.Items() {
		h := readHeartbeat(item, root, destinations)
		if h.Name != "" && slices.ContainsFunc(heartbeats, func(other Heartbeat) bool { return other.Name == h.Name }) {
			item.Errorf("another heartbeat is named %q too; rename one", h.Name)
		}
		heartbeats = append(heartbeats, h)
	}
	return heartbeats
}

func readHeartbeat(v strictyaml.Value, root routing.Route, destinations *destinationSet) Heartbeat {
	b := v.Block()
	defer b.RefuseUnknown()
	warnOfPlaceholders(b)
	h := Heartbeat{
		Name:       b.Get("name").Name(""),
		By:         readLabelList(b.Get("by")),
		MissingFor: b.Get("missing_for").PositiveDuration(defaultMissingFor),
		Severity:   strictyaml.Choice(b.Get("severity"), routing.Critical, levels...),
		PingURL:    b.Secret("ping_url", strictyaml.CheckHTTPURL),
		HTTP:       b.Get("http_config").HTTPConfig(),
	}
	if h.Name != "" && !kindName.MatchString(h.Name) {
		b.Get("name").Errorf("expected up to 64 letters, digits, and the signs _ . -")
	}
	if b.Get("http_config").Present() && !h.PingURL.IsSet() {
		b.Get("http_config").Errorf("is only used to ping; add ping_url, or remove this")
	}
	if matchers := b.Get("matchers"); matchers.Cleanly(func() { h.Matchers = readMatchers(matchers) }) && h.Matchers.Matches(nil) {
		matchers.Errorf(`needs a matcher that requires a value, or other alerts would be taken for beats; try alertname="Watchdog"`)
	}

	names := root.Destinations
	if named := b.Get("destinations"); named.Present() && named.Cleanly(func() { names = destinations.readReferences(named) }) && len(names) == 0 {
		named.Errorf("would tell nobody of a missing heartbeat; name a destination, or leave this out for the root route's")
	}
	destinations.markUsed(names, "", routing.Critical)

	// A missing heartbeat is the cause of other news, so it is neither held nor folded.
	policy := root.Policy
	policy.MaxHold, policy.Storm = 0, routing.Storm{}
	for _, name := range names {
		policy.Escalation = cmp.Or(destinations.byName[name].Escalation, root.Policy.Escalation)
		h.Targets = append(h.Targets, routing.Target{Destination: name, Policy: policy})
	}
	return h
}
