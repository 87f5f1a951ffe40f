package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
)

// windows returns since when the job's message lists members that have cleared,
// and after when it calls one new. The second is zero if it calls none so.
func (inc *Incident) windows(job *Job) (clearedSince, newsSince time.Time) {
	if job.Kind == notification.Remind {
		newsSince = job.newsSince
	}
	// A member that has cleared is listed in one announcement, as Alertmanager does.
	clearedSince = job.since
	if job.announces() && job.Kind != notification.Open && inc.Storm == nil {
		clearedSince = latest(clearedSince, job.newsSince)
	}
	return clearedSince, newsSince
}

// cohortsFor returns the cohorts that a job's message tells of. It reports
// false if the sample cannot give that message's counts.
func (inc *Incident) cohortsFor(job *Job) (chosen []*cohort, ok bool) {
	if inc.sample == nil || inc.sample.givenUp {
		return nil, false
	}
	clearedSince, newsSince := inc.windows(job)
	var inEpisode []*cohort
	unaccounted := inc.Firing()
	for i := range inc.sample.cohorts {
		c, cut := &inc.sample.cohorts[i], clearedSince
		if c.firing {
			cut, unaccounted = newsSince, unaccounted-c.count
		} else if c.last.Before(cut) {
			continue
		}
		if divides([]time.Time{cut}, c.first, c.last) {
			return nil, false
		}
		if inEpisode = append(inEpisode, c); inc.route(c.route).target(job.Destination) != nil {
			chosen = append(chosen, c)
		}
	}
	overflowsHere := false
	for i := range inc.overflow {
		m := &inc.overflow[i]
		if m.counted.firing {
			unaccounted--
		}
		overflowsHere = overflowsHere || m.listedSince(clearedSince) && inc.route(m.counted.route).target(job.Destination) != nil
	}
	if len(chosen) == 0 && !overflowsHere {
		chosen = inEpisode
	}
	return chosen, unaccounted == 0
}

func (m *member) listedSince(clearedSince time.Time) bool {
	return m.counted.firing || !m.top().clearedAt.Before(clearedSince)
}

// NeedsFor names the members to load for a job's message. It needs the header alone.
func (inc *Incident) NeedsFor(job *Job, env *Env) Needs {
	return inc.needsToShow(job, env.Destinations[job.Destination].Shows)
}

func (inc *Incident) needsToShow(job *Job, shows int) Needs {
	cohorts, ok := inc.cohortsFor(job)
	if !ok || shows == 0 || slices.ContainsFunc(cohorts, func(c *cohort) bool { return len(c.named) == 0 }) {
		return inc.Whole()
	}
	var needs Needs
	for _, c := range cohorts {
		for _, n := range c.named[:min(len(c.named), shows)] {
			needs.Members = append(needs.Members, n.id)
		}
	}
	return needs
}

// Whole names every member.
func (inc *Incident) Whole() Needs { return Needs{All: true, Large: inc.Large()} }

// CanShow reports whether the loaded members are enough for a job's message. They
// may not be if the incident has changed since NeedsFor named them.
func (inc *Incident) CanShow(job *Job) bool {
	if len(inc.byID) >= inc.stored {
		return true
	}
	cohorts, ok := inc.cohortsFor(job)
	return ok && !slices.ContainsFunc(cohorts, func(c *cohort) bool {
		return !slices.ContainsFunc(inc.members, func(m *member) bool { return c.holds(m.standing) })
	})
}

// accountForRest has the alerts of n stand for the members that were not loaded.
// listed are the members that they show.
func (inc *Incident) accountForRest(n *notification.Notification, job *Job, listed []*member) {
	cohorts, ok := inc.cohortsFor(job)
	if !ok || len(inc.byID) >= inc.stored {
		return
	}
	shared := n.SharedLabels()
	for _, c := range cohorts {
		last, rest := -1, c.count
		for i, m := range listed {
			if c.holds(m.standing) {
				last, rest = i, rest-1
			}
		}
		if last < 0 || rest <= 0 {
			continue
		}
		if n.Alerts[last].StandsFor = rest; c.firing != n.Alerts[0].Firing() {
			continue // it is not among the Subjects
		}
		for name, value := range shared {
			if !slices.Contains(c.shared, hashLabel(name, value)) {
				n.Differing = append(n.Differing, name)
			}
		}
	}
	slices.Sort(n.Differing)
	n.Differing = slices.Compact(n.Differing)
}
