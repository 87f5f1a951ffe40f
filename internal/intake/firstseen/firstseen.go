// Package firstseen records events by signature, so that only the first of each
// is announced, and keeps each kind within its cap.
package firstseen

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/outage"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/receiver"
)

// maxSightAttempts is low, because a caller waits and loses little.
const maxSightAttempts = 2

// spareBacklog is how far past max_entries a destination's backlog may grow
// before evicted entries lose their notices.
const spareBacklog = 1000

// Errors of Sight.
var (
	ErrUnknownKind = errors.New("first_seen has no such kind")
	ErrNoFields    = errors.New("the event has none of this kind's fields, or lacks a required one")
)

// Unrecorded is why a sighting was not recorded.
type Unrecorded string

// In both cases nobody is notified.
const (
	StoreUnavailable Unrecorded = "store_unavailable"
	RegistryFull     Unrecorded = "registry_full"
)

// Sighting is the answer to one event.
type Sighting struct {
	First       bool       `json:"first"`
	Signature   string     `json:"signature"`
	FirstSeen   *time.Time `json:"first_seen"`
	CanonicalID string     `json:"canonical_id"`
	Unrecorded  Unrecorded `json:"unrecorded,omitzero"`
	// HeardRecently says that the signature had already been seen in the last minute.
	HeardRecently bool `json:"-"`
}

// Registry is safe for concurrent use. It has no loop: a new entry evicts the oldest.
type Registry struct {
	rules    *inforce.Holder
	stores   *outage.Stores
	now      func() time.Time
	metrics  metrics
	evicting sync.Mutex
}

// New returns a Registry.
func New(rules *inforce.Holder, stores *outage.Stores, now func() time.Time, reg prometheus.Registerer) *Registry {
	s := &Registry{rules: rules, stores: stores, now: now, metrics: newMetrics(promauto.With(reg))}
	rules.Watch(s.metrics.addKinds)
	return s
}

// Sight records an event that an application reports. Trouble with the store is
// no error: the event then counts as not new.
func (s *Registry) Sight(ctx context.Context, kindName, id string, labels, annotations model.LabelSet) (Sighting, error) {
	r := s.rules.Load()
	kind := r.Config.Hygiene.Kind(kindName)
	if kind == nil {
		return Sighting{}, ErrUnknownKind
	}
	signed, ok := kind.Sign(labels, annotations)
	if !ok {
		return Sighting{}, ErrNoFields
	}
	alert := members.NewAlert(&receiver.Alert{Labels: labels, Annotations: annotations}, "", r.Config.Router)
	return s.SightAll(ctx, kind, []incident.Sighted{{Signed: signed, Alert: alert, ID: id}})[0], nil
}

// SightAll records events of one kind.
func (s *Registry) SightAll(ctx context.Context, kind *hygiene.Kind, events []incident.Sighted) []Sighting {
	ctx = context.WithoutCancel(ctx)
	room := len(events)
	if kind.Window == hygiene.Forever && s.stores.StoreUp() {
		if count, err := store.CountOne(ctx, s.stores.Ledger.Store, ledger.Seen(kind.Name)); err == nil {
			room = kind.MaxEntries - count
		}
	}

	answers := make([]Sighting, 0, len(events))
	for len(events) > 0 {
		// A repeat takes no room, so send no more than fit and count the new ones afterwards.
		n := len(events)
		if room > 0 {
			n = min(n, room)
		}
		for _, answer := range s.record(ctx, events[:n], room <= 0) {
			if answers = append(answers, answer); answer.First {
				room--
			}
			s.metrics.sighted(kind.Name, answer)
		}
		events = events[n:]
	}
	if kind.Window != hygiene.Forever && slices.ContainsFunc(answers, func(a Sighting) bool { return a.First }) {
		_ = s.evict(ctx, kind) // the next new entry tries again
	}
	return answers
}

func (s *Registry) record(ctx context.Context, events []incident.Sighted, full bool) []Sighting {
	answers, unanswered := make([]Sighting, len(events)), make([]int, len(events))
	ops := make([]ledger.Op, len(events))
	for i := range events {
		e := &events[i]
		e.CallID, e.Full = hygiene.CallID(rand.Uint64()), full
		ops[i] = ledger.Op{Fingerprint: incident.SightingKey(e.Kind.Name, e.Signature), Event: *e}
		answers[i], unanswered[i] = Sighting{Signature: e.Signature, Unrecorded: StoreUnavailable}, i
	}
	if !s.stores.StoreUp() {
		return answers
	}

	for attempt := 0; attempt < maxSightAttempts && len(unanswered) > 0; attempt++ {
		pending := make([]ledger.Op, len(unanswered))
		for j, i := range unanswered {
			pending[j] = ops[i]
		}
		outcomes, err := s.stores.Ledger.Apply(ctx, pending...)
		if err == nil {
			for j, i := range unanswered {
				answers[i] = answerTo(&events[i], outcomes[j].Sighting)
				answers[i].HeardRecently = outcomes[j].HeardRecently
			}
			break
		}
		// The commit may have been made. A read tells, and unlike another write
		// it counts no sighting twice.
		lookups := make([]ledger.Lookup, len(events))
		for i := range ops {
			lookups[i].Fingerprint = ops[i].Fingerprint
		}
		records, err := s.stores.Ledger.Read(ctx, lookups...)
		if err != nil {
			break
		}
		unanswered = slices.DeleteFunc(unanswered, func(i int) bool {
			entry := records[i].Sighting
			found := entry.Covers(events[i].Kind, s.now())
			if found {
				answers[i] = answerTo(&events[i], entry)
			}
			return found
		})
	}
	return answers
}

func answerTo(e *incident.Sighted, entry hygiene.Sighting) Sighting {
	if !entry.Listed() {
		return Sighting{Signature: e.Signature, Unrecorded: RegistryFull}
	}
	return Sighting{First: entry.FirstBy(e.CallID), Signature: e.Signature, FirstSeen: &entry.First, CanonicalID: entry.CanonicalID}
}

// evict brings a kind back to its cap, the oldest first.
func (s *Registry) evict(ctx context.Context, kind *hygiene.Kind) error {
	index := ledger.Seen(kind.Name)
	count, err := store.CountOne(ctx, s.stores.Ledger.Store, index)
	if err != nil || count <= kind.MaxEntries {
		return err
	}
	// Counted again under the lock, or concurrent callers would each evict the same excess.
	s.evicting.Lock()
	defer s.evicting.Unlock()
	if count, err = store.CountOne(ctx, s.stores.Ledger.Store, index); err != nil || count <= kind.MaxEntries {
		return err
	}
	oldest, err := s.stores.Ledger.Store.Range(ctx, []store.Query{{Index: index, Max: store.MaxScore, Limit: count - kind.MaxEntries}})
	if err != nil {
		return err
	}
	overrun := make([][]string, len(oldest[0]))
	for _, name := range kind.Destinations {
		backlog, err := store.CountOne(ctx, s.stores.Ledger.Store, ledger.Backlog(name))
		if err != nil {
			return err
		}
		for i := range min(backlog-kind.MaxEntries-spareBacklog, len(overrun)) {
			overrun[i] = append(overrun[i], name)
		}
	}
	ops := make([]ledger.Op, len(oldest[0]))
	for i, entry := range oldest[0] {
		ops[i] = ledger.Op{Fingerprint: fingerprint.Fingerprint(entry.Key), Event: incident.DeleteEntry{From: incident.Sightings, Overrun: overrun[i]}, FoundIn: index}
	}
	outcomes, err := s.stores.Ledger.Apply(ctx, ops...)
	for i := range outcomes {
		if outcomes[i].Deleted { // or another replica was quicker
			s.metrics.evictions.WithLabelValues(kind.Name).Inc()
		}
	}
	return err
}

// metrics take their labels from the configuration, never from alerts.
type metrics struct {
	firstSeen, repeats, unrecorded, evictions *prometheus.CounterVec
}

func newMetrics(with promauto.Factory) metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return metrics{
		firstSeen:  counter("alertgate_first_seen_total", "Signatures seen for the first time in their window.", "kind"),
		repeats:    counter("alertgate_first_seen_repeats_total", "Sightings of a known signature.", "kind"),
		unrecorded: counter("alertgate_first_seen_unrecorded_total", "Sightings that could not be recorded, and notified nobody.", "kind", "reason"),
		evictions:  counter("alertgate_first_seen_evictions_total", "Entries removed early to stay within max_entries.", "kind"),
	}
}

// addKinds creates their series at zero, or increase() would miss the first sighting.
func (m *metrics) addKinds(r *inforce.Rules) {
	for _, kind := range r.Config.Hygiene.Kinds {
		m.firstSeen.WithLabelValues(kind.Name)
		m.repeats.WithLabelValues(kind.Name)
		m.evictions.WithLabelValues(kind.Name)
		m.unrecorded.WithLabelValues(kind.Name, string(StoreUnavailable))
		m.unrecorded.WithLabelValues(kind.Name, string(RegistryFull))
	}
}

func (m *metrics) sighted(kind string, answer Sighting) {
	switch {
	case answer.First:
		m.firstSeen.WithLabelValues(kind).Inc()
	case answer.Unrecorded != "":
		m.unrecorded.WithLabelValues(kind, string(answer.Unrecorded)).Inc()
	default:
		m.repeats.WithLabelValues(kind).Inc()
	}
}
