package incident

import (
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
)

// Effect is whom a delivery reached. It is stored. It is zero where that is not known, as for a webhook.
type Effect uint8

const (
	// Paged means that it opened an incident at a pager.
	Paged Effect = iota + 1
	// Posted means that it is a message which a channel is shown.
	Posted
	// Silent means that it woke nobody.
	Silent
	// SilentIfOpen is a trigger on a key that is taken to be open. If it was not, someone was paged.
	SilentIfOpen
	// Raised is a higher severity on a key that is open.
	Raised
)

var effects = map[Effect]struct{ word, sentence string }{
	Paged:        {"paged", " That pages whoever is on call."},
	Posted:       {"posted", " That is a new message in the channel."},
	Silent:       {"silent", " That wakes nobody."},
	SilentIfOpen: {"silent_if_open", " That wakes nobody if the incident there is still open."},
	Raised:       {"raised", " That updates the open incident, and wakes nobody unless the pager raises its urgency."},
}

// String is empty if the effect is not known.
func (e Effect) String() string { return effects[e].word }

// effectOf is for a request that the desk knows to have been delivered.
func (l *laneStep) effectOf(r *ticket.Request) Effect {
	counts := CountsAs(r, l.traits.Traits)
	takenOver := r.Key.Inherited() && l.Desk.Find(ticket.ID{Key: r.Key}).Closed == 0
	switch {
	case l.traits.Medium == 0:
		return 0
	case counts == Post:
		return Posted
	case counts == Page && r.Kind == notification.Escalate:
		return Raised
	case counts == Page && !takenOver:
		return Paged
	case l.traits.Medium == notification.Pager && r.Announces():
		return SilentIfOpen
	}
	return Silent
}

// logDelivery tells a closing that ends the incident from one that does not.
func (l *laneStep) logDelivery(r *ticket.Request) {
	closes := r.Kind == notification.Close
	if r.Kind == notification.Refresh || closes && l.traits.OmitsClosings {
		return
	}
	e := TimelineEntry{cause: causeDelivered, Severity: r.Severity, Detail: r.Kind.String(), Effect: l.effectOf(r)}
	switch {
	case closes && l.Open():
		e.cause = causeClosedEarlierPage
	case closes && l.s.Fires():
		e.cause = causeClosedWhileFiring
	case r.Echo:
		e.cause = causeEchoed
	}
	l.s.countPage(e.Effect)
	l.log(e)
}
