package heartbeat

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

const (
	// maxSenders bounds a source whose beats keep changing their labels.
	maxSenders = 8
	// unsteadyLimit is how long a source may come and go, in multiples of resolve_after.
	unsteadyLimit = 3
	// clockDoubt is how far apart the times of two replicas must be to show an order.
	clockDoubt = 5 * time.Second
)

// source is one value of a heartbeat's by labels. Its JSON is stored.
type source struct {
	Heartbeat string            `json:"heartbeat"`
	By        []model.LabelName `json:"by,omitempty"`
	Labels    model.LabelSet    `json:"labels,omitempty"`
	// Senders has the latest beat of each label set, such as the two of an HA pair.
	Senders senders `json:"senders,omitempty"`

	LastBeat   time.Time `json:"last_beat,omitzero"`
	ResolvedAt time.Time `json:"resolved_at,omitzero"`
	// CountFrom is LastBeat, moved on by the time in which no replica could listen.
	// CountResolvedFrom is the same for ResolvedAt.
	CountFrom         time.Time `json:"count_from"`
	CountResolvedFrom time.Time `json:"count_resolved_from,omitzero"`
	// UnsteadySince is the first resolve since the source last beat for resolve_after on end.
	// Relapsing says that it has been resolved and missing since. It is then missing whenever it is resolved.
	UnsteadySince time.Time `json:"unsteady_since,omitzero"`
	Relapsing     bool      `json:"relapsing,omitzero"`

	MissingSince time.Time `json:"missing_since,omitzero"`
	ForgottenAt  time.Time `json:"forgotten_at,omitzero"`
	BackAt       time.Time `json:"back_at,omitzero"` // when it last stopped being silent

	// Firing is the severity at which its incident may be firing. It is stored before
	// the incident is fired, and cleared after it is resolved.
	Firing  routing.Severity `json:"firing,omitzero"`
	FiredAt time.Time        `json:"fired_at,omitzero"`
}

// beat is one report on a sender.
type beat struct {
	At       time.Time `json:"at"`
	Resolved bool      `json:"resolved,omitzero"`
	// Changed is the alert's startsAt or, if it is resolved, its endsAt. A poll gives none.
	Changed time.Time `json:"changed,omitzero"`
	// Pair is the same for senders that differ only in a replica label.
	Pair model.Fingerprint `json:"pair,omitzero"`
}

// senders is keyed by the fingerprint of a beat's labels. It is never changed in place.
type senders map[model.Fingerprint]beat

// outdates reports whether b says more than another report on its sender.
func (b beat) outdates(other beat) bool {
	if b.ends(other) || other.ends(b) {
		return b.Resolved
	}
	// A peer of Alertmanager can send the resolve of an earlier firing late.
	endedEarlier := other.Resolved && !other.Changed.IsZero() && other.Changed.Before(b.Changed) && other.Changed.Before(b.At)
	return b.At.After(other.At) || !b.Resolved && endedEarlier
}

// ends reports whether b resolves a firing that was heard before it, or too soon after it to tell.
// The same start can fire again later, if Alertmanager only lost touch with Prometheus.
func (b beat) ends(firing beat) bool {
	return b.Resolved && !firing.Resolved && !firing.Changed.IsZero() && firing.Changed.Before(b.Changed) && firing.At.Sub(b.At) < clockDoubt
}

// with takes beats in any order, since each replica stores its own when it can.
func (s senders) with(more senders) senders {
	merged := make(senders, len(s)+len(more))
	maps.Copy(merged, s)
	for id, b := range more {
		if known := merged[id]; !known.outdates(b) {
			if b.Changed.IsZero() && b.Resolved == known.Resolved {
				b.Changed = known.Changed
			}
			merged[id] = b
		}
	}
	if len(merged) > maxSenders {
		ids := slices.Sorted(maps.Keys(merged))
		slices.SortStableFunc(ids, func(a, b model.Fingerprint) int { return merged[b].At.Compare(merged[a].At) })
		for _, id := range ids[maxSenders:] {
			delete(merged, id)
		}
	}
	return merged
}

// last returns when a sender was last heard firing, and when one was last resolved.
func (s senders) last() (firedAt, resolvedAt time.Time) {
	for _, b := range s {
		if b.Resolved {
			resolvedAt = when.Latest(resolvedAt, b.At)
		} else {
			firedAt = when.Latest(firedAt, b.At)
		}
	}
	return firedAt, resolvedAt
}

// unansweredResolve returns the latest resolve, unless a beat has followed it or the
// other sender of its pair was heard firing within a time before it.
func (s senders) unansweredResolve(within time.Duration) (at time.Time) {
	firedAt, _ := s.last()
	for _, b := range s {
		answered := !b.Resolved || !b.At.After(firedAt)
		for _, other := range s {
			answered = answered || !other.Resolved && other.Pair == b.Pair && b.At.Sub(other.At) < within
		}
		if !answered {
			at = when.Latest(at, b.At)
		}
	}
	return at
}

// beats is what a replica has heard of one source, and has yet to store.
type beats struct {
	heartbeat *config.Heartbeat
	labels    model.LabelSet
	senders   senders
	firedAt   time.Time // the latest firing beat, even if a resolve has followed it
}

func (s *source) missing() bool   { return !s.MissingSince.IsZero() }
func (s *source) forgotten() bool { return !s.ForgottenAt.IsZero() }
func (s *source) resolved() bool  { return !s.ResolvedAt.IsZero() }
func (s *source) unsteady() bool  { return !s.UnsteadySince.IsZero() }

// silent reports whether what has cleared at the source is not believed. An unsteady
// source is not silent between its resolves, where BackAt puts closings off.
func (s *source) silent() bool { return s.resolved() || s.missing() && !s.unsteady() }

// configured returns the source's heartbeat, or nil if that is gone or has other by labels.
func (s *source) configured(heartbeats []config.Heartbeat) *config.Heartbeat {
	for i := range heartbeats {
		if h := &heartbeats[i]; h.Name == s.Heartbeat && slices.Equal(h.By.Names(), s.By) {
			return h
		}
	}
	return nil
}

func (s *source) hear(b beats, now time.Time) {
	if b.firedAt.Before(s.ForgottenAt) {
		return // only a firing beat brings a forgotten source back
	}
	s.Senders, s.ForgottenAt = s.Senders.with(b.senders), time.Time{}
	s.LastBeat, s.CountFrom = when.Latest(s.LastBeat, b.firedAt), when.Latest(s.CountFrom, b.firedAt)

	resolvedAt := s.Senders.unansweredResolve(cmp.Or(b.heartbeat.MissingFor, b.heartbeat.StaleAfter))
	switch down := !resolvedAt.IsZero(); {
	case down && !s.resolved():
		s.ResolvedAt, s.UnsteadySince = resolvedAt, when.Earliest(s.UnsteadySince, resolvedAt)
	case !down && s.resolved():
		s.ResolvedAt, s.BackAt = time.Time{}, now
	}
}

// missingAt is when the source goes missing if nothing more is heard, or zero.
func (s *source) missingAt(h *config.Heartbeat) (at time.Time) {
	if h.MissingFor > 0 {
		at = s.CountFrom.Add(h.MissingFor)
	}
	switch {
	case s.resolved() && s.Relapsing:
		at = when.Earliest(at, s.ResolvedAt)
	case s.resolved():
		at = when.Earliest(at, when.Latest(s.ResolvedAt, s.CountResolvedFrom).Add(h.ResolveAfter))
	}
	if limit := s.UnsteadySince.Add(unsteadyLimit * h.ResolveAfter); s.unsteady() && !s.Relapsing && (s.resolved() || limit.Before(s.steadyAt(h))) {
		at = when.Earliest(at, limit)
	}
	return at
}

// steadyAt is when an unsteady source that beats has done so for long enough, or zero.
func (s *source) steadyAt(h *config.Heartbeat) time.Time {
	if !s.unsteady() || s.resolved() {
		return time.Time{}
	}
	return s.BackAt.Add(h.ResolveAfter)
}

// judge decides whether a source that is watched is missing.
func (s *source) judge(h *config.Heartbeat, now time.Time) {
	wasSilent := s.silent()
	if when.Due(s.steadyAt(h), now) {
		s.UnsteadySince, s.Relapsing = time.Time{}, false
	}
	switch {
	case !when.Due(s.missingAt(h), now):
		s.MissingSince = time.Time{}
	case !s.missing():
		s.MissingSince, s.FiredAt = now, time.Time{}
	}
	s.Relapsing = s.Relapsing || s.missing() && s.resolved()
	if wasSilent && !s.silent() {
		s.BackAt = now
	}
	if s.missing() && s.Firing == 0 {
		s.Firing = h.Severity
	}
}

// postpone leaves out a time in which no replica could have heard a beat.
func (s *source) postpone(gap time.Duration, now time.Time) {
	s.CountFrom = when.Earliest(s.CountFrom.Add(gap), now)
	if s.resolved() {
		s.CountResolvedFrom = when.Earliest(when.Latest(s.ResolvedAt, s.CountResolvedFrom).Add(gap), now)
	}
	if s.unsteady() {
		s.UnsteadySince = when.Earliest(s.UnsteadySince.Add(gap), now)
	}
}

func (s *source) forget(now time.Time) {
	if s.silent() {
		s.BackAt = now
	}
	s.ForgottenAt, s.Senders, s.Relapsing = now, nil, false
	s.MissingSince, s.ResolvedAt, s.UnsteadySince = time.Time{}, time.Time{}, time.Time{}
}

// tellAt is when the source's incident must next be fired or resolved, or zero.
func (s *source) tellAt(h *config.Heartbeat, now time.Time) time.Time {
	switch {
	case s.missing() && h != nil && !s.FiredAt.IsZero():
		return s.FiredAt.Add(refireEvery(h))
	case s.missing() || s.Firing != 0:
		return now
	}
	return time.Time{}
}
