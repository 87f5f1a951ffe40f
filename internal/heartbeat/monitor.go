// Package heartbeat watches alerts that always fire. A source whose beats stop
// becomes an incident, and keeps the incidents that came from it from closing.
package heartbeat

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/failover"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/inforce"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/receiver"
)

// Interval is how often RunOnce and Ping should be called.
const Interval = time.Second

const (
	recordKey     = "heartbeats/sources"
	maxValueBytes = 256
	// maxAge allows for a few turns that a slow store has held up.
	maxAge = 5 * Interval
)

var errNoStore = errors.New("the store is unavailable")

// Monitor is safe for concurrent use.
type Monitor struct {
	rules   *inforce.Holder
	stores  *failover.Failover
	now     func() time.Time
	logger  *slog.Logger
	metrics *metrics

	known     atomic.Pointer[state]     // as last read or written; never changed in place
	listening atomic.Bool               // false until the store is first read, and after each failure
	readAt    atomic.Pointer[time.Time] // when known was; nil before the first time
	updating  sync.Mutex
	warnFull  sync.Once

	mu     sync.Mutex
	heard  map[incident.BeatSource]beats
	toPing map[string]bool // by heartbeat
}

// New returns a Monitor.
func New(rules *inforce.Holder, stores *failover.Failover, now func() time.Time, logger *slog.Logger, reg prometheus.Registerer) *Monitor {
	m := &Monitor{
		rules: rules, stores: stores, now: now, logger: logger, metrics: newMetrics(reg),
		heard: map[incident.BeatSource]beats{}, toPing: map[string]bool{},
	}
	m.known.Store(&state{})
	rules.Watch(m.metrics.addSeries)
	if reg != nil {
		reg.MustRegister(sourcesCollector{m})
	}
	return m
}

// SourcesOf returns the sources that an alert is a beat of: one for each heartbeat that it matches.
func SourcesOf(cfg *config.Config, labels model.LabelSet) []incident.BeatSource {
	var names []incident.BeatSource
	for i := range cfg.Heartbeats {
		if h := &cfg.Heartbeats[i]; h.Matchers.Matches(labels) {
			names = append(names, sourceOf(h, labels))
		}
	}
	return names
}

func sourceOf(h *config.Heartbeat, labels model.LabelSet) incident.BeatSource {
	return incident.Heartbeat{Name: h.Name, By: h.By}.SourceOf(labels)
}

// Take hears the beats among alerts. It returns the other alerts, and the number of
// beats for the fingerprint of each source. It never fails: what the store cannot
// take now waits in memory.
func (m *Monitor) Take(ctx context.Context, cfg *config.Config, alerts []receiver.Alert) ([]receiver.Alert, map[fingerprint.Fingerprint]int) {
	if len(cfg.Heartbeats) == 0 {
		return alerts, nil
	}
	others, taken := make([]receiver.Alert, 0, len(alerts)), map[fingerprint.Fingerprint]int{}
	heard, now := map[incident.BeatSource]beats{}, m.now()
	for _, alert := range alerts {
		isBeat := false
		for i := range cfg.Heartbeats {
			h := &cfg.Heartbeats[i]
			if !h.Matchers.Matches(alert.Labels) {
				continue
			}
			name := sourceOf(h, alert.Labels)
			taken[FingerprintOf(name)]++
			isBeat = true
			b := beats{heartbeat: h, labels: clipped(h.By.Of(alert.Labels)), firedAt: now}
			if alert.Resolved {
				b.firedAt, b.resolvedAt = time.Time{}, now
			}
			if heard[name].firedAt.IsZero() { // if a payload says both, the source beats
				heard[name] = b
			}
		}
		if !isBeat {
			others = append(others, alert)
		}
	}
	if len(heard) > 0 && m.buffer(heard) {
		// A plain beat can wait for RunOnce, which also retries after a failure here.
		_ = m.update(context.WithoutCancel(ctx), nil)
	}
	return others, taken
}

func clipped(labels model.LabelSet) model.LabelSet {
	for name, value := range labels {
		labels[name] = model.LabelValue(strings.ToValidUTF8(string(value[:min(len(value), maxValueBytes)]), ""))
	}
	return labels
}

// buffer reports whether the beats change the state of a source.
func (m *Monitor) buffer(heard map[incident.BeatSource]beats) (changes bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, b := range heard {
		if !b.firedAt.IsZero() {
			m.toPing[b.heartbeat.Name] = true
		}
		s, known := m.known.Load().Sources[name]
		earlier, waiting := m.heard[name]
		if !known && !waiting && len(m.heard) >= MaxSources {
			m.refuse(1)
			continue
		}
		b.firedAt = latest(b.firedAt, earlier.firedAt)
		m.heard[name] = b
		changes = changes || !known || s.silent() || s.forgotten() || !b.resolvedAt.IsZero()
	}
	return changes
}

func (m *Monitor) refuse(sources int) {
	if sources == 0 {
		return
	}
	m.metrics.refused.Add(float64(sources))
	m.warnFull.Do(func() {
		m.logger.Warn("There are too many heartbeat sources, so new ones are not watched; choose coarser by labels", "max_sources", MaxSources)
	})
}

// update stores the beats that wait, applies edit if it is not nil, judges the sources,
// and puts the holds in force. If the store fails, the beats go on waiting, but a
// resolve among them holds at once on this replica.
func (m *Monitor) update(ctx context.Context, edit func(*state)) error {
	m.updating.Lock()
	defer m.updating.Unlock()
	m.mu.Lock()
	heard := maps.Clone(m.heard)
	m.mu.Unlock()

	var next state
	var refused int
	began, err := m.now(), errNoStore
	if m.stores.StoreUp() {
		err = store.Update(ctx, m.stores.Ledger.Store, recordKey, func(head []byte) ([]byte, error) {
			heartbeats, now := m.rules.Config().Heartbeats, m.now()
			next = m.decode(head)
			refused = next.hear(heard, now)
			if !m.listening.Load() {
				next.resume(heartbeats, now)
			}
			if edit != nil {
				edit(&next)
			}
			next.judge(heartbeats, now)
			encoded, err := json.Marshal(next)
			if bytes.Equal(encoded, head) || head == nil && len(next.Sources) == 0 {
				return nil, err
			}
			return encoded, err
		})
	}
	m.listening.Store(err == nil)
	if err != nil {
		next = m.known.Load().clone()
		next.hear(heard, m.now())
		m.hold(next)
		return err
	}

	m.refuse(refused)
	m.mu.Lock()
	m.known.Store(&next)
	maps.DeleteFunc(m.heard, func(name incident.BeatSource, b beats) bool {
		return b.firedAt.Equal(heard[name].firedAt) && b.resolvedAt.Equal(heard[name].resolvedAt)
	})
	m.mu.Unlock()
	m.hold(next)
	m.readAt.Store(&began)
	return nil
}

// Outdated reports whether a source may have gone silent without this replica knowing.
// A replay has no other replicas to hear of it.
func (m *Monitor) Outdated() bool {
	rules, readAt := m.rules.Load(), m.readAt.Load()
	return len(rules.Config.Heartbeats) > 0 && !rules.Replay && readAt != nil && m.now().Sub(*readAt) > maxAge
}

// decode replaces a record that is lost or damaged with what this replica remembers.
// The incidents may be lost too, so they are fired again.
func (m *Monitor) decode(head []byte) state {
	var st state
	if json.Unmarshal(head, &st) == nil && st.Sources != nil {
		return st
	}
	st = m.known.Load().clone()
	for name, s := range st.Sources {
		s.FiredAt = time.Time{}
		st.Sources[name] = s
	}
	return st
}

func (m *Monitor) hold(st state) {
	if until := st.silentUntil(); !maps.EqualFunc(until, m.rules.Load().SilentUntil, time.Time.Equal) {
		m.rules.Change(func(r *inforce.Rules) { r.SilentUntil = until })
	}
}

// RunOnce shares what this replica has heard, and fires and resolves the incidents of sources.
// Call it during an outage too, so that the Monitor knows that there was one.
func (m *Monitor) RunOnce(ctx context.Context) error {
	if m.listening.Load() && len(m.rules.Config().Heartbeats) == 0 && len(m.known.Load().Sources) == 0 {
		return nil
	}
	if err := m.update(ctx, nil); err != nil {
		return err
	}
	return m.tell(ctx)
}

// Next returns when RunOnce next has something to decide, or zero. It is for those
// who keep the time themselves.
func (m *Monitor) Next() (next time.Time) {
	heartbeats, now := m.rules.Config().Heartbeats, m.now()
	for _, s := range m.known.Load().Sources {
		h := s.configured(heartbeats)
		next = earliest(next, s.tellAt(h, now))
		if h != nil && !s.missing() && !s.forgotten() {
			next = earliest(next, s.CountFrom.Add(h.MissingFor))
		}
	}
	return next
}

// AnyAwaited reports whether some source is watched, and not missing yet.
func (m *Monitor) AnyAwaited() bool {
	for _, s := range m.known.Load().Sources {
		if !s.missing() && !s.forgotten() {
			return true
		}
	}
	return false
}

// Forget stops watching the missing source whose incident has this fingerprint, if there is one.
func (m *Monitor) Forget(ctx context.Context, fp fingerprint.Fingerprint) error {
	if len(m.rules.Config().Heartbeats) == 0 {
		return nil
	}
	return m.update(ctx, func(st *state) {
		for name, s := range st.Sources {
			if s.missing() && FingerprintOf(name) == fp {
				s.forget(m.now())
				st.Sources[name] = s
			}
		}
	})
}
