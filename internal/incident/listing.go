package incident

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

// AlertID is one alert as Alertmanager knows it: a member at one severity.
type AlertID struct {
	member   MemberID
	spelling string
}

// AlertOf identifies the alert with these labels.
func AlertOf(labels model.LabelSet, severityLabel model.LabelName) AlertID {
	return AlertID{MemberOf(labels, severityLabel), spellingOf(labels, severityLabel)}
}

// Presence is how an Alertmanager lists an alert. Where peers differ, the
// greater counts.
type Presence uint8

// The presences. Pending is listed in a state that is neither of the other two.
const (
	Unlisted Presence = iota
	Muted
	Pending
	Unmuted
)

// Listing is what one Alertmanager cluster has lately said. It is never
// modified once in use.
type Listing struct {
	Source Source
	// Began is when the latest snapshot was asked for. It is zero if no peer answered.
	Began  time.Time
	Alerts map[AlertID]Presence
	// Recent are the alerts that the cluster has listed, and that it may still
	// have held at the snapshot before.
	Recent map[AlertID]bool
	// CompleteSince is since when the cluster has lacked every alert that is in
	// neither map. It is zero if an absence cannot be believed.
	CompleteSince time.Time
}

// holds reports whether the cluster lists an alert, or lately did.
func (l *Listing) holds(id AlertID) bool { return l.Alerts[id] != Unlisted || l.Recent[id] }

// Polled checks members against what the Alertmanagers list. It adds none.
type Polled struct {
	// Listings has one for each configured cluster, whether it answers or not.
	Listings []Listing
	Members  []MemberID
}

// Review returns the event for those loaded members that the listings would
// change. If it names none, it is not worth applying.
func (inc *Incident) Review(listings []Listing, env *Env, now time.Time) Polled {
	e := Polled{Listings: listings}
	for _, m := range inc.members {
		if !slices.Equal(inc.reviewed(m, listings, env, now), m.signals) {
			e.Members = append(e.Members, m.id)
		}
	}
	return e
}

// Needs implements Event.
func (e Polled) Needs() Needs { return Needs{Members: e.Members} }

// The members are judged afresh, since a webhook may have come after Review.
func (e Polled) apply(s *step) {
	var causes []cause
	for _, id := range e.Members {
		m := s.byID[id]
		if m == nil {
			continue
		}
		before := m.signals
		m.signals = s.reviewed(m, e.Listings, s.env, s.now)
		m.moved = m.moved || !slices.Equal(before, m.signals)
		for i, was := range before {
			switch sig := &m.signals[i]; {
			case was.firing() && !sig.firing():
				s.clear(m, sig, time.Time{}, s.now)
				causes = append(causes, causeUnlisted)
			case !was.muted && sig.muted:
				causes = append(causes, causeMuted)
			case !was.plainlyFiring() && sig.plainlyFiring():
				causes = append(causes, causeListedActive)
			}
		}
	}
	slices.Sort(causes)
	for _, cause := range slices.Compact(causes) {
		s.log(Entry{cause: cause})
	}
	s.placeMembers()
}
