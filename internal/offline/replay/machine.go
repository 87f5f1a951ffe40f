// Package replay runs the production gate on a virtual clock and a store in
// memory. It builds no sender, so it can send nothing.
package replay

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/intake/noise"
	"github.com/alertgate/alertgate/internal/server/engine"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/intake/gate"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/receiver"
)

// A run allocates much and keeps little, so the collector would start every few
// megabytes. The ballast, which is never touched, spaces that out. A higher GOGC
// would do so too, but multiply the memory of a large run.
const ballastBytes = 64 << 20

var ballast = sync.OnceValue(func() []byte { return make([]byte, ballastBytes) })

// Machine is one alertgate whose destinations take everything at once.
type Machine struct {
	Engine *engine.Engine

	now        time.Time
	nextTimer  time.Time // no timer is due before it
	nextReview time.Time // zero while the canary has nothing to look at
	lastFed    time.Time
	finishing  bool // the history has ended, which says nothing of its heartbeats
}

// NewMachine calls watch with each change to an incident. Its steps hold the
// notifications decided on, and the holds.
func NewMachine(cfg *config.Config, watch func(at time.Time, change *ledger.Change)) *Machine {
	ballast()
	m := &Machine{}
	m.Engine = engine.New(engine.Options{
		Config: cfg, Store: memory.New(), Now: m.Now, Logger: slog.New(slog.DiscardHandler), Offline: true,
	})
	m.Engine.Watch(func(change *ledger.Change) {
		if !change.Incident.Gone() {
			m.nextTimer = when.Earliest(m.nextTimer, change.Incident.WakeAt)
		}
		watch(m.now, change)
	})
	return m
}

// Now is the virtual time.
func (m *Machine) Now() time.Time { return m.now }

// Feed runs the clock to at, and applies a payload. The clock never runs back.
func (m *Machine) Feed(ctx context.Context, at time.Time, payload *receiver.Payload) ([]gate.Verdict, error) {
	if err := m.Advance(ctx, at); err != nil {
		return nil, err
	}
	verdicts, err := m.Engine.Gate.Ingest(ctx, payload)
	if err == nil {
		err = m.Engine.Storms.RunOnce(ctx)
	}
	if err != nil {
		return nil, err
	}
	if m.lastFed = m.now; m.nextReview.IsZero() && m.Engine.Rules.Config().Hygiene.Canary != nil {
		m.nextReview = m.now.Add(noise.Interval)
	}
	return verdicts, nil
}

// Advance runs the clock to a time, and fires each timer when it is due.
func (m *Machine) Advance(ctx context.Context, to time.Time) error {
	for next := m.next(); !next.IsZero() && !next.After(to); next = m.next() {
		if err := m.wake(ctx, next); err != nil {
			return err
		}
	}
	m.now = when.Latest(m.now, to)
	return ctx.Err()
}

// MissHeartbeats runs the clock until no further source of a heartbeat can go missing.
func (m *Machine) MissHeartbeats(ctx context.Context) error {
	for !m.Engine.Heartbeats.NextMissing().IsZero() {
		if err := m.Advance(ctx, m.Engine.Heartbeats.Next()); err != nil {
			return err
		}
	}
	return nil
}

// Finish runs the clock until no timer is left. No heartbeat goes missing meanwhile.
func (m *Machine) Finish(ctx context.Context) error {
	if err := m.Advance(ctx, m.now); err != nil { // the last payload may have been a beat
		return err
	}
	m.finishing = true
	defer func() { m.finishing = false }()
	for next := m.next(); !next.IsZero(); next = m.next() {
		if err := m.Advance(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) next() time.Time {
	return when.Earliest(m.nextTimer, m.nextReview, m.nextBeatCheck())
}

func (m *Machine) nextBeatCheck() time.Time {
	if m.finishing {
		return time.Time{}
	}
	return m.Engine.Heartbeats.Next()
}

func (m *Machine) wake(ctx context.Context, at time.Time) error {
	m.now = when.Latest(m.now, at)
	if check := m.nextBeatCheck(); !check.IsZero() && !check.After(m.now) {
		return errors.Join(m.Engine.Heartbeats.RunOnce(ctx), m.Engine.Storms.RunOnce(ctx))
	}
	if at.Equal(m.nextReview) {
		return m.review(ctx)
	}
	next, err := m.Engine.FireTimers(ctx)
	m.nextTimer = next
	return err
}

// review looks as often as the canary's window moves on, until that is empty.
func (m *Machine) review(ctx context.Context) error {
	window := m.Engine.Rules.Config().Hygiene.Canary.Window
	if m.nextReview = m.now.Add(max(window/30, noise.Interval)); m.now.Sub(m.lastFed) > window {
		m.nextReview = time.Time{}
	}
	return m.Engine.Noise.RunOnce(ctx)
}
