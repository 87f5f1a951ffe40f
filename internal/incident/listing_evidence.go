package incident

import (
	"math"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/wire"
)

const (
	// refreshesPerStaleAfter is how often a steadily listed signal is written.
	refreshesPerStaleAfter = 4

	// watchedWording matches no annotations, so the signal's next webhook is
	// written however soon it comes.
	watchedWording = math.MaxUint32
)

// evidence is what all the listings say of one signal.
type evidence struct {
	presence Presence
	listedAt time.Time // the latest snapshot that shows that presence
	listedBy Source    // the cluster of that snapshot

	// claimed says that the cluster which the signal records is still polled, and
	// disowned that it no longer has the alert.
	claimed, disowned bool
	// Every cluster concerned has answered since answeredAt, and has lacked the
	// signal since absentAt. Each is zero if one has not.
	answeredAt, absentAt time.Time
}

// weigh heeds only clusters that have listed this very alert. Nothing in a
// webhook says where it came from: the tenants of one Mimir share an externalURL.
func weigh(listings []Listing, id AlertID, listedBy Source) evidence {
	var e evidence
	var answered, absent []time.Time
	for i := range listings {
		l := &listings[i]
		var absentAt time.Time
		if !l.holds(id) {
			if l.Source != listedBy {
				continue
			}
			absentAt = wire.Rounded(l.CompleteSince)
		}
		answered, absent = append(answered, wire.Rounded(l.Began)), append(absent, absentAt)
		if l.Source == listedBy {
			e.claimed, e.disowned = true, !absentAt.IsZero()
		}
		if presence := l.Alerts[id]; presence > e.presence || presence == e.presence && l.Began.After(e.listedAt) {
			e.presence, e.listedAt, e.listedBy = presence, wire.Rounded(l.Began), l.Source
		}
	}
	if len(answered) > 0 {
		e.answeredAt, e.absentAt = slices.MinFunc(answered, time.Time.Compare), slices.MinFunc(absent, time.Time.Compare)
	}
	return e
}

// reviewed returns a member's signals as the listings leave them.
func (inc *Incident) reviewed(m *member, listings []Listing, env *Env, now time.Time) []signal {
	signals := slices.Clone(m.signals)
	// Around an outage, later webhooks may be waiting in a journal.
	if env.Provisional || env.InOutage || !m.standing.firing {
		return signals
	}
	var resolvedAt time.Time
	for _, sig := range signals {
		resolvedAt = latest(resolvedAt, sig.clearedAt)
	}
	for i := range signals {
		if sig := &signals[i]; sig.firing() {
			e := weigh(listings, AlertID{m.id, sig.spelling}, sig.listedBy)
			if e.presence != Unlisted || e.claimed && !inc.detail(m).keyedOtherwise(m.id, env.Router.SeverityLabel()) {
				sig.follow(e, inc.route(sig.route), latest(resolvedAt, env.OutageEnd), now)
			}
		}
	}
	return signals
}

// follow heeds only snapshots that began after since, and after the signal's last webhook.
func (sig *signal) follow(e evidence, r route, since, now time.Time) {
	recorded := latest(since, sig.heardAt)
	heard := recorded
	if sig.plainlyFiring() && sig.wording != watchedWording {
		heard = latest(heard, sig.heardAt.Add(r.slack())) // a repeat up to then left no trace
	}
	contradicted := e.presence <= Muted && e.answeredAt.After(recorded)
	// A signal has room for one cluster, and keeps it while that may have the alert.
	if e.presence != Unlisted && (!e.claimed || e.disowned) {
		sig.listedBy = e.listedBy
	}

	switch {
	case e.absentAt.After(heard):
		// If it fires again, that may be from a sender that is not polled.
		sig.clearedAt, sig.listedBy = now, 0
	case e.presence == Muted && !sig.muted && e.answeredAt.After(heard):
		sig.muted, sig.heardAt = true, e.listedAt
	case e.presence == Unmuted && !sig.plainlyFiring() && e.listedAt.After(heard):
		sig.muted, sig.uncovered, sig.heardAt = false, false, e.listedAt
	case e.presence != Unlisted && e.listedAt.Sub(sig.heardAt) >= r.staleAfter()/refreshesPerStaleAfter:
		sig.heardAt = e.listedAt
	case contradicted && now.Before(heard):
		// Make repeats leave a trace, so that the next snapshot can be believed.
		sig.wording, sig.heardAt = watchedWording, latest(now, sig.heardAt)
	}
}

// keyedOtherwise reports whether a member joined under another severity label,
// so that its alert would be listed under another id.
func (d detail) keyedOtherwise(id MemberID, severityLabel model.LabelName) bool {
	labels := setOf(d.labels)
	return MemberOf(labels, severityLabel) != id && (MemberOf(labels, "") == id ||
		slices.ContainsFunc(d.labels, func(p pair) bool { return MemberOf(labels, model.LabelName(p.name)) == id }))
}
