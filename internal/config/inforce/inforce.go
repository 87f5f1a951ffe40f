// Package inforce holds the configuration in force, and what this replica has
// learned that bears on decisions. Every other part of the engine reads it.
package inforce

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
)

// Rules is an immutable snapshot, so that one payload sees one configuration.
type Rules struct {
	Config       *config.Config
	Destinations map[string]DestinationState
	// See incident.Env for these.
	Offline, Journals bool
	StoreBorn         time.Time
	StartedAt         time.Time // when this process did

	Scheme   *fingerprint.Scheme   // the configured one, unless the store contradicts it
	Draining []*fingerprint.Scheme // other versions that still have active incidents
	Drained  []*fingerprint.Scheme // those that had some lately, and may still at a replica that is cut off

	SilentUntil map[incident.BeatSource]time.Time // see incident.Env

	DropsFull bool
	InOutage  bool // from a failure of the store, or a loss of writes, until a round of the replay has ended
	OutageEnd time.Time
	// WritesLostAt changes when any replica finds that the store has lost something.
	WritesLostAt time.Time

	// These are derived from the rest.
	Env, ScratchEnv *incident.Env
}

// DestinationState is what only a destination's sender can know of it.
type DestinationState struct {
	Place        string
	FailingSince time.Time
	Error        string
	// RefusingSince and Refusal are only shown; nothing is decided by them.
	RefusingSince time.Time
	Refusal       string
}

// SchemeOf returns the scheme that made a fingerprint.
func (r *Rules) SchemeOf(fp fingerprint.Fingerprint) *fingerprint.Scheme {
	for _, scheme := range r.OtherSchemes() {
		if scheme.Version() == fp.Version() {
			return scheme
		}
	}
	return r.Scheme
}

// OtherSchemes returns those under which an alert may be firing somewhere, beside Scheme.
func (r *Rules) OtherSchemes() []*fingerprint.Scheme { return slices.Concat(r.Draining, r.Drained) }

// ActiveVersions lists the fingerprint versions that may have active incidents.
func (r *Rules) ActiveVersions() []int {
	versions := []int{r.Scheme.Version()}
	for _, scheme := range r.Draining {
		versions = append(versions, scheme.Version())
	}
	// The incidents of the canary and of heartbeats are always of version 1.
	if !slices.Contains(versions, 1) {
		versions = append(versions, 1)
	}
	return versions
}

func (r *Rules) deriveEnv() {
	r.Env = &incident.Env{
		Router:       r.Config.Router,
		Receivers:    r.Config,
		Destinations: make(map[string]incident.Destination, len(r.Config.Destinations)),
		Retention:    r.Config.Store.Retention,
		Reports:      !r.Offline,
		Offline:      r.Offline,
		MaxMembers:   r.Config.Limits.MaxMembers,
		Hygiene:      r.Config.Hygiene,
		Causes:       r.Config.Causes,
		SilentUntil:  r.SilentUntil,
		DropsFull:    r.DropsFull,
		StoreBorn:    r.StoreBorn,
		Journals:     r.Journals,
		UnsureUntil:  r.OutageEnd,
	}
	for _, d := range r.Config.Destinations {
		traits := d.Traits()
		traits.Edits, traits.Unordered = traits.Edits && !r.Offline, traits.Unordered && !r.Offline
		r.Env.Destinations[d.Name] = incident.Destination{
			Place:         r.Destinations[d.Name].Place,
			FailingSince:  r.Destinations[d.Name].FailingSince,
			Traits:        traits,
			Escalation:    d.Escalation,
			Fallback:      d.Fallback,
			FallbackAfter: d.FallbackAfter,
		}
	}
	for i := range r.Config.Heartbeats {
		h := &r.Config.Heartbeats[i]
		r.Env.Heartbeats = append(r.Env.Heartbeats, incident.Heartbeat{Name: h.Name, By: h.By})
	}
	scratch := *r.Env
	scratch.Scratch = r.StartedAt.Format(time.RFC3339Nano)
	scratch.CutOff, scratch.Journals, scratch.Reports, r.ScratchEnv = true, true, false, &scratch
}

// Holder has the latest Rules. It is safe for concurrent use.
type Holder struct {
	atomic.Pointer[Rules]
	changing sync.Mutex
	watchers []func(*Rules)
}

// New returns a Holder of r.
func New(r Rules) *Holder {
	h := &Holder{}
	r.deriveEnv()
	h.Store(&r)
	return h
}

// Config returns the configuration in force.
func (h *Holder) Config() *config.Config { return h.Load().Config }

// Env returns what the steps of stored incidents are given.
func (h *Holder) Env() *incident.Env { return h.Load().Env }

// Watch calls watcher now, and before each change takes effect. Call it before the Holder is in use.
func (h *Holder) Watch(watcher func(*Rules)) {
	h.watchers = append(h.watchers, watcher)
	watcher(h.Load())
}

// Change puts an edited copy of the rules in force.
func (h *Holder) Change(edit func(*Rules)) {
	h.changing.Lock()
	defer h.changing.Unlock()
	r := *h.Load()
	edit(&r)
	before := r.Env
	if r.deriveEnv(); reflect.DeepEqual(r.Env, before) {
		r.Env = before // what a ledger knows of repeats holds for one Env
	}
	for _, watcher := range h.watchers {
		watcher(&r)
	}
	h.Store(&r)
}
