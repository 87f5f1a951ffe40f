package ledger

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
)

// Offer is an incident whose steps have queued a notification, just before its commit.
// A worker that takes its lease now saves the commit of a claim.
type Offer struct {
	// Incident and Env may be read only during the call that makes the offer.
	Incident *incident.Incident
	Env      *incident.Env
	Now      time.Time
	// Others counts the incidents in the same batch, any of which may queue something more urgent.
	Others int

	change *Change
	work   *work
}

// OnOffer has taker called with each Offer. It must be quick. Call OnOffer before the Ledger is in use.
func (l *Ledger) OnOffer(taker func(*Offer)) { l.takers = append(l.takers, taker) }

// Take adds a claim to the commit, and returns its job. ended is called once, after the watchers,
// even if Take panics. If it is given an error, the claim may have been stored all the same.
func (o *Offer) Take(claim incident.Claim, ended func(stored bool, err error)) *incident.Job {
	o.work.taken = append(o.work.taken, ended)
	outcome := incident.Step(o.Incident, claim, o.Env, o.Now)
	o.change.Steps = append(o.change.Steps, Step{claim, outcome})
	return outcome.Job
}

func (l *Ledger) offer(w *work, change *Change, env *incident.Env, now time.Time) {
	// After damage the last step must stay the one that tells of it.
	if len(l.takers) == 0 || w.damage != nil || !slices.ContainsFunc(change.Steps, func(s Step) bool { return len(s.Queued) > 0 }) {
		return
	}
	o := &Offer{Incident: change.Incident, Env: env, Now: now, Others: w.others, change: change, work: w}
	for _, taker := range l.takers {
		taker(o)
	}
}

// endOffer tells those who took the offer what became of its commit.
func (w *work) endOffer(stored bool, err error) {
	for _, ended := range w.taken {
		ended(stored, err)
	}
	w.taken = nil
}
