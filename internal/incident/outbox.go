package incident

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// refreshDelayPerMember lets the changes of a storm gather into one edit.
const refreshDelayPerMember = time.Millisecond

// Item is a notification in an outbox. Its text is made when it is sent.
type Item struct {
	Kind     Kind
	At       time.Time
	Severity routing.Severity
	Previous routing.Severity
	Ending   Ending
	Note     string
	// Echo says that it only repeats what was delivered a minute ago.
	Echo bool

	sequence  uint64
	key       keyForm
	since     time.Time
	newsSince time.Time
	owedSince time.Time // when the announcements that it may replace began to wait
	stray     bool      // it concerns another message than the lane's own...
	receipt   Receipt   // ...namely this one
	tried     bool      // it may have arrived
	fellBack  bool      // a fallback has been told in its place
	unknown   wire.Unknown

	// The rest is not stored.
	saidOver bool // of a Job: it was written out as over
}

// announces reports whether the item tells someone that the incident is open.
func (it *Item) announces() bool { return it.Kind == Open || it.Kind == Escalate || it.Kind == Remind }

// aside reports whether the item is about something other than the lane's own message.
func (it *Item) aside() bool { return it.Kind == Notice || it.stray }

// closes reports whether the item ends the lane's own message.
func (it *Item) closes() bool { return it.Kind == Close && !it.stray && !it.Echo }

// owed reports whether the item announces what nobody has been told.
func (it *Item) owed() bool { return it.announces() && !it.Echo && !it.fellBack }

// DueAt is when a worker may take the first item. The outbox must not be empty.
func (l *Lane) DueAt() time.Time {
	if l.Leased() {
		return l.lease.until
	}
	return latest(l.Outbox[0].At, l.Trouble.RetryAt)
}

// waiting returns the items that no worker holds, which may still be changed.
func (l *Lane) waiting() []Item {
	if l.Leased() {
		return l.Outbox[1:]
	}
	return l.Outbox
}

// setWaiting replaces those items.
func (l *Lane) setWaiting(items []Item) {
	l.Outbox = append(l.Outbox[:len(l.Outbox)-len(l.waiting())], items...)
	if len(l.Outbox) == 0 || !l.Outbox[0].tried {
		l.Trouble.Attempts, l.Trouble.refusals, l.Trouble.RetryAt = 0, 0, time.Time{}
	}
}

// enqueue queues an item about the lane as it stands.
func (s *step) enqueue(l *Lane, item Item) {
	item.Severity, item.key = l.Severity, l.key
	item = s.push(l, item)
	queued := Queued{Destination: l.Destination, Item: item}
	if !l.heldSince.IsZero() && (item.Kind == Open || item.Kind == Escalate) {
		queued.HeldFor = s.now.Sub(l.heldSince)
	}
	s.out.Queued = append(s.out.Queued, queued)
}

// push adds an item to the outbox, and takes out what it makes pointless.
func (s *step) push(l *Lane, item Item) Item {
	s.sequence++
	item.sequence, item.since, item.At = s.sequence, s.Since, latest(item.At, s.now)

	item.fellBack = l.Fallback != ""
	if item.owed() {
		// Or an alert that flaps would put its fallback off for good.
		item.owedSince = item.At
		if oldest := l.oldestOwed(); oldest != nil {
			item.owedSince = earliest(item.At, oldest.owedSince)
		}
	}

	waiting := l.waiting()
	if item.Kind != Refresh && !item.aside() {
		waiting = l.withoutReplaced(waiting, &item)
	}
	switch {
	case item.Kind == Open:
		waiting = collapse(waiting, item, !s.env.Destinations[l.Destination].Edits)
	case item.Kind == Escalate:
		waiting = slices.DeleteFunc(waiting, func(old Item) bool {
			return old.Kind == Escalate && !old.At.Before(l.OpenedAt) && old.Severity <= item.Severity
		})
	case item.Kind == Remind && len(waiting) > 0 && waiting[len(waiting)-1].announces():
		l.setWaiting(waiting) // the announcement that waits says it all
		return item
	}
	l.setWaiting(append(waiting, item))
	return item
}

// withoutReplaced drops the pending refreshes, reminders and echoes of a newer
// item's key, but not what they had to say.
func (l *Lane) withoutReplaced(waiting []Item, newer *Item) []Item {
	return slices.DeleteFunc(waiting, func(old Item) bool {
		if old.key != newer.key {
			return false
		}
		if old.Kind == Refresh {
			l.marks |= markChanged // a reply in the thread edits nothing
		}
		if old.Kind == Remind {
			newer.newsSince = earliest(newer.newsSince, old.newsSince)
		}
		return old.Kind == Refresh || old.Kind == Remind || old.Echo
	})
}

func (l *Lane) oldestOwed() *Item {
	for i := range l.Outbox {
		if l.Outbox[i].owed() {
			return &l.Outbox[i]
		}
	}
	return nil
}

// collapse drops the undelivered open-close pairs that a new opening
// supersedes. A more severe one stays: nobody has heard of it yet.
func collapse(waiting []Item, opening Item, byKey bool) []Item {
	kept := make([]Item, 0, len(waiting)+1)
	start, worst := -1, routing.Severity(0)
	for _, item := range waiting {
		if item.Kind == Open {
			start, worst = len(kept), 0
		}
		if kept = append(kept, item); item.aside() {
			continue
		}
		if worst = max(worst, item.Severity); item.Kind != Close || start < 0 {
			continue
		}
		if worst <= opening.Severity {
			mayBeOpen := byKey && kept[start].tried && item.key != opening.key
			asides := slices.DeleteFunc(kept[start:], func(it Item) bool { return !it.aside() })
			if kept = kept[:start+len(asides)]; mayBeOpen {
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
	// These two are written when they are sent, so they will be up to date.
	if waiting := l.waiting(); len(waiting) > 0 {
		if last := &waiting[len(waiting)-1]; last.Kind == Open || last.Kind == Refresh {
			if last.Kind == Refresh {
				last.Severity = l.Severity
			}
			return
		}
	}
	delay := time.Duration(l.wanted.members) * refreshDelayPerMember
	s.push(l, Item{Kind: Refresh, Severity: l.Severity, key: l.key, At: s.now.Add(delay)})
}
