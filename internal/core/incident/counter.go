package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

// Incidents are counted for each severity and value of the by labels, over all destinations. Once
// more than Storm.After open within the window, a storm is on, until the window passes without one.
// While it is on, an opening at a destination:
//
//  1. goes out at once, if that destination has had no page within the window;
//  2. else joins a storm page there that has named its rule;
//  3. else gathers into the next storm page.
//
// So a rule that a destination has not been paged for wakes it within the window.
// A symptom of a declared cause goes to that cause's page, whether or not a storm is on.

const (
	// rememberedBeyondAfter is how many more incidents are recognised when they come again.
	rememberedBeyondAfter = 16
	maxFirst              = 100
)

// counter is a record of its own. It decides what becomes of each opening.
type counter struct {
	recent []countedIncident
	passed []passedOpening
	// quietAt is a window after the latest opening, and until is when the record is no longer needed.
	quietAt, until time.Time
	on             bool
	width          Width
	first          []fingerprint.Fingerprint // paged before there was a width
	destinations   []pagedDestination
	pages          []plannedPage
}

type countedIncident struct {
	fingerprint fingerprint.Fingerprint
	at          time.Time
}

// passedOpening went out as itself, and must do so again if it is counted again.
type passedOpening struct {
	id uint64
	at time.Time
}

type pagedDestination struct {
	name    string
	pagedAt time.Time // in the future while a storm page gathers
	inStorm bool      // that page was sent in the storm
}

// plannedPage is a storm page, as far as the counter knows. The page itself has the last word.
type plannedPage struct {
	storm       fingerprint.Fingerprint
	destination string
	sendAt      time.Time
	cause       string // empty unless it is for one
	rules       []uint64
}

// Needs implements Event.
func (CountOpening) Needs() Needs { return Needs{} }

func (e CountOpening) apply(s *step) {
	o := *e.Report.opening
	c := cmp.Or(s.counter, &counter{})
	c.forget(o.policy.Storm.Window, s.now)
	c.dropPage(e.RefusedBy, s.now)
	d := c.destination(e.Report.destination)
	if e.RefusedBy == "" {
		c.count(e, s.now)
	}
	s.counter, s.out.Admission = c, e.Report
	s.out.Admission.opening, o.width, o.first = &o, c.width, c.first
	if slices.ContainsFunc(c.passed, func(p passedOpening) bool { return p.id == o.id }) {
		return
	}
	page := c.pageFor(e, d, s.env.Scratch, s.now)
	if page == nil {
		c.passed, d.pagedAt, d.inStorm = append(c.passed, passedOpening{o.id, s.now}), when.Latest(d.pagedAt, s.now), c.on
		return
	}
	if s.out.Admission.Storm = page.storm; s.now.Before(page.sendAt) {
		o.sendAt = page.sendAt
	}
	if rule := xxhash.Sum64String(o.rule); len(page.rules) < notification.NamedRules && !slices.Contains(page.rules, rule) {
		page.rules = append(page.rules, rule)
	}
}

// forget drops what a window has outdated. A cause's page outlasts the storm.
func (c *counter) forget(window time.Duration, now time.Time) {
	outdated := func(at time.Time) bool { return when.Due(at.Add(window), now) }
	if when.Due(c.quietAt, now) {
		*c = counter{until: c.until, pages: slices.DeleteFunc(c.pages, func(p plannedPage) bool { return p.cause == "" })}
	}
	c.recent = slices.DeleteFunc(c.recent, func(i countedIncident) bool { return outdated(i.at) })
	c.passed = slices.DeleteFunc(c.passed, func(p passedOpening) bool { return outdated(p.at) })
	c.pages = slices.DeleteFunc(c.pages, func(p plannedPage) bool { return when.Due(p.sendAt.Add(maxStormIntake), now) })
	if c.width.ID == "" {
		c.destinations = slices.DeleteFunc(c.destinations, func(d pagedDestination) bool { return outdated(d.pagedAt) })
	}
}

func (c *counter) dropPage(storm fingerprint.Fingerprint, now time.Time) {
	if i := slices.IndexFunc(c.pages, func(p plannedPage) bool { return p.storm == storm }); i >= 0 {
		if d := c.destination(c.pages[i].destination); d.pagedAt.Equal(c.pages[i].sendAt) {
			d.pagedAt = when.Earliest(d.pagedAt, now)
		}
		c.pages = slices.Delete(c.pages, i, i+1)
	}
}

// destination adds one if need be.
func (c *counter) destination(name string) *pagedDestination {
	i := slices.IndexFunc(c.destinations, func(d pagedDestination) bool { return d.name == name })
	if i < 0 {
		i, c.destinations = len(c.destinations), append(c.destinations, pagedDestination{name: name})
	}
	return &c.destinations[i]
}

// count counts an incident once, however many destinations it opens at.
func (c *counter) count(e CountOpening, now time.Time) {
	o, fp, w := e.Report.opening, e.Report.Incident, &c.width
	rule, before := o.policy.Storm, len(c.recent)
	c.recent = slices.DeleteFunc(c.recent, func(i countedIncident) bool { return i.fingerprint == fp })
	known := len(c.recent) < before || o.width.ID == w.ID || slices.Contains(c.first, fp)
	c.on = c.on || len(c.recent) >= rule.After
	switch {
	case w.ID == "" && (c.on || o.cause.Fingerprint != ""):
		*w = Width{ID: StormID(digest(string(e.Counter), string(fp), now.String())[:16]), Since: now, Incidents: len(c.recent) + 1, where: whereOf(o.by)}
		for _, earlier := range c.recent[:min(len(c.recent), maxFirst)] {
			w.Since, c.first = when.Earliest(w.Since, earlier.at), append(c.first, earlier.fingerprint)
		}
	case w.ID != "" && !known:
		w.Incidents++
	}
	if w.ID != "" {
		w.At, w.Destinations = now, len(c.destinations)
	}
	c.recent = append(c.recent[max(0, len(c.recent)-rule.After-rememberedBeyondAfter):], countedIncident{fp, now})
	c.quietAt = when.Latest(c.quietAt, now.Add(rule.Window))
	c.until = when.Latest(c.until, c.quietAt)
}

// pageFor returns the storm page that is to take an opening, or nil if that goes out as itself.
func (c *counter) pageFor(e CountOpening, d *pagedDestination, scratch string, now time.Time) *plannedPage {
	o := e.Report.opening
	rule, cause := o.policy.Storm, o.cause.identity()
	if cause == "" && (!c.on || d.pagedAt.IsZero() || when.Due(d.pagedAt.Add(rule.Window), now)) {
		return nil
	}
	var gathering *plannedPage
	sendAt := now.Add(rule.Gather)
	for i := range slices.Backward(c.pages) {
		switch p := &c.pages[i]; {
		case p.destination != d.name || p.cause != cause:
		case cause != "" || slices.Contains(p.rules, xxhash.Sum64String(o.rule)):
			return p
		case now.Before(p.sendAt) && (!o.overdue || !p.sendAt.After(sendAt)):
			gathering = p
		}
	}
	if gathering != nil {
		return gathering
	}
	if cause != "" {
		c.until = when.Latest(c.until, sendAt.Add(maxStormIntake))
	} else if d.inStorm && !o.overdue {
		sendAt = when.Earliest(d.pagedAt, now).Add(rule.Window)
	}
	// No two pages have one name, since a trigger on an open key would wake nobody.
	// Replicas that are cut off from each other may run one timer at the same time.
	name := digest(string(e.Counter), d.name, string(e.Report.Incident), string(e.RefusedBy), now.String()+scratch)
	storm := fingerprint.Fingerprint(fmt.Sprintf("fp%d:%.24s", e.Report.Incident.Version(), name))
	c.pages = append(c.pages, plannedPage{storm: storm, destination: d.name, sendAt: sendAt, cause: cause})
	d.pagedAt, d.inStorm = when.Latest(d.pagedAt, sendAt), c.on
	return &c.pages[len(c.pages)-1]
}

// counterLapsesAt is zero for any other record.
func (inc *Incident) counterLapsesAt() time.Time {
	if inc.counter == nil {
		return time.Time{}
	}
	return inc.counter.until
}

// Tags 1 and 3 were those of a count for one destination.
func (c *counter) wire(x *wire.Fields) {
	x.Time(2, &c.until)
	x.Time(4, &c.quietAt)
	x.Bool(5, &c.on)
	wire.Nested(x, 6, &c.width, (*Width).wire)
	wireTexts(x, 7, &c.first)
	wire.List(x, 8, &c.recent, func(i *countedIncident, x *wire.Fields) {
		wire.Text(x, 1, &i.fingerprint)
		x.Time(2, &i.at)
	})
	wire.List(x, 9, &c.passed, func(p *passedOpening, x *wire.Fields) {
		wire.Number(x, 1, &p.id)
		x.Time(2, &p.at)
	})
	wire.List(x, 10, &c.destinations, func(d *pagedDestination, x *wire.Fields) {
		wire.Text(x, 1, &d.name)
		x.Time(2, &d.pagedAt)
		x.Bool(3, &d.inStorm)
	})
	wire.List(x, 11, &c.pages, func(p *plannedPage, x *wire.Fields) {
		wire.Text(x, 1, &p.storm)
		wire.Text(x, 2, &p.destination)
		x.Time(3, &p.sendAt)
		wire.Text(x, 4, &p.cause)
		wire.List(x, 5, &p.rules, func(rule *uint64, x *wire.Fields) { wire.Number(x, 1, rule) })
	})
}
