package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
)

// The figures of the report are written in the same commit as what they count.
// A row that is complete is sealed: it no longer changes, and waits in the header
// until package report has stored it under its ID and applied EpisodesStored.
// A scratch copy counts nothing: the store counts its pages when it learns of their tickets.

// maxCounts keeps a row small. A longer episode goes on in another.
const maxCounts = 12

// RuleLabel names the rule among the labels of Episodes.
const RuleLabel = "rule"

type figures struct {
	current *Episode
	sealed  []Episode
}

// Unreported reports whether a row waits to be stored.
func (inc *Incident) Unreported() bool { return len(inc.figures.sealed) > 0 }

// SealedEpisodes returns the rows that wait to be stored. Their labels are those
// that the members shared, the fingerprint's fields, and RuleLabel.
func (inc *Incident) SealedEpisodes() []Episode { return inc.described(inc.figures.sealed) }

// Episodes is SealedEpisodes with the one under way. It needs the header alone.
func (inc *Incident) Episodes() []Episode {
	if e := inc.figures.current; e != nil {
		return inc.described(append(slices.Clip(inc.figures.sealed), *e))
	}
	return inc.SealedEpisodes()
}

func (inc *Incident) described(rows []Episode) []Episode {
	rows = slices.Clone(rows)
	for i := range rows {
		set := rows[i].Labels.Set()
		if rows[i].Storm {
			set[RuleLabel] = cmp.Or(set[RuleLabel], StormRule)
			rows[i].Labels = members.LabelsOf(set)
			continue
		}
		set[RuleLabel] = model.LabelValue(hygiene.RuleOf(inc.FirstLabels().Set().Merge(set)))
		for _, f := range inc.Fields() {
			if f.Value != "" {
				set[model.LabelName(f.Name)] = model.LabelValue(f.Value)
			}
		}
		rows[i].Labels = members.LabelsOf(set)
	}
	return rows
}

// EpisodesStored lets an incident forget rows that the report has.
type EpisodesStored struct{ IDs []uint64 }

// Needs implements Event.
func (EpisodesStored) Needs() Needs { return Needs{} }

func (e EpisodesStored) apply(s *step) {
	s.figures.sealed = slices.DeleteFunc(s.figures.sealed, func(row Episode) bool { return slices.Contains(e.IDs, row.ID) })
}

func idOf(from uint64, more string) uint64 {
	return xxhash.Sum64(fmt.Appendf(nil, "%d %s", from, more))
}

// startRow seals the current row, and starts one for an episode, or for counts alone if began is zero.
func (s *step) startRow(began time.Time, labels members.Labels) *Episode {
	s.sealRow()
	id := idOf(uint64(cmp.Or(began, s.now).UnixMilli()), fmt.Sprint(s.Fingerprint, " ", s.Sequence()))
	s.figures.current = &Episode{ID: id, Began: began, Labels: labels}
	return s.figures.current
}

func (s *step) sealRow() {
	e := s.figures.current
	if e != nil && e.Began.IsZero() {
		s.sealCounts()
	} else if e != nil {
		s.keepRow(*e)
	}
	s.figures.current = nil
}

// sealCounts moves the counts so far into a row of their own.
func (s *step) sealCounts() {
	if e := s.figures.current; e != nil && len(e.Counts) > 0 {
		s.keepRow(Episode{ID: e.ID, Labels: e.Labels, Alerts: e.Alerts, Storm: e.Storm, Destinations: slices.Clone(e.Destinations), Counts: e.Counts})
		e.ID, e.Counts = idOf(e.ID, "next"), nil
	}
}

func (s *step) keepRow(row Episode) {
	if !slices.ContainsFunc(s.figures.sealed, func(kept Episode) bool { return kept.ID == row.ID }) {
		s.figures.sealed = append(s.figures.sealed, row)
	}
}

// rowLabels stands in where no alert is at hand. Only a lone member is known to have them.
func (s *step) rowLabels() members.Labels {
	if s.Storm == nil && s.Stored() > 1 {
		return ""
	}
	return s.FirstLabels()
}

// countStarted notes which alerts the episode has at each destination.
func (s *step) countStarted(started []members.Started) {
	e := s.figures.current
	if e == nil || len(started) == 0 {
		return
	}
	sets := make([]model.LabelSet, len(started))
	for i := range started {
		sets[i] = started[i].Labels
	}
	for i, alert := range e.admit(sets) {
		for name := range started[i].Destinations {
			d := e.reached(name)
			if d.About |= alert; d.Since.IsZero() && d.Notified.IsZero() {
				d.Since = s.now
			}
		}
	}
}

// followEpisode notes what has become of the episode. It runs before the lanes
// decide, which may end it and its acknowledgement, and again after.
func (s *step) followEpisode() {
	if !s.env.Reports {
		return
	}
	e := s.figures.current
	// The first release began it, or a ticket has opened a lane.
	if (e == nil || !e.Ended.IsZero()) && s.Storm == nil && !s.betweenEpisodes() {
		e = s.startRow(s.Since, s.rowLabels())
	}
	if e == nil || e.Began.IsZero() || !e.Ended.IsZero() {
		return
	}
	for _, l := range s.Lanes {
		if l.State() != StateClosed {
			e.destination(l.Destination)
		}
	}
	for i := range e.Destinations {
		d := &e.Destinations[i]
		if l := s.Lane(d.Name); l != nil && d.Acknowledged.IsZero() && l.Acknowledged.Active() {
			d.Acknowledged = when.Latest(l.Acknowledged.At, e.Began)
		}
		if d.Cleared = cmp.Or(d.Cleared, s.now); d.Since.IsZero() || s.WantOf(d.Name).Members > 0 {
			d.Cleared = time.Time{}
		}
	}
	if s.Fires() {
		e.Cleared, e.CutShort = time.Time{}, false
	} else if e.Cleared.IsZero() {
		e.Cleared, e.CutShort = s.now, s.ending != notification.Resolved
	}
	if s.betweenEpisodes() {
		e.Ended = s.now
	}
}

// finishEpisode seals a row once nothing more is going to be counted in it.
func (s *step) finishEpisode() {
	s.followEpisode()
	if e := s.figures.current; e != nil && s.betweenEpisodes() && (e.Began.IsZero() || !s.Undelivered()) {
		s.sealRow()
	}
}

func (s *step) row() *Episode {
	if s.followEpisode(); s.figures.current == nil {
		s.startRow(time.Time{}, s.rowLabels())
	}
	return s.figures.current
}

func (s *step) addCount(c Count, l *laneStep) {
	e := s.row()
	if len(e.Counts) >= maxCounts {
		s.sealCounts()
	}
	c.At, c.Destination = s.now, e.destination(l.Destination)
	d := &e.Destinations[c.Destination]
	c.About = cmp.Or(c.About, d.About)
	d.About |= c.About
	e.Counts = append(e.Counts, c)
}

func (s *step) countsSavingsAt(l *laneStep) bool {
	return s.env.Reports && s.Storm == nil && l.traits.Medium == notification.Pager
}

func (s *step) countSaved(l *laneStep) {
	if s.countsSavingsAt(l) {
		s.addCount(Count{Kind: Saved}, l)
	}
}

// countOpening is for a lane that decides to open, which calls for one page.
func (s *step) countOpening(l *laneStep) {
	if s.countsSavingsAt(l) {
		s.row().reached(l.Destination).spent = false
	}
}

// countFolded saves nothing for a page that would itself have been an added one.
func (s *step) countFolded(l *laneStep) {
	if s.countsSavingsAt(l) && s.row().reached(l.Destination).spendOpening() {
		s.countSaved(l)
	}
}

func (s *step) countDelivery(l *laneStep, job *Job) {
	if !s.env.Reports {
		return
	}
	r := &job.Request
	kind := CountsAs(r, l.traits.Traits)
	if r.Key.Inherited() && l.Desk.Find(ticket.ID{Key: r.Key}).Closed == 0 {
		kind = 0 // Alertmanager's page was the one that woke someone
	}
	var about []model.LabelSet
	if kind != 0 {
		about = s.subjectsOf(job)
	}
	e := s.row()
	// A storm's row begins with its page, and follows what becomes of that.
	stormBegins := s.Storm != nil && r.IsPage() && len(about) > 0 && (!e.Storm || !e.Ended.IsZero())
	if stormBegins {
		e = s.startRow(s.now, members.LabelsOf(about[0]))
		e.Storm = true
	}
	if kind != 0 {
		c := Count{Kind: kind}
		for _, alert := range e.admit(about) {
			c.About |= alert
		}
		if kind == Page {
			again := r.IsPage() && !e.reached(l.Destination).spendOpening() && r.Previous == 0 && !s.replaying
			c.Added = again || s.Storm != nil || r.SpreadFrom > 0 || r.Kind == notification.Notice
		}
		s.addCount(c, l)
		// Nothing else tells apart two such rows of one instant.
		if stormBegins || e.Began.IsZero() && len(e.Counts) == 1 {
			e.ID = idOf(e.ID, fmt.Sprint(l.Destination, l.Desk.Clock, r.Stamp))
		}
	}
	if r.Announces() && !r.Since.Before(s.Since) {
		d := e.reached(l.Destination)
		d.Notified, d.Paged = cmp.Or(d.Notified, s.now), d.Paged || kind == Page
		d.Unwatched = d.Unwatched || kind == Page && l.traits.PollInterval == 0
	}
}

// subjectsOf returns the labels of the alerts that a delivered job was about: of a rise, those
// that rose. It is empty for a journal's page if the members that it named are not at hand.
func (s *step) subjectsOf(job *Job) (about []model.LabelSet) {
	shown := job.shown
	if shown == nil && s.Stored() > 0 && s.CanShow(job) {
		var n notification.Notification
		s.List(&n, s.scopeOf(job), s.env.Router.SeverityLabel())
		shown = n.Alerts
	}
	aside := func(a notification.Alert) bool {
		return a.Folded.Left || s.Storm == nil && (!a.Firing() || a.Muted || job.Previous != 0 && a.Severity < job.Severity)
	}
	if chosen := slices.DeleteFunc(slices.Clone(shown), aside); len(chosen) > 0 {
		shown = chosen
	}
	for i := range shown {
		labels := shown[i].Labels
		if rule := shown[i].Folded.Rule; rule != "" {
			labels = labels.Merge(model.LabelSet{RuleLabel: model.LabelValue(rule)})
		}
		about = append(about, labels)
	}
	return about
}
