package hygiene

import (
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// Forever is the window of a registry, whose first entry is canonical for good.
const Forever time.Duration = 0

// Kind is a sort of event that is worth one notice the first time it is seen.
type Kind struct {
	Name string
	// Matchers is nil if only the API reaches the kind.
	Matchers     *routing.Matchers
	Signer       *fingerprint.Signer
	Window       time.Duration
	Destinations []string
	// Continue has the alert routed as an incident too.
	Continue   bool
	MaxEntries int
}

// Kind returns the kind of that name, or nil.
func (r *Rules) Kind(name string) *Kind {
	for i := range r.Kinds {
		if r.Kinds[i].Name == name {
			return &r.Kinds[i]
		}
	}
	return nil
}

// Signed is an event of some kind.
type Signed struct {
	Kind      *Kind
	Signature string
	Fields    []fingerprint.Value
}

// Sign reports false if the event has none of the kind's fields.
func (k *Kind) Sign(labels, annotations model.LabelSet) (Signed, bool) {
	signature, fields := k.Signer.Sign(labels, annotations)
	return Signed{k, signature, fields}, signature != ""
}

// Classify offers an alert to the kinds in order, until one takes it and does
// not continue. It is routed as an incident if none takes it, or any continues.
func (r *Rules) Classify(labels, annotations model.LabelSet) (events []Signed, routed bool) {
	for i := range r.Kinds {
		kind := &r.Kinds[i]
		if kind.Matchers == nil || !kind.Matchers.Matches(labels) {
			continue
		}
		if event, ok := kind.Sign(labels, annotations); ok {
			if events = append(events, event); !kind.Continue {
				return events, len(events) > 1
			}
		}
	}
	return events, true
}

// CallID tells one caller's sighting from all others, however often it is retried.
type CallID uint64

// Sighting is a signature's entry in its kind. The zero value is none.
type Sighting struct {
	Kind        string
	CanonicalID string
	First, Last time.Time
	Count       int
	// Window is kept for the day that the kind is no longer configured.
	Window time.Duration

	FirstCall, LastCall CallID
}

// Listed reports whether there is an entry.
func (s Sighting) Listed() bool { return s.Kind != "" }

// EndsAt is when the signature becomes new again, or zero if it never does.
func (s Sighting) EndsAt(rules *Rules) time.Time {
	if kind := rules.Kind(s.Kind); kind != nil {
		s.Window = kind.Window
	}
	if !s.Listed() || s.Window == Forever {
		return time.Time{}
	}
	return s.First.Add(s.Window)
}

// Covers reports whether a sighting at that time would be a repeat.
func (s Sighting) Covers(kind *Kind, now time.Time) bool {
	return s.Listed() && (kind.Window == Forever || now.Before(s.First.Add(kind.Window)))
}

// See returns the entry after a call with n more sightings, and whether that began it.
func (s Sighting) See(kind *Kind, id string, call CallID, n int, now time.Time) (after Sighting, began bool) {
	if !s.Covers(kind, now) {
		return Sighting{kind.Name, id, now, now, n, kind.Window, call, call}, true
	}
	if call != s.FirstCall && call != s.LastCall {
		s.Last, s.Count, s.Window, s.LastCall = now, s.Count+n, kind.Window, call
	}
	return s, false
}

// FirstBy reports whether the call's sighting was the first.
func (s Sighting) FirstBy(call CallID) bool { return s.Listed() && s.FirstCall == call }

// Wire lists the stored fields.
func (s *Sighting) Wire(x *wire.Fields) {
	wire.Text(x, 1, &s.Kind)
	wire.Text(x, 2, &s.CanonicalID)
	x.Time(3, &s.First)
	x.Time(4, &s.Last)
	x.Duration(5, &s.Window)
	wire.Number(x, 6, &s.Count)
	wire.Number(x, 7, &s.FirstCall)
	wire.Number(x, 8, &s.LastCall)
}
