package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// refreshDelayPerMember lets many changes gather into one edit.
const refreshDelayPerMember = time.Millisecond

// Outbox is a lane's undelivered notifications, which go out one at a time, in order.
type Outbox struct {
	Items   []Item
	Trouble Trouble
	lease   lease // on the first item
}

// Item is a notification in an outbox. Its text is made when it is sent.
type Item struct {
	Kind     notification.Kind
	At       time.Time
	Severity routing.Severity
	Previous routing.Severity
	Ending   notification.Ending
	Note     string
	// ForOrder says that it repeats what was delivered a minute ago: see keyOrder.
	ForOrder bool

	// SpreadFrom is the lane's size at its last page, if it has spread.
	SpreadFrom int
	// HeldFor is how long a hold kept it back. It is stored only while mayFold.
	HeldFor time.Duration

	mayFold     bool      // it has yet to be counted towards a storm
	foldBy      time.Time // when it goes out anyway
	sequence    uint64
	key         keyForm
	since       time.Time // when the episode began
	newsSince   time.Time // members that joined later are shown as new
	untoldSince time.Time // when it, or an announcement that it replaced, began to wait
	// leftover marks the closing of something other than the lane's current
	// message or key, such as a duplicate. receipt names it.
	leftover bool
	receipt  notification.Receipt
	tried    bool // a worker has had it, so it may have arrived
	fellBack bool // a fallback has been told in its place
	unknown  wire.Unknown

	// The rest is not stored.
	saidOver bool // of a Job: its text said that the problem had already ended
}

// announces reports whether the item tells someone that the incident is open.
func (it *Item) announces() bool {
	return it.Kind == notification.Open || it.Kind == notification.Escalate || it.Kind == notification.Remind
}

// separate reports whether the item is about something other than the lane's own message.
func (it *Item) separate() bool { return it.Kind == notification.Notice || it.leftover }

// closes reports whether the item ends the lane's own message.
func (it *Item) closes() bool { return it.Kind == notification.Close && !it.leftover && !it.ForOrder }

// untold reports whether the item announces what nobody has been told.
func (it *Item) untold() bool { return it.announces() && !it.ForOrder && !it.fellBack }

// Leased reports whether a worker has, or had, the first item of the outbox.
func (o *Outbox) Leased() bool { return o.lease.owner != 0 }

// DueAt is when a worker may take the first item. The outbox must not be empty.
func (o *Outbox) DueAt() time.Time {
	if o.Leased() {
		return o.lease.until
	}
	return latest(latest(o.Items[0].At, o.Items[0].foldBy), o.Trouble.RetryAt)
}

// waiting returns the items that no worker holds, which may still be changed.
func (o *Outbox) waiting() []Item {
	if o.Leased() {
		return o.Items[1:]
	}
	return o.Items
}

// setWaiting replaces those items.
func (o *Outbox) setWaiting(items []Item) {
	o.Items = append(o.Items[:len(o.Items)-len(o.waiting())], items...)
	if len(o.Items) == 0 || !o.Items[0].tried {
		o.Trouble.Attempts, o.Trouble.refusals, o.Trouble.RetryAt = 0, 0, time.Time{}
	}
}

func (o *Outbox) pop() Item {
	item := o.Items[0]
	o.lease, o.Items = lease{}, o.Items[1:]
	o.Trouble.Attempts, o.Trouble.refusals, o.Trouble.RetryAt = 0, 0, time.Time{}
	return item
}

func (o *Outbox) oldestUntold() *Item {
	for i := range o.Items {
		if o.Items[i].untold() {
			return &o.Items[i]
		}
	}
	return nil
}

// worstClosedPage is the highest severity among the pages that wait with their closing behind them.
func (o *Outbox) worstClosedPage() (worst routing.Severity) {
	var page routing.Severity
	for _, item := range o.Items {
		if item.untold() && item.Kind != notification.Remind {
			page = max(page, item.Severity)
		} else if item.closes() {
			worst = page
		}
	}
	return worst
}

// hasPage reports whether an opening or an escalation waits.
func (o *Outbox) hasPage() bool { return hasPage(o.Items) }

func hasPage(items []Item) bool {
	return slices.ContainsFunc(items, func(it Item) bool { return it.Kind == notification.Open || it.Kind == notification.Escalate })
}

func (o *Outbox) hasOpening() bool {
	return slices.ContainsFunc(o.Items, func(it Item) bool { return it.Kind == notification.Open })
}

func hasKey(items []Item, key keyForm) bool {
	return slices.ContainsFunc(items, func(it Item) bool {
		return it.key == key && it.Kind != notification.Notice && it.Kind != notification.Acknowledge
	})
}

// enqueue queues an item about the lane as it stands.
func (s *step) enqueue(l *Lane, item Item) {
	item.Severity, item.key, item.mayFold = l.Severity, l.key, s.mayFold(l, &item)
	if !l.Hold.since.IsZero() && (item.Kind == notification.Open || item.Kind == notification.Escalate) {
		item.HeldFor = s.now.Sub(l.Hold.since)
	}
	if item = s.push(l, item); !item.mayFold && !s.omits(l, item) {
		s.out.Queued = append(s.out.Queued, Queued{l.Destination, item})
	}
}

// omits reports whether the item is a closing that its destination does not want.
func (s *step) omits(l *Lane, item Item) bool {
	return item.Kind == notification.Close && s.env.Destinations[l.Destination].OmitsClosings
}

// push adds an item to the outbox, and takes out what it makes pointless.
func (s *step) push(l *Lane, item Item) Item {
	s.sequence++
	item.sequence, item.since, item.At = s.sequence, s.Since, latest(item.At, s.now)

	item.fellBack = l.Fallback != ""
	if item.untold() {
		// The wait for a fallback counts from the oldest. Otherwise each flap would restart it.
		item.untoldSince = item.At
		if oldest := l.Outbox.oldestUntold(); oldest != nil {
			item.untoldSince = earliest(item.At, oldest.untoldSince)
		}
	}

	waiting := l.Outbox.waiting()
	if item.Kind != notification.Refresh && item.Kind != notification.Acknowledge && !item.separate() {
		waiting = l.withoutReplaced(waiting, &item)
	}
	switch {
	case item.Kind == notification.Open:
		waiting = collapse(waiting, item, !s.env.Destinations[l.Destination].Edits)
	case item.Kind == notification.Escalate:
		waiting = slices.DeleteFunc(waiting, func(old Item) bool {
			return old.Kind == notification.Escalate && !old.At.Before(l.OpenedAt) && old.Severity <= item.Severity
		})
	case item.Kind == notification.Remind && len(waiting) > 0 && waiting[len(waiting)-1].announces():
		l.Outbox.setWaiting(waiting) // the announcement that waits is worded when it is sent
		return item
	}
	l.Outbox.setWaiting(append(waiting, item))
	return item
}

// withoutReplaced drops the pending refreshes, reminders and ForOrder items under a
// newer item's key. The newer item takes over the news that they held.
func (l *Lane) withoutReplaced(waiting []Item, newer *Item) []Item {
	return slices.DeleteFunc(waiting, func(old Item) bool {
		if old.key != newer.key {
			return false
		}
		if old.Kind == notification.Refresh {
			l.marks |= markChanged // a reply in the thread edits nothing
		}
		if old.Kind == notification.Remind {
			newer.newsSince = earliest(newer.newsSince, old.newsSince)
		}
		return old.Kind == notification.Refresh || old.Kind == notification.Remind || old.ForOrder
	})
}

// collapse drops the undelivered open-close pairs that a new opening
// supersedes. A more severe one stays: nobody has heard of it yet.
func collapse(waiting []Item, opening Item, byKey bool) []Item {
	kept := make([]Item, 0, len(waiting)+1)
	start, worst := -1, routing.Severity(0)
	for _, item := range waiting {
		if item.Kind == notification.Open {
			start, worst = len(kept), 0
		}
		if kept = append(kept, item); item.separate() {
			continue
		}
		if worst = max(worst, item.Severity); item.Kind != notification.Close || start < 0 {
			continue
		}
		if worst <= opening.Severity {
			mayBeOpen := byKey && kept[start].tried && item.key != opening.key
			separate := slices.DeleteFunc(kept[start:], func(it Item) bool { return !it.separate() })
			if kept = kept[:start+len(separate)]; mayBeOpen {
				kept = append(kept, item)
			}
		}
		start = -1
	}
	return kept
}

func (s *step) refresh(l *Lane) {
	if !s.env.Destinations[l.Destination].Edits {
		return
	}
	// An opening or a refresh gets its text when sent, so it will be up to date.
	if waiting := l.Outbox.waiting(); len(waiting) > 0 {
		if last := &waiting[len(waiting)-1]; last.Kind == notification.Open || last.Kind == notification.Refresh {
			if last.Kind == notification.Refresh {
				last.Severity = l.Severity
			}
			return
		}
	}
	delay := time.Duration(l.wanted.members) * refreshDelayPerMember
	s.push(l, Item{Kind: notification.Refresh, Severity: l.Severity, key: l.key, At: s.now.Add(delay)})
}

// Urgency orders a destination's queue: the lowest goes first. The numbers are
// stored, in index scores and in quotas.
type Urgency uint8

// urgencyLive and urgencyOver each begin a range with one value per severity.
const (
	urgencyLive    = Urgency(0)
	urgencyRoutine = urgencyLive + Urgency(routing.Critical)
	urgencyOver    = urgencyRoutine + 1
	// Edits come last because they never run out, and would starve what follows.
	urgencyCosmetic = urgencyOver + Urgency(routing.Critical)
)

// at returns a severity's place in the range that u begins.
func (u Urgency) at(level routing.Severity) Urgency {
	return u + Urgency(routing.Critical-max(level, routing.Info))
}

// Urgency returns a lane's place among those waiting for its destination, from
// the header alone. An urgent item lends its urgency to those before it.
func (inc *Incident) Urgency(l *Lane) Urgency {
	urgency := urgencyCosmetic
	for i := range l.Outbox.Items {
		urgency = min(urgency, inc.itemUrgency(l, i))
	}
	return urgency
}

func (inc *Incident) itemUrgency(l *Lane, i int) Urgency {
	item := &l.Outbox.Items[i]
	switch {
	case item.announces():
		level := min(item.Severity, inc.liveAt(l))
		if level == 0 || slices.ContainsFunc(l.Outbox.Items[i:], func(later Item) bool { return later.closes() }) {
			return urgencyOver.at(item.Severity)
		}
		// A reminder stands for the opening if that was given up, or went elsewhere.
		if item.Kind != notification.Remind || !l.sent.announced {
			return urgencyLive.at(level)
		}
	case item.Kind == notification.Refresh || item.ForOrder:
		return urgencyCosmetic
	case item.closes() && slices.ContainsFunc(l.Outbox.Items[:i], func(earlier Item) bool { return earlier.Kind == notification.Open }):
		return urgencyOver.at(item.Severity) // nobody has been told of what it closes
	}
	return urgencyRoutine
}

// liveAt is the severity at which an open lane's problem goes on, or zero.
// Unlike Lane.Severity, it does not wait for resolve_after.
func (inc *Incident) liveAt(l *Lane) routing.Severity {
	// A journal may have been given a page with none of its members.
	unknown := inc.stored == 0
	switch {
	case !l.Open() || l.Recovery.lowSince.IsZero() || unknown:
		return l.Severity
	case !l.Recovery.ClearSince.IsZero():
		return 0
	}
	return min(l.Severity, inc.wantedAt(l))
}

// wantedAt is the severity asked of a lane that is wanted. One that stands in
// for another has no members of its own.
func (inc *Incident) wantedAt(l *Lane) routing.Severity {
	return cmp.Or(inc.wantedOf(l.Destination).level, inc.Severity())
}
