package alertmanager

import (
	"time"

	"github.com/alertgate/alertgate/internal/incident"
)

// peerRecord is what the polls so far have shown of one peer.
type peerRecord struct {
	alerts alertSet // nil if the latest poll failed
	// settledAt is when the peer has had time to be sent every alert: it keeps
	// none across a restart.
	settledAt time.Time
	// grace is how long an alert must be missing before that means anything. It is
	// zero for a peer whose restarts show in its uptime.
	grace time.Duration
	// missedAt has the alerts that the peer may still hold, each with the first
	// poll that lacked it, or zero.
	missedAt map[incident.AlertID]time.Time
}

// add takes the answer to a poll, which is empty if that failed.
func (r *peerRecord) add(a answer, began time.Time, minUptime time.Duration) {
	wasAway := r.alerts == nil
	if r.alerts = a.alerts; a.alerts == nil {
		return
	}
	if !a.startedAt.IsZero() {
		r.settledAt, r.grace = a.startedAt.Add(minUptime), 0
	} else {
		// It may have restarted while it was away, or between any two polls.
		if r.grace = minUptime; wasAway {
			r.settledAt = began.Add(minUptime)
		}
	}

	missed := make(map[incident.AlertID]time.Time, len(a.alerts))
	if r.grace > 0 || !r.settled(began) {
		for id, at := range r.missedAt {
			if at.IsZero() {
				at = began
			}
			if began.Sub(at) < minUptime {
				missed[id] = at
			}
		}
	}
	for id := range a.alerts {
		missed[id] = time.Time{}
	}
	r.missedAt = missed
}

func (r *peerRecord) settled(at time.Time) bool { return r.alerts != nil && !at.Before(r.settledAt) }

// snapshot is one poll of all of a cluster's peers.
type snapshot struct {
	began  time.Time // zero if none answered
	alerts alertSet
	held   map[incident.AlertID]bool // what some peer lists, or may still hold
	// settledAt is since when every peer has been up for min_uptime. It is zero
	// unless all answered, and that was before the snapshot began.
	settledAt time.Time
	grace     time.Duration // the longest of the peers'
}

func merge(began time.Time, records []peerRecord) snapshot {
	s, complete := snapshot{alerts: alertSet{}, held: map[incident.AlertID]bool{}}, true
	for _, r := range records {
		if r.alerts != nil {
			s.began = began
		}
		for id, presence := range r.alerts {
			s.alerts[id] = max(s.alerts[id], presence)
		}
		for id := range r.missedAt {
			s.held[id] = true
		}
		if r.settledAt.After(s.settledAt) {
			s.settledAt = r.settledAt
		}
		s.grace, complete = max(s.grace, r.grace), complete && r.settled(began)
	}
	if !complete {
		s.settledAt = time.Time{}
	}
	return s
}

func (c *cluster) listing(earlier, latest snapshot) incident.Listing {
	l := incident.Listing{Source: c.source, Began: latest.began, Alerts: latest.alerts, Recent: earlier.held}
	// A restart between the two puts settledAt after the earlier one.
	if !earlier.settledAt.IsZero() && !latest.settledAt.IsZero() && !latest.settledAt.After(earlier.began) {
		// The grace also runs from a webhook whose alert no poll has seen.
		l.CompleteSince = earlier.began.Add(-earlier.grace)
	}
	return l
}
