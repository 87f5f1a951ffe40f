package lane

import (
	"cmp"
	"time"

	"github.com/alertgate/alertgate/internal/core/when"
)

// News is what has joined an open lane since its last announcement. Members are
// told apart by Demand.Sequence, since the clocks of two replicas may differ.
type News struct {
	// Any says that a member has joined or restarted.
	Any bool

	// The rest is for news_after. A member that joined after Told is untold.
	Told   uint64
	Untold int
	Since  time.Time // when the first of them joined
	Rounds int       // reminders of them so far; each doubles the wait
}

// CountUntold notes a member that no announcement has named.
func (l *Lane) CountUntold(now time.Time) {
	if l.News.Since.IsZero() && when.Due(l.Cooldown.Until, now) {
		l.News.Rounds = 0
	}
	l.News.Untold, l.News.Since = l.News.Untold+1, cmp.Or(l.News.Since, now)
}

// ForgetNews takes every member so far to have been named.
func (l *Lane) ForgetNews(sequence uint64) {
	l.News.Any = false
	if l.Policy.NewsAfter > 0 || l.News != (News{}) {
		l.News = News{Told: sequence, Rounds: l.News.Rounds}
	}
}

func (l *Lane) trackNews(d *Demand) {
	switch {
	case !l.Open():
		l.News = News{}
	case l.News.Untold > 0:
		l.News.Any = true
	case !l.News.Since.IsZero():
		l.ForgetNews(d.Sequence) // they have cleared
	case d.Restarted:
		l.News.Any = true
	}
}

// Restraint is what keeps reminders back, beside the cooldown.
type Restraint struct {
	// OnlyNews says that someone is on it already.
	OnlyNews bool
	// The destination takes a plain reminder from RoutineAt, and one that names new members from NewsAt.
	RoutineAt, NewsAt time.Time
}

// NewsAt is when the lane is reminded with no further webhook, or zero.
func (l *Lane) NewsAt(d *Demand, r Restraint) time.Time {
	switch counted := !l.News.Since.IsZero(); {
	case !l.Open() || d.Active == 0 || !l.News.Any || d.ByReceiver && !d.Heard && !counted:
		return time.Time{}
	case l.Policy.NewsAfter == 0 || !counted:
		return l.quietUntil(r)
	}
	return when.Latest(l.News.Since.Add(when.Doubled(l.Policy.NewsAfter, l.News.Rounds, l.Policy.Cooldown)), r.NewsAt)
}

func (l *Lane) quietUntil(r Restraint) time.Time {
	return when.Latest(l.Cooldown.Until, l.Cooldown.Since, r.RoutineAt)
}

// routineAt is when a webhook gets a lane reminded without news, or zero.
func (l *Lane) routineAt(d *Demand, r Restraint) time.Time {
	// Without news, a reminder waits for proof that the alert still fires. At
	// 90%, a repeat_interval equal to remind_every is never just too early.
	every := l.Policy.RemindEvery
	if !l.Open() || d.Active == 0 || !d.Heard || r.OnlyNews || every <= 0 {
		return time.Time{}
	}
	return when.Latest(l.Cooldown.Since.Add(every-every/10), l.quietUntil(r))
}

// RemindsAt is from when RemindIfDue reminds, or zero.
func (l *Lane) RemindsAt(d *Demand, r Restraint) time.Time {
	return when.Earliest(l.routineAt(d, r), l.NewsAt(d, r))
}

// RemindIfDue reminds the lane of its news, or that it still fires.
func (l *Lane) RemindIfDue(d *Demand, r Restraint) (decided Decision, due bool) {
	if !when.Due(l.RemindsAt(d, r), d.Now) {
		return decided, false
	}
	kind := Reminds
	if l.News.Untold > 0 {
		kind, l.News.Rounds = RemindsOfMembers, l.News.Rounds+1
	} else if l.News.Any {
		kind = RemindsOfRestart
	}
	return Decision{Kind: kind, Level: l.Severity, NewsSince: l.Remind(d)}, true
}

// Remind is Announce for a reminder, which is no reason to let a held escalation through.
func (l *Lane) Remind(d *Demand) (previous time.Time) {
	cooling := l.Cooldown.Level
	if previous = l.Announce(d); l.Hold.Running() {
		l.Cooldown.Level = cooling
	}
	return previous
}
