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
		s.keepRow(Episode{ID: e.ID, Labels: e.Labels, Destinations: slices.Clone(e.Destinations), Counts: e.Counts})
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

// shareLabels is for a member that starts to fire.
func (s *step) shareLabels(labels model.LabelSet) {
	if e := s.figures.current; e != nil {
		e.Labels = e.Labels.SharedWith(labels)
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
	if e.Acknowledged.IsZero() && s.answered() {
		e.Acknowledged = when.Latest(s.LatestAnswer().At, e.Began)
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

func (s *step) addCount(kind CountKind, l *Lane) {
	e := s.row()
	if len(e.Counts) >= maxCounts {
		s.sealCounts()
	}
	e.Counts = append(e.Counts, Count{Kind: kind, At: s.now, Destination: e.destination(l.Destination)})
}

func (s *step) countSaved(l *Lane) {
	if s.env.Reports && s.Storm == nil {
		s.addCount(cmp.Or(s.saving, Saved), l)
		s.saving = SavedToo
	}
}

func (s *step) countDelivery(l *laneStep, r *ticket.Request) {
	if !s.env.Reports {
		return
	}
	e, kind := s.row(), CountsAs(r, l.traits.Traits)
	if r.Key.Inherited() && l.Desk.Find(ticket.ID{Key: r.Key}).Closed == 0 {
		kind = 0 // Alertmanager's page was the one that woke someone
	}
	if kind != 0 {
		s.addCount(kind, l.Lane)
		// Nothing else tells apart two such rows of one instant.
		if e.Began.IsZero() && len(e.Counts) == 1 {
			e.ID = idOf(e.ID, fmt.Sprint(l.Destination, l.Desk.Clock, r.Stamp))
		}
	}
	if r.Announces() && !r.Since.Before(s.Since) {
		d := e.reached(l.Destination)
		d.Notified, d.Paged = cmp.Or(d.Notified, s.now), d.Paged || kind == Page
	}
}
