package simulation

import (
	"fmt"

	"github.com/alertgate/alertgate/internal/core/notification"
)

// callBot does what the bot's sender would. A post wakes someone, and so does an
// escalation, which is broadcast with a mention. An edit or another reply does not.
func (d *provider) callBot(n notification.Notification, sent *request) (posted *page) {
	pg, effect := d.latest(string(n.Receipt)), "nothing"
	switch {
	case n.Kind == notification.Acknowledge:
	case n.Kind == notification.Close || n.Kind == notification.Refresh:
		if pg != nil {
			effect = pg.edit(n)
		}
	case pg == nil || n.Kind == notification.Open:
		posted = d.newPage(fmt.Sprint("#", len(d.pages)), n)
		posted.announce(n, sent, true)
		effect = "POSTS " + posted.key
	case n.Kind == notification.Escalate:
		pg.announce(n, sent, true)
		effect = "BROADCASTS under " + pg.key
	default:
		pg.announce(n, sent, false)
		effect = "replies under " + pg.key
	}
	d.report(n, sent, effect)
	return posted
}

func (pg *page) edit(n notification.Notification) (effect string) {
	if n.Kind == notification.Close {
		pg.close(n)
		return "closes " + pg.key
	}
	if effect = "edits "; !pg.isOpen() {
		effect = "reopens " // it says "firing", whatever it said before
	}
	pg.open.set(true, pg.to.now)
	pg.openedAt = n.OpenedAt
	pg.read(n)
	return effect + pg.key
}

// postToFeed adds to a stream of posts. Its readers go by the last one about each key.
func (d *provider) postToFeed(n notification.Notification, sent *request) {
	pg, effect := d.latest(n.Key), "posts"
	switch {
	case n.Kind == notification.Acknowledge:
	case n.Kind == notification.Close:
		if pg.isOpen() {
			pg.close(n)
		}
	case pg.isOpen() && n.Kind == notification.Remind:
		pg.announce(n, sent, false)
	default:
		if !pg.isOpen() {
			pg = d.newPage(n.Key, n)
		}
		pg.announce(n, sent, true)
		effect = "POSTS"
	}
	d.report(n, sent, effect)
}
