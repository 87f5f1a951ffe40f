package config

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/routing"
)

const (
	defaultMissingFor = 10 * time.Minute
	// HeartbeatLabel names the heartbeat on the alert of a missing source.
	HeartbeatLabel = "heartbeat"
)

// Heartbeat is an alert that always fires, so that its absence is the news.
type Heartbeat struct {
	Name     string
	Matchers routing.Matchers
	// Receivers, unless empty, are those of Alertmanager that a beat must come through.
	Receivers []string
	// BuiltIn says that the file has no heartbeats key.
	BuiltIn bool
	// By names the labels that tell one source from another.
	By routing.LabelList
	// MissingFor is zero if only a resolve makes a source missing.
	MissingFor time.Duration
	// ResolveAfter and StaleAfter are the root route's.
	ResolveAfter, StaleAfter time.Duration
	// Severity is that of a missing source's incident.
	Severity routing.Severity
	PingURL  strictyaml.Secret
	HTTP     commoncfg.HTTPClientConfig

	// direct are its destinations or, if it is routed, the root route's for an alert that the routes discard.
	direct []routing.Target
	routed bool
}

// Takes reports whether an alert that came through one of some receivers is a beat.
func (h *Heartbeat) Takes(labels model.LabelSet, receivers ...string) bool {
	// A webhook has the name escaped as a regexp.
	listed := func(name string) bool {
		return slices.Contains(receivers, name) || slices.Contains(receivers, regexp.QuoteMeta(name))
	}
	return h.Matchers.Matches(labels) && (len(h.Receivers) == 0 || slices.ContainsFunc(h.Receivers, listed))
}

// Targets returns where the alert of a missing source goes. It is the cause of
// other news, so nothing holds it, and it is folded only with its own kind.
func (h *Heartbeat) Targets(router *routing.Router, labels model.LabelSet) []routing.Target {
	targets := h.direct
	if routed := router.Route(labels, h.Severity); h.routed && len(routed) > 0 {
		targets = routed
	}
	return asAlarm(targets, HeartbeatLabel, h.ResolveAfter, h.StaleAfter)
}

// asAlarm returns targets that nothing holds, and that are folded only by one label.
func asAlarm(targets []routing.Target, by string, resolveAfter, staleAfter time.Duration) []routing.Target {
	together := DefaultStorm
	together.Gather, together.By = min(together.Gather, max(resolveAfter, time.Second)), routing.NewLabelList(by)
	targets = slices.Clone(targets)
	for i := range targets {
		p := &targets[i].Policy
		p.MaxHold, p.Wait, p.Storm, p.StaleAfter = 0, 0, together, staleAfter
	}
	return targets
}

// readHeartbeats also returns the names of the alerts that only a route which names them gets.
func readHeartbeats(list strictyaml.Value, root routing.Route, destinations *destinationSet) (heartbeats []Heartbeat, reserved []model.LabelValue) {
	if !list.Present() {
		h := readHeartbeat(new(strictyaml.File).Parse([]byte(builtInHeartbeat)), root, destinations)
		h.BuiltIn, h.MissingFor = true, 0
		return []Heartbeat{h}, []model.LabelValue{"Watchdog", "DeadMansSwitch", "InfoInhibitor"}
	}
	for _, item := range list.Items() {
		h := readHeartbeat(item, root, destinations)
		if h.Name != "" && slices.ContainsFunc(heartbeats, func(other Heartbeat) bool { return other.Name == h.Name }) {
			item.Errorf("another heartbeat is named %q too; rename one", h.Name)
		}
		heartbeats = append(heartbeats, h)
	}
	return heartbeats, nil
}

// builtInHeartbeat gets no missing_for, so neither a long repeat_interval nor a silence sets it off.
const builtInHeartbeat = `{name: prometheus, matchers: ['alertname=~"Watchdog|DeadMansSwitch"'], by: [cluster]}`

func readHeartbeat(v strictyaml.Value, root routing.Route, destinations *destinationSet) Heartbeat {
	b := v.Block()
	defer b.RefuseUnknown()
	warnOfPlaceholders(b)
	h := Heartbeat{
		Name:       b.Get("name").Name(""),
		Receivers:  readReceivers(b.Get("receivers")),
		By:         readLabelList(b.Get("by")),
		MissingFor: b.Get("missing_for").PositiveDuration(defaultMissingFor),
		Severity:   strictyaml.Choice(b.Get("severity"), routing.Critical, levels...),
		PingURL:    b.Secret("ping_url", strictyaml.CheckHTTPURL),
		HTTP:       b.Get("http_config").HTTPConfig(),

		ResolveAfter: root.Policy.ResolveAfter,
		StaleAfter:   root.Policy.StaleAfter,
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
	h.routed = !b.Get("destinations").Present()
	if named := b.Get("destinations"); named.Present() && named.Cleanly(func() { names = destinations.readReferences(named) }) && len(names) == 0 {
		named.Errorf("would tell nobody of a missing heartbeat; name a destination, or leave this out to have it routed as any alert")
	}
	destinations.markUsed(names, "", routing.Critical)

	for _, name := range names {
		policy := root.Policy
		policy.Escalation = cmp.Or(destinations.byName[name].Escalation, policy.Escalation)
		h.direct = append(h.direct, routing.Target{Destination: name, Policy: policy})
	}
	return h
}
