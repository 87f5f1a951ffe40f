package members

import (
	"time"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

// Alert is a received alert with its member and its route worked out.
type Alert struct {
	*receiver.Alert
	ExternalURL string
	Member      ID
	Level       routing.Severity
	Targets     []routing.Target
	// Drop is the rule that matches it, if one does.
	Drop *hygiene.DropRule
	// Cause is zero unless it is a declared cause.
	Cause CauseKey
	// Untracked says that its firing never reaches an incident, so a resolve for
	// an unknown member is not worth remembering.
	Untracked bool

	via routing.Via
	key alertKey
}

// NewAlert routes an alert.
func NewAlert(a *receiver.Alert, externalURL string, router Router) Alert {
	return NewAlertVia(routing.Via{}, a, externalURL, router)
}

// NewAlertVia routes an alert that came through a receiver.
func NewAlertVia(via routing.Via, a *receiver.Alert, externalURL string, router Router) Alert {
	level := router.Severity(a.Labels)
	return Alert{
		Alert:       a,
		ExternalURL: externalURL,
		Member:      IDOf(a.Labels, router.SeverityLabel()),
		Level:       level,
		Targets:     router.RouteVia(via, a.Labels, level),
		via:         via,
		key:         alertKey{severityValueOf(a.Labels, router.SeverityLabel()), replicaOf(a.Labels)},
	}
}

// maxClockLead is how far a sender's clock may run ahead of ours and still be taken as right.
const maxClockLead = time.Minute

// start is an alert's startsAt, with when it was last heard of. It is kept as it
// came even if it lies in the future, so that a repeat is recognised as one.
type start struct{ at, heardAt time.Time }

func (alert *memberAlert) start() start { return start{alert.startsAt, alert.heardAt} }

func (s *Set) start() start { return start{s.latestStart, s.HeardAt} }

func (st start) inFuture() bool { return st.at.Sub(st.heardAt) > maxClockLead }

// followedBy returns the start that counts once another has been heard of. That
// is the later one, except that a start in the future outranks nothing.
func (st start) followedBy(next time.Time) time.Time {
	if st.inFuture() && !next.IsZero() {
		return next
	}
	return when.Latest(st.at, next)
}

// restartedBy reports whether the next start is that of a new firing.
func (st start) restartedBy(next time.Time) bool {
	if st.inFuture() {
		return !next.Equal(st.at) && next.After(st.heardAt)
	}
	return next.After(st.at)
}

// outdates reports whether a resolve is of an earlier firing. Whatever its
// startsAt says, an alert had begun by the time that it was heard of.
func (st start) outdates(endsAt time.Time) bool {
	return !endsAt.IsZero() && endsAt.Before(st.at) && endsAt.Before(st.heardAt)
}

// endOf returns when a resolved alert ended. If it has yet to start by its own
// account, its times order nothing, and it ends now.
func (e *edit) endOf(a *receiver.Alert) time.Time {
	if (start{a.StartsAt, e.Now}).inFuture() && a.EndsAt.Before(a.StartsAt) {
		return e.Now
	}
	return wire.Rounded(a.EndsAt)
}
