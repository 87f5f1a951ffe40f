package incident_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/state/record"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

const (
	worldFingerprint fingerprint.Fingerprint = "fp1:000000000000000000000000"
	worldRetry                               = 30 * time.Second
)

var worldStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// condition is how a destination answers.
type condition string

const (
	healthy  condition = ""
	down     condition = "down"     // every attempt fails
	refusing condition = "refusing" // every attempt is refused for its content
	picky    condition = "picky"    // only plain text is taken
	paused   condition = "paused"   // no worker comes, as under a rate limit
)

// world is one incident with a store, a clock, timers and workers around it.
// The incident lives only as bytes: each step decodes what its event needs.
type world struct {
	receiver string // that webhooks come through
	t        *testing.T
	now      time.Time
	env      *incident.Env

	header []byte
	parts  map[string][]byte

	catchingUp bool // the store is back, but the outage never ends
	conditions map[string]condition
	lastOwner  ticket.Owner

	// onStep and onAttempt see all that happens. problem is empty for a delivery.
	onStep    func(incident.Event, incident.Outcome)
	onAttempt func(job *incident.Job, n notification.Notification, problem string)
}

func newWorld(t *testing.T) *world {
	return &world{
		t: t, now: worldStart, env: &incident.Env{MaxMembers: 1000},
		parts: map[string][]byte{}, conditions: map[string]condition{},
	}
}

// configure loads a configuration, as at a start or a reload.
func (w *world) configure(yaml string) {
	cfg, err := config.Parse([]byte(yaml), "config", "")
	w.must(err)
	w.env.Router, w.env.Retention = cfg.Router, cfg.Store.Retention
	w.env.Destinations = map[string]incident.Destination{}
	for _, d := range cfg.Destinations {
		address, err := d.Provider.Address()
		w.must(err)
		w.env.Destinations[d.Name] = incident.Destination{Place: address.Place, Traits: d.Traits(), Escalation: d.Escalation}
	}
}

func (w *world) setFallback(from, to string, after time.Duration) {
	d := w.env.Destinations[from]
	d.Fallback, d.FallbackAfter = to, after
	w.env.Destinations[from] = d
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("at %v: %v", w.now.Sub(worldStart), err)
	}
}

func (w *world) load(needs incident.Needs) *incident.Incident {
	if w.header == nil {
		return incident.New(worldFingerprint)
	}
	inc, err := record.Decode(worldFingerprint, w.header)
	w.must(err)
	names := record.PartNames(needs.Members)
	if needs.All {
		names = slices.Collect(maps.Keys(w.parts))
	}
	var parts []store.Part
	for _, name := range names {
		if value, stored := w.parts[name]; stored {
			parts = append(parts, store.Part{Name: name, Value: value})
		}
	}
	w.must(errors.Join(record.AddParts(inc, parts)...))
	return inc
}

func (w *world) whole() *incident.Incident { return w.load(incident.Needs{All: true}) }
func (w *world) head() *incident.Incident  { return w.load(incident.Needs{}) }

// step loads, steps and commits.
func (w *world) step(event incident.Event) incident.Outcome {
	if w.catchingUp {
		w.env.UnsureUntil = w.now
	}
	inc := w.load(event.Needs())
	out := incident.Step(inc, event, w.env, w.now)
	w.header = record.Header(inc)
	put, remove := record.Changes(inc)
	for _, part := range put {
		w.parts[part.Name] = part.Value
	}
	for _, name := range remove {
		delete(w.parts, name)
	}
	if inc.Gone() {
		w.header, w.parts = nil, map[string][]byte{}
	}
	w.onStep(event, out)
	return out
}

func (w *world) post(alerts []receiver.Alert) incident.Outcome {
	event := incident.Alerts{Fields: func() []fingerprint.Value { return []fingerprint.Value{{Name: "rule", Value: "Down"}} }}
	for i := range alerts {
		event.Alerts = append(event.Alerts, members.NewAlertVia(routing.Via{Receiver: w.receiver}, &alerts[i], "", w.env.Router))
	}
	return w.step(event)
}

func (w *world) tick(reconcile bool) {
	if w.step(incident.Tick{Reconcile: reconcile}).SweepDue {
		w.step(incident.Sweep{Reconcile: reconcile})
	}
	if at := w.head().WakeAt; !at.IsZero() && !at.After(w.now) {
		w.must(fmt.Errorf("a timer for %v is still due after its step", at.Sub(worldStart)))
	}
}

// runUntil fires timers and delivers, in order of time.
func (w *world) runUntil(end time.Time) {
	for {
		inc := w.head()
		next, destination := inc.WakeAt, ""
		for _, l := range inc.Lanes {
			step, found := l.Desk.Next()
			if _, known := w.env.Destinations[l.Destination]; !known || !found || w.conditions[l.Destination] == paused {
				continue
			}
			if at := l.Desk.DueAt(&step); next.IsZero() || at.Before(next) {
				next, destination = at, l.Destination
			}
		}
		if next.IsZero() || next.After(end) {
			w.now = end
			return
		}
		if next.After(w.now) {
			w.now = next
		}
		if destination == "" {
			w.tick(false)
		} else if job := w.claim(destination); job != nil {
			w.attempt(job, w.whole().Notification(job, w.env))
		}
	}
}

func (w *world) claim(destination string) *incident.Job {
	w.lastOwner++
	return w.step(incident.Claim{Destination: destination, Owner: w.lastOwner}).Job
}

func (w *world) attempt(job *incident.Job, n notification.Notification) {
	state := w.conditions[job.Destination]
	if refused := state == refusing || state == picky && !n.Plain; refused || state == down {
		w.onAttempt(job, n, string(state))
		w.step(incident.Failed{Job: job, Started: w.now, Error: string(state), RetryIn: worldRetry, Refused: refused})
		return
	}
	w.onAttempt(job, n, "")
	delivered := incident.Delivered{Job: job, At: w.now}
	if w.env.Destinations[job.Destination].Edits && n.Receipt == "" {
		delivered.Receipt = notification.Receipt(sinceStart(w.now))
	}
	w.step(delivered)
}

func sinceStart(t time.Time) string { return model.Duration(t.Sub(worldStart)).String() }
