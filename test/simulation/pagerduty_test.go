package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// maxLag is how long a lagging PagerDuty takes to apply an event.
const maxLag = 12 * time.Second

// enqueue accepts an event. While PagerDuty lags, events overtake each other.
func (d *provider) enqueue(n notification.Notification, sent *request) {
	d.events++
	number := d.events
	apply := func() {
		if number < d.applied[n.Key] {
			sent.remark += ", overtaken"
			d.note(mishap{reordered, d.owners[n.Fingerprint], d, period{d.now, d.now + reorderWindow}})
		}
		d.applied[n.Key] = max(d.applied[n.Key], number)
		d.report(n, sent, d.apply(n, sent))
	}
	if d.lagging.has(d.now) {
		d.after(d.between(0, maxLag), apply)
	} else {
		apply()
	}
}

// apply wakes someone only for a trigger on a key that is not open.
func (d *provider) apply(n notification.Notification, sent *request) (effect string) {
	pg := d.latest(n.Key)
	switch triggers := n.Kind != notification.Close && n.Kind != notification.Acknowledge; {
	case triggers && pg.isOpen():
		pg.announce(n, sent, false)
		return "open already, wakes nobody"
	case triggers:
		d.newPage(n.Key, n).announce(n, sent, true)
		return "WAKES"
	case !pg.isOpen():
		return "dropped"
	case n.Kind == notification.Close:
		pg.close(n)
		return "resolved"
	}
	if !pg.acknowledged.going() {
		pg.acknowledged.set(true, d.now)
		pg.changedAt, pg.changedBy, pg.silenced = d.now, "", cmp.Or(pg.silenced, sent)
	}
	return "acknowledged"
}

// actAtPager has a person acknowledge an incident, or take that back, which makes it ring again.
func (pg *page) actAtPager(acknowledge bool) {
	d := pg.to
	if acknowledge == pg.acknowledged.going() {
		return
	}
	d.tell(line{problem: pg.problem}, "someone at %s sets %s%s to acknowledged: %t", d.name, pg.problem, pg.key[len(pg.fingerprint):], acknowledge)
	pg.acknowledged.set(acknowledge, d.now)
	pg.unpolled.set(acknowledge, d.now)
	pg.changedAt, pg.changedBy = d.now, "someone"
}

// notePolled says that alertgate has taken the acknowledgement which was given here at some time.
func (d *provider) notePolled(fp fingerprint.Fingerprint, given moment) {
	for _, pg := range d.pages {
		if pg.fingerprint == fp && pg.changedAt.Truncate(time.Second) == given {
			pg.unpolled.set(false, d.now)
		}
	}
}

// lookUp is the REST API. Its times are whole seconds.
func (d *provider) lookUp(key string) (remote notification.Remote, answered bool) {
	remote.Via = notification.ViaPagerDuty
	if pg := d.latest(key); pg != nil {
		remote.ID, remote.By = fmt.Sprint(d.name, slices.Index(d.pages, pg)), pg.changedBy
		remote.ChangedAt = epoch.Add(pg.changedAt.Truncate(time.Second))
		switch {
		case !pg.isOpen():
			remote.Status = notification.RemoteResolved
		case pg.acknowledged.going():
			remote.Status = notification.RemoteAcknowledged
		default:
			remote.Status = notification.RemoteTriggered
		}
	}
	return remote, !d.down.has(d.now)
}
