package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// What a replica needs to go on with an incident without the store.

// WorthCopying reports whether an outage would be handled better with a copy of the incident.
func (inc *Incident) WorthCopying() bool {
	return inc.Fingerprint.Version() != 0 && (inc.Active() || inc.answered())
}

// CopyNeeds names the members that such a copy holds.
func (inc *Incident) CopyNeeds() Needs {
	if inc.Storm != nil {
		return inc.Whole() // with fewer, it would seem to have cleared
	}
	return inc.ListNeeds()
}

// NextPage returns when someone is next to be told of the incident with no further
// webhook, and at which severity at most. The time is zero if nobody is.
func (inc *Incident) NextPage() (at time.Time, level routing.Severity) {
	for _, l := range inc.Lanes {
		switch page := l.Desk.Page(); {
		case page.Kind != 0:
			at, level = when.Earliest(at, page.At), max(level, page.Severity)
		case len(l.missed) > 0:
			at, level = when.Earliest(at, inc.settleAt), max(level, l.missed[0].level)
		case l.Hold.Running():
			at = when.Earliest(at, l.Hold.Until)
		case l.Open():
			at = when.Earliest(at, l.Acknowledged.Until)
			if l.State() == StateOpen {
				at = when.Earliest(at, l.outlastedAt())
			}
		}
	}
	return at, max(level, inc.Severity())
}

// Resume turns a copy from the store, which was current at some time, into a scratch
// copy. That goes by the members that are loaded, and has its timer due.
func (inc *Incident) Resume(asOf time.Time) {
	inc.KeepOnlyLoaded()
	inc.figures, inc.WakeAt = figures{}, when.Earliest(inc.WakeAt, asOf)
	for _, l := range inc.Lanes {
		if l.Open() {
			l.knownOpenAt = cmp.Or(l.Recovery.ClearSince, asOf)
		}
	}
}

// Sending reports whether a worker has one of the lanes.
func (inc *Incident) Sending(now time.Time) bool {
	return slices.ContainsFunc(inc.Lanes, func(l *Lane) bool { return now.Before(l.Desk.Lease.Until) })
}
