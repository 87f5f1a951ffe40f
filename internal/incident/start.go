package incident

import (
	"time"

	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/receiver"
)

// maxClockLead is how far a sender's clock may run ahead of ours and still be taken as right.
const maxClockLead = time.Minute

// start is an alert's startsAt, with when it was last heard of. It is kept as it
// came even if it lies in the future, so that a repeat is recognised as one.
type start struct{ at, heardAt time.Time }

func (sig *signal) start() start   { return start{sig.startsAt, sig.heardAt} }
func (inc *Incident) start() start { return start{inc.latestStart, inc.HeardAt} }

func (st start) inFuture() bool { return st.at.Sub(st.heardAt) > maxClockLead }

// followedBy returns the start that counts once another has been heard of. That
// is the later one, except that a start in the future outranks nothing.
func (st start) followedBy(next time.Time) time.Time {
	if st.inFuture() && !next.IsZero() {
		return next
	}
	return latest(st.at, next)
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

// mergeStarts returns the start that counts between two copies of a record.
func mergeStarts(a, b start) time.Time {
	if a.heardAt.After(b.heardAt) {
		a, b = b, a
	}
	return a.followedBy(b.at)
}

// endOf returns when a resolved alert ended. If it has yet to start by its own
// account, its times order nothing, and it ends now.
func (s *step) endOf(a *receiver.Alert) time.Time {
	if (start{a.StartsAt, s.now}).inFuture() && a.EndsAt.Before(a.StartsAt) {
		return s.now
	}
	return wire.Rounded(a.EndsAt)
}
