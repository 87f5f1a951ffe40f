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
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/state/outage"
	"github.com/alertgate/alertgate/internal/state/store"
)

// Interval is how often RunOnce and Ping should be called.
const Interval = time.Second

const (
	recordKey = "heartbeats/sources"
	// maxAge allows for a few turns that a slow store has held up.
	maxAge = 5 * Interval
)

var errNoStore = errors.New("the store is unavailable")

// Monitor is safe for concurrent use.
type Monitor struct {
	rules   *inforce.Holder
	stores  *outage.Stores
	now     func() time.Time
	logger  *slog.Logger
	metrics *metrics

	known     atomic.Pointer[state]     // as last read or written; never changed in place
	listening atomic.Bool               // false until the store is first read, and after each failure
	readAt    atomic.Pointer[time.Time] // when known was; nil before the first time
	updating  sync.Mutex
	warnFull  sync.Once

	mu    sync.Mutex
	heard map[incident.BeatSource]beats
	// heardHere has when this replica last heard each source beat.
	heardHere map[incident.BeatSource]time.Time
	toPing    pings
	// taken has the beats that were taken under one configuration.
	taken      map[model.Fingerprint]bool
	takenUnder *config.Config
}

// New returns a Monitor.
func New(rules *inforce.Holder, stores *outage.Stores, now func() time.Time, logger *slog.Logger, reg prometheus.Registerer) *Monitor {
	m := &Monitor{
		rules: rules, stores: stores, now: now, logger: logger, metrics: newMetrics(reg),
		heard: map[incident.BeatSource]beats{}, heardHere: map[incident.BeatSource]time.Time{}, toPing: pings{},
	}
	m.known.Store(&state{})
	rules.Watch(m.metrics.addSeries)
	if reg != nil {
		reg.MustRegister(sourcesCollector{m})
	}
	return m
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

// update takes in the beats that wait, applies edit if it is not nil, judges the sources, and
// puts the holds in force. If the store fails it does so in memory alone, and returns the error.
func (m *Monitor) update(ctx context.Context, edit func(*state)) error {
	m.updating.Lock()
	defer m.updating.Unlock()
	m.mu.Lock()
	heard := maps.Clone(m.heard)
	m.mu.Unlock()

	var next state
	var refused int
	known := m.known.Load()
	advance := func(st state, stored bool) state {
		heartbeats, now := m.rules.Config().Heartbeats, m.now()
		refused = st.hear(heard, heartbeats, now)
		if !m.rules.Load().Offline { // its clock jumps from one event to the next
			st.allowForDowntime(known, heartbeats, now)
		}
		if stored {
			st.join(known.Sources, heartbeats, now)
		} else {
			m.allowForOthers(&st, now)
		}
		if edit != nil {
			edit(&st)
		}
		st.judge(heartbeats, now)
		return st
	}
	began, err := m.now(), errNoStore
	if m.stores.StoreUp() {
		err = store.Update(ctx, m.stores.Ledger.Store, recordKey, func(head []byte) ([]byte, error) {
			next = advance(m.decode(head), true)
			encoded, err := json.Marshal(next)
			if bytes.Equal(encoded, head) || head == nil && len(next.Sources) == 0 {
				return nil, err
			}
			return encoded, err
		})
	}
	if m.listening.Store(err == nil); err != nil {
		next = advance(known.clone(), false)
	} else {
		m.refuse(refused)
		m.readAt.Store(&began)
	}
	m.stores.Note(outage.Heartbeats, factsOf(known, &next, m.now()), err == nil)

	m.mu.Lock()
	m.known.Store(&next)
	// Beats wait until the store has them.
	maps.DeleteFunc(m.heard, func(name incident.BeatSource, b beats) bool { return err == nil && b.equal(heard[name]) })
	maps.DeleteFunc(m.heardHere, func(name incident.BeatSource, _ time.Time) bool { return next.Sources[name].Heartbeat == "" })
	m.mu.Unlock()
	m.hold(next)
	return err
}

// Outdated reports whether a source may have gone silent without this replica knowing.
// A replay has no other replicas to hear of it.
func (m *Monitor) Outdated() bool {
	rules, readAt := m.rules.Load(), m.readAt.Load()
	return len(rules.Config.Heartbeats) > 0 && !rules.Offline && readAt != nil && m.now().Sub(*readAt) > maxAge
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
// It does so during an outage too, from what this replica knows.
func (m *Monitor) RunOnce(ctx context.Context) error {
	if m.listening.Load() && len(m.rules.Config().Heartbeats) == 0 && len(m.known.Load().Sources) == 0 {
		return nil
	}
	return errors.Join(m.update(ctx, nil), m.tell(ctx))
}

// Next returns when RunOnce next has something to decide, or zero. It is for those
// who keep the time themselves.
func (m *Monitor) Next() (next time.Time) {
	heartbeats, now := m.rules.Config().Heartbeats, m.now()
	for _, s := range m.known.Load().Sources {
		h := s.configured(heartbeats)
		next = when.Earliest(next, s.tellAt(h, now))
		if h != nil && !s.forgotten() {
			next = when.Earliest(next, s.steadyAt(h))
		}
	}
	return when.Earliest(next, m.NextMissing())
}

// NextMissing returns when a source next goes missing if nothing more is heard, or zero.
func (m *Monitor) NextMissing() (next time.Time) {
	heartbeats := m.rules.Config().Heartbeats
	for _, s := range m.known.Load().Sources {
		if h := s.configured(heartbeats); h != nil && !s.missing() && !s.forgotten() {
			next = when.Earliest(next, s.missingAt(h))
		}
	}
	return next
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
