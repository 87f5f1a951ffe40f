package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/notification"
)

// Fields returns the values that the fingerprint was made of.
func (inc *Incident) Fields() []fingerprint.Value { return inc.dictionary().fields }

// FirstAlert returns the text of the alert that the incident began with.
func (inc *Incident) FirstAlert() (labels, annotations model.LabelSet) {
	first := inc.dictionary().first
	return setOf(first.labels), setOf(first.annotations)
}

// Overflow reports whether more alerts fire than are tracked one by one.
func (inc *Incident) Overflow() bool {
	return slices.ContainsFunc(inc.overflow, func(m member) bool { return m.counted.firing })
}

// Muted reports whether alerts fire, and none of them can notify. It needs the header alone.
func (inc *Incident) Muted() bool {
	return inc.Storm == nil && len(inc.counts) > 0 && !slices.ContainsFunc(inc.counts, func(c memberCount) bool { return !c.inactive })
}

// Members returns the loaded members, in the order of Notification.Alerts.
func (inc *Incident) Members(env *Env) []notification.Alert {
	alerts, _ := inc.views(env, time.Time{}, func(*member) bool { return true })
	return alerts
}

// Notification builds the message for a job, and sets job.saidOver. It
// needs every member, or enough for CanShow.
func (inc *Incident) Notification(job *Job, env *Env) notification.Notification {
	inc.borrowDescription(job.description)
	n := notification.Notification{
		ID:          fmt.Sprintf("%s-%s-%d-%d", inc.Fingerprint, job.Destination, job.At.UnixMilli(), job.sequence),
		Kind:        job.Kind,
		Destination: job.Destination,
		At:          job.At,
		Fingerprint: inc.Fingerprint,
		Fields:      inc.Fields(),
		Key:         job.key.of(inc.Fingerprint),
		Receipt:     job.receipt,
		Severity:    job.Severity,
		Previous:    job.Previous,
		Ending:      job.Ending,
		Since:       job.since,
		Note:        job.Note,
		Overflow:    inc.Overflow(),
		Plain:       job.plain,
	}
	n.SpreadFrom, n.Via = job.SpreadFrom, inc.via(job.Destination)
	if l := inc.Lane(job.Destination); l != nil && job.Kind != notification.Close {
		n.OpenedAt, n.Acknowledged = l.OpenedAt, inc.Acknowledged.Acknowledgement
		n.ResolvedAtPager = inc.resolution()
		if n.MissingHeartbeat = string(l.Recovery.WaitsFor); l.Flapping() {
			n.FlapWait = l.CloseAfter()
		}
	}
	if inc.Storm != nil {
		n.StormSize = max(inc.Storm.Size, 1)
	}
	n.FirstSeenKind, _, _ = SplitSightingKey(inc.Fingerprint)
	if job.Kind == notification.Notice {
		n.Key = fmt.Sprintf("%s:notice:%d", inc.Fingerprint, job.At.UnixMilli())
	}
	clearedSince, newsSince := inc.windows(job)
	var listed []*member
	n.Alerts, listed = inc.views(env, newsSince, func(m *member) bool {
		return m.listedSince(clearedSince) && inc.route(m.counted.route).target(job.Destination) != nil
	})
	if len(n.Alerts) == 0 { // a fallback, or a lane that its members have left
		n.Alerts, listed = inc.views(env, newsSince, func(m *member) bool { return m.listedSince(clearedSince) })
	}
	inc.accountForRest(&n, job, listed)
	if len(n.Alerts) == 0 {
		labels, annotations := inc.FirstAlert()
		n.Alerts = []notification.Alert{{Labels: labels, Annotations: annotations, Severity: job.Severity, StartsAt: job.since}}
		if job.Kind == notification.Close {
			n.Alerts[0].EndsAt = job.At
		}
	}
	n.Over = inc.over(job, &n, env)
	job.saidOver = n.Over != 0
	return n
}

func (inc *Incident) views(env *Env, newsSince time.Time, include func(*member) bool) ([]notification.Alert, []*member) {
	type described struct {
		*member
		text detail
	}
	var chosen []*described
	for m := range inc.loaded {
		if m.top().everFired() && include(m) {
			chosen = append(chosen, &described{m, inc.detail(m)})
		}
	}
	slices.SortFunc(chosen, func(a, b *described) int {
		if order := a.asLead().compare(b.asLead()); order != 0 {
			return order
		}
		return compareLabels(a.text, b.text)
	})

	views, members := make([]notification.Alert, len(chosen)), make([]*member, len(chosen))
	for i, m := range chosen {
		members[i] = m.member
		d, top := m.text, m.top()
		views[i] = notification.Alert{
			Labels:       d.labelsAs(top, env.Router.SeverityLabel()),
			Annotations:  setOf(d.annotations),
			Severity:     top.level,
			StartsAt:     cmp.Or(top.startsAt, m.newsAt, inc.Since),
			HeardAt:      top.heardAt,
			GeneratorURL: d.generatorURL,
			ExternalURL:  d.externalURL,
			SilenceURL:   d.silenceURL,
			Muted:        top.firing() && top.muted,
			New:          !newsSince.IsZero() && m.newsAt.After(newsSince),
		}
		if views[i].Muted {
			views[i].Silence = top.silence
		}
		if f := m.folded; f.fingerprint != "" {
			views[i].Folded = notification.Folded{
				Fingerprint: f.fingerprint, Rule: f.rule, Scope: f.scope, Recovering: top.firing() && f.state == foldRecovering, Left: f.state.departed(),
			}
		}
		if !top.firing() {
			views[i].EndsAt = cmp.Or(top.endsAt, top.clearedAt)
		}
	}
	return views, members
}

// over returns how the problem that a job announces has ended, or zero if it
// goes on. A journal cannot tell, since other members may fire in the store.
func (inc *Incident) over(job *Job, n *notification.Notification, env *Env) notification.Ending {
	l := inc.Lane(job.Destination)
	fires := func(a notification.Alert) bool { return a.Firing() && a.Severity >= job.Severity }
	if l == nil || !job.announces() || env.OnJournal || n.Overflow || slices.ContainsFunc(n.Alerts, fires) {
		return 0
	}
	for i := range l.Outbox.Items {
		if item := &l.Outbox.Items[i]; item.closes() {
			return item.Ending
		}
	}
	if l.State() == StateRecovering {
		return l.Recovery.ending
	}
	return 0
}

// conclude sets reassertAt after a late announcement that said "already over". If
// the alert then fires again before the lane closes, a reminder goes out at once.
func (e Delivered) conclude(s *step) {
	if !e.Job.saidOver {
		return
	}
	for i := range s.Lanes {
		l := &s.Lanes[i]
		justRecorded := l.sent.recorded[0] == e.Job.Owner && l.sent.announcedAt.Equal(s.now)
		if justRecorded && l.Open() && !l.Outbox.hasPage() {
			l.reminder.reassertAt = s.now
		}
	}
}
