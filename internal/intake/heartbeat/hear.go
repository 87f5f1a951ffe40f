package heartbeat

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

const (
	maxValueBytes = 256
	// maxWaiting bounds the sources that wait in memory. It is above MaxSources, so
	// that the record learns that there are too many.
	maxWaiting = 2 * MaxSources
)

// SourcesOf returns the sources that an alert is a beat of, one for each heartbeat
// that takes it, and whether it goes on to the routes.
func SourcesOf(cfg *config.Config, receiver string, labels model.LabelSet) (names []incident.BeatSource, routed bool) {
	routed = true
	for i := range cfg.Heartbeats {
		if h := &cfg.Heartbeats[i]; h.Takes(labels, receiver) {
			names = append(names, sourceOf(h, labels))
			// The router keeps the built-in heartbeat's beats from the routes that do not name them.
			routed = h.BuiltIn && len(cfg.Router.RouteVia(routing.Via{Receiver: receiver}, labels, cfg.Router.Severity(labels))) > 0
		}
	}
	return names, routed
}

func sourceOf(h *config.Heartbeat, labels model.LabelSet) incident.BeatSource {
	return incident.Heartbeat{Name: h.Name, By: h.By}.SourceOf(labels)
}

// Taken is a payload's alerts, once its beats have been heard.
type Taken struct {
	// Routed go on to their incidents.
	Routed []receiver.Alert
	// Beats counts the beats for the fingerprint of each source.
	Beats map[fingerprint.Fingerprint]int
	// New are beats that this process has not taken before. One may have an
	// incident from before its heartbeat was configured.
	New []receiver.Alert
}

// Take hears the beats in a payload. It never fails: what the store cannot take now waits in memory.
func (m *Monitor) Take(ctx context.Context, cfg *config.Config, payload *receiver.Payload) Taken {
	taken := Taken{Routed: payload.Alerts}
	var heard map[incident.BeatSource]beats
	for i := range payload.Alerts {
		alert := &payload.Alerts[i]
		names, routed := SourcesOf(cfg, payload.Receiver, alert.Labels)
		if len(names) > 0 && heard == nil {
			heard, taken.Beats, taken.Routed = map[incident.BeatSource]beats{}, map[fingerprint.Fingerprint]int{}, payload.Alerts[:i:i]
		}
		if routed && heard != nil {
			taken.Routed = append(taken.Routed, *alert)
		}
		if len(names) == 0 {
			continue
		}
		for _, name := range names {
			taken.Beats[FingerprintOf(name)]++
		}
		if !routed && m.takesFirst(cfg, alert.Labels) {
			taken.New = append(taken.New, *alert)
		}
		b := beat{At: m.now(), Resolved: alert.Resolved, Changed: alert.StartsAt}
		if alert.Resolved {
			b.Changed = alert.EndsAt
		}
		collect(heard, cfg, alert.Labels, b, payload.Receiver)
	}
	if heard == nil {
		return taken
	}
	m.queuePings(cfg, heard)
	if m.buffer(heard) {
		// A plain beat can wait for RunOnce, which also retries after a failure here.
		_ = m.update(context.WithoutCancel(ctx), nil)
	}
	return taken
}

// Listed hears an alert that a polled Alertmanager held at some time, muted or not.
// It sends no ping, since it says nothing of the way from there to the pager.
func (m *Monitor) Listed(at time.Time, labels model.LabelSet, receivers []string) {
	heard := map[incident.BeatSource]beats{}
	if collect(heard, m.rules.Config(), labels, beat{At: at}, receivers...); len(heard) > 0 {
		m.buffer(heard)
	}
}

// collect adds a beat for each heartbeat that takes it.
func collect(heard map[incident.BeatSource]beats, cfg *config.Config, labels model.LabelSet, b beat, receivers ...string) {
	for i := range cfg.Heartbeats {
		h := &cfg.Heartbeats[i]
		if !h.Takes(labels, receivers...) {
			continue
		}
		b.Pair = pairOf(labels)
		name, sender := sourceOf(h, labels), labels.Fingerprint()
		one := beats{heartbeat: h, labels: clipped(h.By.Of(labels)), senders: senders{sender: b}}
		if !b.Resolved {
			one.firedAt = b.At
		}
		if earlier, twice := heard[name].senders[sender]; !twice || earlier.Resolved { // if a payload says both, it fires
			heard[name] = heard[name].with(one)
		}
	}
}

// pairOf leaves out every label with "replica" in its name, which on a beat can only be the sender's.
func pairOf(labels model.LabelSet) model.Fingerprint {
	labels = labels.Clone()
	maps.DeleteFunc(labels, func(name model.LabelName, _ model.LabelValue) bool { return strings.Contains(string(name), "replica") })
	return labels.Fingerprint()
}

func (b beats) with(later beats) beats {
	later.senders, later.firedAt = b.senders.with(later.senders), when.Latest(b.firedAt, later.firedAt)
	return later
}

func (b beats) equal(other beats) bool {
	return b.firedAt.Equal(other.firedAt) && maps.Equal(b.senders, other.senders)
}

func clipped(labels model.LabelSet) model.LabelSet {
	for name, value := range labels {
		labels[name] = model.LabelValue(clip.Prefix(string(value), maxValueBytes))
	}
	return labels
}

// takesFirst reports whether this is the first beat with its labels under a configuration.
func (m *Monitor) takesFirst(cfg *config.Config, labels model.LabelSet) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.takenUnder != cfg || len(m.taken) >= maxWaiting {
		m.takenUnder, m.taken = cfg, map[model.Fingerprint]bool{}
	}
	sender := labels.Fingerprint()
	first := !m.taken[sender]
	m.taken[sender] = true
	return first
}

// buffer reports whether the beats may change the state of a source.
func (m *Monitor) buffer(heard map[incident.BeatSource]beats) (changes bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, b := range heard {
		s, known := m.known.Load().Sources[name]
		earlier, waiting := m.heard[name]
		if !known && !waiting && len(m.heard) >= maxWaiting {
			m.refuse(1)
			continue
		}
		m.heard[name], m.heardHere[name] = earlier.with(b), when.Latest(m.heardHere[name], b.firedAt)
		_, resolvedAt := b.senders.last()
		changes = changes || !known || s.silent() || s.forgotten() || !resolvedAt.IsZero()
	}
	return changes
}
