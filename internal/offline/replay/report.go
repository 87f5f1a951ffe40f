package replay

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// Report is what a configuration would have sent. Its JSON is public interface.
type Report struct {
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	Webhooks int       `json:"webhooks"`
	Alerts   int       `json:"alerts"`
	Counts
	Naming
	// Both have the most pages first.
	Destinations []*Row             `json:"destinations"`
	Rules        []*Row             `json:"rules"`
	Against      *Comparison        `json:"against,omitzero"`
	Alertmanager *AlertmanagerAlone `json:"alertmanager,omitzero"`
}

// Counts are per lane: an incident that opens at two destinations counts twice.
type Counts struct {
	Opened    int `json:"opened"`
	Escalated int `json:"escalated"`
	Reminded  int `json:"reminded"`
	Resolved  int `json:"resolved"`
	// Folded counts the pages that a storm took. The storm itself is one of Opened.
	Folded int `json:"folded"`
	// Expired is the part of Resolved whose alerts were never heard to end.
	Expired            int     `json:"expired"`
	Notices            int     `json:"notices"`
	Held               int     `json:"held"`
	LongestHoldSeconds float64 `json:"longest_hold_seconds"`
	Reach
}

// Row is the share of one rule or destination.
type Row struct {
	Name   string `json:"name"`
	Alerts int    `json:"alerts,omitzero"` // of a rule
	Counts
}

func (c *Counts) pages() int { return c.Opened + c.Escalated }

func (c *Counts) count(q *incident.Queued) {
	c.LongestHoldSeconds = max(c.LongestHoldSeconds, q.HeldFor.Seconds())
	switch q.Kind {
	case notification.Open, notification.Escalate:
		if q.Previous == 0 && q.SpreadFrom == 0 {
			c.Opened++
		} else {
			c.Escalated++
		}
	case notification.Remind:
		c.Reminded++
	case notification.Close:
		if c.Resolved++; q.Ending == notification.Expired {
			c.Expired++
		}
	case notification.Notice:
		c.Notices++
	case notification.Refresh, notification.Acknowledge:
	}
}

// tally builds a Report.
type tally struct {
	report              Report
	rules, destinations rows
	names               *NameWatch
	configured          map[string]*config.Destination
	until               time.Time // how far the history has been read
}

func newTally(cfg *config.Config) *tally {
	t := &tally{rules: rows{}, destinations: rows{}, names: NewNameWatch(), configured: map[string]*config.Destination{}}
	for i := range cfg.Destinations {
		t.configured[cfg.Destinations[i].Name] = &cfg.Destinations[i]
	}
	return t
}

func (t *tally) read(entry *history.Entry) {
	if t.report.Webhooks++; t.report.From.IsZero() {
		t.report.From = entry.At
	}
	t.report.To, t.until = entry.At, entry.At
	t.report.Alerts += len(entry.Payload.Alerts)
	for i := range entry.Payload.Alerts {
		t.rules.get(hygiene.RuleOf(entry.Payload.Alerts[i].Labels)).Alerts++
	}
}

func (t *tally) watch(at time.Time, change *ledger.Change) {
	t.names.Watch(at, change)
	for i := range change.Steps {
		step := &change.Steps[i]
		if len(step.Queued)+len(step.Held)+len(step.Folded) == 0 {
			continue
		}
		rule := &t.rules.get(ruleOfIncident(change.Incident)).Counts
		countsFor := func(destination string) [3]*Counts {
			return [...]*Counts{&t.report.Counts, rule, &t.destinations.get(destination).Counts}
		}
		for _, destination := range step.Held {
			for _, c := range countsFor(destination) {
				if change.Incident.Storm == nil { // gathering is no hold
					c.Held++
				}
			}
		}
		for _, destination := range step.Folded {
			for _, c := range countsFor(destination) {
				c.Folded++
			}
		}
		for j := range step.Queued {
			if q := &step.Queued[j]; !q.Echo && !closesToReopen(change.Incident, q) {
				for _, c := range countsFor(q.Destination) {
					c.add(t.reach(at, q))
					if c.count(q); q.IsPage() && leavesAlone(step.Event) {
						c.Folded--
					}
				}
			}
		}
	}
}

// reach leaves out the reminders and expiries that come only because the history has ended.
func (t *tally) reach(at time.Time, q *incident.Queued) Reach {
	d := t.configured[q.Destination]
	if d == nil || at.After(t.until) && (q.Kind == notification.Remind || q.Ending == notification.Expired) {
		return Reach{}
	}
	return reachOf(at, q, d)
}

// closesToReopen reports whether q is the closing half of an escalation or a spread.
func closesToReopen(inc *incident.Incident, q *incident.Queued) bool {
	lane := inc.Lane(q.Destination)
	return q.Kind == notification.Close && q.Ending == notification.Escalated && lane != nil && lane.Open()
}

func ruleOfIncident(inc *incident.Incident) string {
	labels, _ := inc.FirstAlert()
	return hygiene.RuleOf(labels)
}

func (t *tally) finish() *Report {
	t.report.Rules, t.report.Destinations = t.rules.sorted(), t.destinations.sorted()
	t.report.Naming = t.names.Naming
	return &t.report
}

type rows map[string]*Row

func (r rows) get(name string) *Row {
	if r[name] == nil {
		r[name] = &Row{Name: name}
	}
	return r[name]
}

func (r rows) sorted() []*Row {
	list := slices.AppendSeq([]*Row{}, maps.Values(r))
	slices.SortFunc(list, func(a, b *Row) int {
		return cmp.Or(b.pages()-a.pages(), b.Alerts-a.Alerts, strings.Compare(a.Name, b.Name))
	})
	return list
}
