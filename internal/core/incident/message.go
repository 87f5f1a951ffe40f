package incident

import (
	"fmt"
	"slices"

	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
)

// Notification builds the message for a job, and notes in the job what it says. It
// needs every member, or enough for CanShow.
func (inc *Incident) Notification(job *Job, env *Env) notification.Notification {
	inc.BorrowDescription(job.description)
	n := notification.Notification{
		ID:          fmt.Sprintf("%s-%s-%s-%d%s-%d", inc.Fingerprint, job.Destination, job.Kind, job.Key.Level, job.Key.Group, job.Stamp),
		Kind:        job.Kind,
		Destination: job.Destination,
		At:          job.At,
		Fingerprint: inc.Fingerprint,
		Fields:      inc.Fields(),
		Key:         job.Key.Of(inc.Fingerprint),
		Severity:    job.Severity,
		Previous:    job.Previous,
		Ending:      job.Ending,
		Since:       job.Since,
		Note:        job.Note,
		Overflow:    inc.Overflow(),
		Plain:       job.Plain,
	}
	if job.Kind != notification.Open {
		n.Receipt = job.Ticket.Receipt.Value
	}
	n.SpreadFrom, n.Via = job.SpreadFrom, inc.Via(job.Destination)
	if l := inc.Lane(job.Destination); l != nil && job.Kind != notification.Close {
		n.OpenedAt, n.Acknowledged = l.OpenedAt, inc.Answer(l)
		n.ResolvedAtPager = inc.resolution()
		if n.MissingHeartbeat = string(l.WaitsFor); l.Flapping() {
			n.FlapWait = l.CloseAfter()
		}
	}
	if inc.Storm != nil {
		n.StormSize, n.Cause = max(inc.Storm.Size, 1), inc.Storm.Cause.Cause
	}
	if (job.IsPage() || job.Kind == notification.Refresh) && (inc.Storm != nil || !inc.Width.At.Before(inc.Since)) {
		n.Width = inc.Width.String()
	}
	n.History = inc.historyFor(job, env.Destinations[job.Destination].Traits)
	n.FirstSeenKind, _, _ = SplitSightingKey(inc.Fingerprint)
	if job.Kind == notification.Notice {
		n.Key = fmt.Sprintf("%s:notice:%d", inc.Fingerprint, job.At.UnixMilli())
	}
	inc.List(&n, inc.scopeOf(job), env.Router.SeverityLabel())
	inc.leaveOutHearsay(&n, job)
	if inc.Storm != nil {
		n.UnreadRules = inc.Storm.rulesBeside(n.Alerts)
	}
	if len(n.Alerts) == 0 {
		labels, annotations := inc.FirstAlert()
		n.Alerts = []notification.Alert{{Labels: labels, Annotations: annotations, Severity: job.Severity, StartsAt: job.Since}}
		if job.Kind == notification.Close {
			n.Alerts[0].EndsAt = job.At
		}
	}
	n.Over = inc.over(job, &n, env)
	job.saidOver, job.shown = n.Over != 0, n.Alerts
	return n
}

// leaveOutHearsay keeps a message that a scratch copy posts afresh to the alerts that it has heard itself.
// The others were announced before the outage, and may have cleared since.
func (inc *Incident) leaveOutHearsay(n *notification.Notification, job *Job) {
	l := inc.Lane(job.Destination)
	if l == nil || l.Desk.CutOffAt == 0 || job.Kind != notification.Open || inc.Storm != nil || l.announcedAt().IsZero() {
		return
	}
	hearsay := func(a notification.Alert) bool {
		return a.HeardAt.Before(l.Desk.CutOffAt.Time()) && a.StartsAt.Before(l.announcedAt())
	}
	if slices.ContainsFunc(n.Alerts, func(a notification.Alert) bool { return !hearsay(a) && a.Firing() && a.Severity >= job.Severity }) {
		n.Alerts = slices.DeleteFunc(n.Alerts, hearsay)
	}
}

// over returns how the problem that a job announces has ended, or zero if it
// goes on. A scratch copy cannot tell, since other members may fire in the store.
func (inc *Incident) over(job *Job, n *notification.Notification, env *Env) notification.Ending {
	l := inc.Lane(job.Destination)
	fires := func(a notification.Alert) bool { return a.Firing() && a.Severity >= job.Severity }
	if l == nil || !job.Announces() || env.CutOff || n.Overflow || slices.ContainsFunc(n.Alerts, fires) {
		return 0
	}
	if l.Desk.Over(&job.Request) {
		return l.Desk.Ended.Ending
	}
	if l.State() == StateRecovering {
		return l.Recovery.Ending
	}
	return 0
}

// Wording returns the message for a notification that a step has queued, as it would read now.
func (inc *Incident) Wording(q Queued, env *Env) notification.Notification {
	return inc.Notification(jobFor(q.Destination, q.Request), env)
}

// scopeOf says which members a job's message tells of.
func (inc *Incident) scopeOf(job *Job) members.Scope {
	scope := members.Scope{Destination: job.Destination, Since: inc.Since, ClearedSince: job.Since}
	if job.Kind == notification.Remind {
		scope.NewsSince = job.NewsSince
	}
	// A member that has cleared is listed in one announcement, as Alertmanager does.
	if job.Announces() && job.Kind != notification.Open && inc.Storm == nil {
		scope.ClearedSince = when.Latest(job.Since, job.NewsSince)
	}
	return scope
}

// NeedsFor names the members to load for a job's message. It needs the header alone.
func (inc *Incident) NeedsFor(job *Job, env *Env) Needs {
	return inc.needsToShow(job, env.Destinations[job.Destination].Shows)
}

func (inc *Incident) needsToShow(job *Job, shows int) Needs {
	if ids, ok := inc.ToShow(inc.scopeOf(job), shows); ok {
		return Needs{Members: ids}
	}
	return inc.Whole()
}

// CanShow reports whether the loaded members are enough for a job's message.
func (inc *Incident) CanShow(job *Job) bool { return inc.Covers(inc.scopeOf(job)) }

// Members returns the loaded members, in the order of Notification.Alerts.
func (inc *Incident) Members(env *Env) []notification.Alert {
	return inc.ListLoaded(inc.Since, env.Router.SeverityLabel())
}

// wholeEpisode stands for a message about the latest episode, to no destination in particular.
func (inc *Incident) wholeEpisode() *Job { return jobFor("", ticket.Request{Since: inc.Since}) }

// ListNeeds names the members that a list loads for Current: as for a message,
// all of them, or some of a large incident's sample.
func (inc *Incident) ListNeeds() Needs {
	lead, fired := inc.Lead()
	switch {
	case inc.Storm != nil:
		return Needs{}
	case inc.Stored() == 1 && fired:
		return Needs{Members: []members.ID{lead}}
	}
	needs := inc.needsToShow(inc.wholeEpisode(), notification.Listed)
	if !needs.All && !slices.Contains(needs.Members, lead) {
		needs.Members = append(needs.Members, lead)
	}
	return needs
}

// Current is the latest episode as a notification would tell of it now, going by
// the loaded members. If others fire and none of those does, it has no alerts.
func (inc *Incident) Current(env *Env) notification.Notification {
	n := notification.Notification{Fingerprint: inc.Fingerprint, Fields: inc.Fields(), Severity: inc.Severity(), Overflow: inc.Overflow()}
	if inc.Storm != nil {
		n.StormSize, n.Cause = max(inc.Storm.Size, 1), inc.Storm.Cause.Cause
	}
	anyLoaded := inc.ListCurrent(&n, inc.scopeOf(inc.wholeEpisode()), env.Router.SeverityLabel())
	if len(n.Alerts) == 0 && (!inc.Fires() || !anyLoaded) {
		labels, annotations := inc.FirstAlert()
		n.Alerts = []notification.Alert{{Labels: labels, Annotations: annotations}}
	}
	return n
}
