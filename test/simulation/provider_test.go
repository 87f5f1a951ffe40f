package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// provider is one destination, as the people there see it.
type provider struct {
	*world
	name     string
	fallback *provider
	pages    []*page

	// When it refuses all requests, refuses most, takes them and loses the response, and is slow to apply them.
	down, flaky, mute, lagging periods
	events                     int            // that PagerDuty has accepted
	applied                    map[string]int // the latest of those to take effect, by key
}

// page is a PagerDuty incident, a bot's message, or a feed's posts from a "firing" to its "resolved".
type page struct {
	to          *provider
	key         string // the dedup key, or a bot's receipt
	fingerprint fingerprint.Fingerprint
	problem     *problem  // nil for a storm
	openedAt    time.Time // which a button carries back

	open      periods
	tellings  []telling
	counts    []*problem // that a storm has listed
	named     []naming
	closedAs  notification.Notification
	forgotten excuse // why alertgate cannot have its receipt, if so

	acknowledged periods
	silenced     *request // the first that acknowledged it
	unpolled     periods  // acknowledged in PagerDuty, with alertgate yet to hear of it
	changedAt    moment
	changedBy    string
}

// telling is a request that said, of a page, that its problem fires.
type telling struct {
	at    moment
	level routing.Severity
	wakes bool
	sent  *request
	// rules are those that a storm page has named, and cause the one that it blames, if any.
	rules []string
	cause string
}

type naming struct {
	at       moment
	instance model.LabelValue
}

func (w *world) addProviders() {
	for _, d := range w.config(1).Destinations {
		p := &provider{world: w, name: d.Name, applied: map[string]int{}}
		if w.destinations = append(w.destinations, p); d.Name == spare {
			w.destinations[0].fallback = p
		}
	}
}

func (d *provider) isPager() bool { return d.name != bot && d.name != hook }

// gets reports whether the routes send an alert here. The fallback may get what its pager does.
func (d *provider) gets(a *alert) bool {
	return !d.isPager() || a.level >= d.pagerFrom && (a.team == "b") == (d.name == pagerB)
}

// receive returns the page that the request has made, if it has made a bot's message.
func (d *provider) receive(n notification.Notification, sent *request) (posted *page) {
	switch {
	case n.Kind == notification.Notice: // it is about no problem, and nothing closes it
		d.report(n, sent, "a notice")
	case d.isPager():
		d.enqueue(n, sent)
	case d.name == bot:
		return d.callBot(n, sent)
	default:
		d.postToFeed(n, sent)
	}
	return nil
}

func (d *provider) report(n notification.Notification, sent *request, effect string) {
	if d.story == nil {
		return
	}
	p := d.owners[n.Fingerprint]
	about, key := p.String(), n.Key[min(len(n.Key), len(n.Fingerprint)):]
	if p == nil {
		about = "storm " + string(n.Fingerprint[max(len(n.Fingerprint)-4, 0):])
		for _, a := range n.Alerts {
			about += " " + a.Folded.Rule
		}
	}
	d.tell(line{problem: p, to: d, routine: strings.HasPrefix(effect, "edits")}, "    %s <- %s: %s %s%s (%s) => %s", d.name, sent.by.name+sent.remark, n.Kind, about, key, n.Severity, effect)
}

// latest returns the last page with a key, or nil.
func (d *provider) latest(key string) *page {
	for _, pg := range slices.Backward(d.pages) {
		if pg.key == key {
			return pg
		}
	}
	return nil
}

func (pg *page) isOpen() bool { return pg != nil && pg.open.going() }

func (d *provider) newPage(key string, n notification.Notification) *page {
	pg := &page{to: d, key: key, fingerprint: n.Fingerprint, problem: d.owners[n.Fingerprint], openedAt: n.OpenedAt, changedAt: d.now}
	pg.open.set(true, d.now)
	d.pages = append(d.pages, pg)
	return pg
}

func (pg *page) announce(n notification.Notification, sent *request, wakes bool) {
	told := telling{at: pg.to.now, level: n.Severity, wakes: wakes, sent: sent, cause: n.Cause.Rule, rules: slices.Clone(n.UnreadRules)}
	pg.read(n)
	for _, a := range n.Alerts {
		pg.named = append(pg.named, naming{pg.to.now, a.Labels["instance"]})
		if !a.Folded.Left {
			told.rules = append(told.rules, a.Folded.Rule)
		}
	}
	pg.tellings = append(pg.tellings, told)
}

// read notes the problems that a storm lists.
func (pg *page) read(n notification.Notification) {
	for _, a := range n.Alerts {
		if p := pg.to.owners[a.Folded.Fingerprint]; p != nil {
			pg.counts = including(pg.counts, p)
		}
	}
}

func (pg *page) close(n notification.Notification) {
	pg.read(n)
	pg.open.set(false, pg.to.now)
	pg.closedAs, pg.changedAt, pg.changedBy = n, pg.to.now, ""
}
