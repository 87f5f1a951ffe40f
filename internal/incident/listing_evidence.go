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

	// claimed says that some cluster is known to be where the signal came from.
	claimed bool
	// Every cluster concerned has answered since answeredAt, and has lacked the
	// signal since absentAt. Each is zero if one has not.
	answeredAt, absentAt time.Time
}

func weigh(listings []Listing, id AlertID, sender string, listedBy Source) evidence {
	var e evidence
	var answered, absent []time.Time
	for i := range listings {
		l := &listings[i]
		presence, knowsSender := l.Alerts[id], slices.Contains(l.Senders, sender)
		// Sharing the lack of an externalURL gives a cluster a veto, and no more.
		claims := l.Source == listedBy || knowsSender && sender != ""
		listed := presence != Unlisted || l.Earlier[id] != Unlisted
		if !claims && !knowsSender && !listed {
			continue
		}
		e.claimed, answered, absent = e.claimed || claims, append(answered, wire.Rounded(l.Began)), append(absent, wire.Rounded(l.CompleteSince))
		if listed {
			absent = append(absent, time.Time{})
		}
		if presence > e.presence || presence == e.presence && l.Began.After(e.listedAt) {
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
	text := inc.detail(m)
	var resolvedAt time.Time
	for _, sig := range signals {
		resolvedAt = latest(resolvedAt, sig.clearedAt)
	}
	for i := range signals {
		if sig := &signals[i]; sig.firing() {
			e := weigh(listings, AlertID{m.id, sig.spelling}, text.externalURL, sig.listedBy)
			if e.presence != Unlisted || e.claimed && !text.keyedOtherwise(m.id, env.Router.SeverityLabel()) {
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
	if e.presence != Unlisted && !e.claimed {
		sig.listedBy = e.listedBy
	}

	switch {
	case e.absentAt.After(heard):
		sig.clearedAt = now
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
