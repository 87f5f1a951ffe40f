package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/hygiene"
	"github.com/alertgate/alertgate/internal/notification"
)

// The figures of the report are written in the same commit as what they count.
// A row that is complete is sealed: it no longer changes, and waits in the header
// until package report has stored it under its ID and applied EpisodesStored.
//
// A journal cannot know whether the store has the same episode, so it seals only
// counts. It does so when it is frozen, and each handover then brings the same rows.

// maxCounts keeps a row small. A longer episode goes on in another.
const maxCounts = 12

// RuleLabel names the rule among the labels of Episodes.
const RuleLabel = "rule"

type figures struct {
	current *Episode
	sealed  []Episode
	lateBy  Owner // of the latest delivery that was counted after its lease was lost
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
		set[RuleLabel] = model.LabelValue(hygiene.RuleOf(setOf(inc.dictionary().first.labels).Merge(set)))
		for _, f := range inc.Fields() {
			if f.Value != "" {
				set[model.LabelName(f.Name)] = model.LabelValue(f.Value)
			}
		}
		rows[i].Labels = LabelsOf(set)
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
func (s *step) startRow(began time.Time, labels Labels) *Episode {
	s.sealRow()
	id := idOf(uint64(cmp.Or(began, s.now).UnixMilli()), fmt.Sprint(s.Fingerprint, " ", s.sequence, " ", s.env.OnJournal))
	s.figures.current = &Episode{ID: id, Began: began, Labels: labels}
	return s.figures.current
}

func (s *step) sealRow() {
	e := s.figures.current
	if e != nil && (s.env.OnJournal || e.Began.IsZero()) {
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

// firstLabels stands in where no alert is at hand. Only a lone member is known to have them.
func (s *step) firstLabels() Labels {
	if s.Storm == nil && s.stored > 1 {
		return ""
	}
	return encodeLabels(s.dictionary().first.labels)
}

// beginEpisode is for an episode that an alert starts.
func (s *step) beginEpisode(a *Alert) {
	if s.env.Reports {
		s.startRow(s.now, LabelsOf(a.Labels))
	}
}

// shareLabels is for a member that starts to fire.
func (s *step) shareLabels(a *Alert) {
	if e := s.figures.current; e != nil {
		e.Labels = e.Labels.sharedWith(a.Labels)
	}
}

// followEpisode notes what has become of the episode. It runs before the lanes
// decide, which may end it and its acknowledgement, and again after.
func (s *step) followEpisode() {
	if !s.env.Reports {
		return
	}
	e := s.figures.current
	// An earlier release began it, or it came from another copy.
	if (e == nil || !e.Ended.IsZero()) && s.Storm == nil && !s.betweenEpisodes() {
		e = s.startRow(s.Since, s.firstLabels())
	}
	if e == nil || e.Began.IsZero() || !e.Ended.IsZero() {
		return
	}
	for i := range s.Lanes {
		if s.Lanes[i].State() != StateClosed {
			e.destination(s.Lanes[i].Destination)
		}
	}
	if s.Acknowledged.Active() && e.Acknowledged.IsZero() {
		e.Acknowledged = latest(s.Acknowledged.At, e.Began)
	}
	if len(s.counts) > 0 {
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
	if s.out.Frozen {
		s.sealCounts()
	}
}

func (s *step) row() *Episode {
	if s.followEpisode(); s.figures.current == nil {
		s.startRow(time.Time{}, s.firstLabels())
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

func (s *step) countDelivery(l *Lane, job *Job) {
	if !s.env.Reports {
		return
	}
	e, kind := s.row(), job.CountsAs(s.env.Destinations[l.Destination].Traits)
	if kind != 0 {
		s.addCount(kind, l)
		// Nothing else tells apart two such rows of one instant, as from two journals.
		if s.env.OnJournal || e.Began.IsZero() && len(e.Counts) == 1 {
			e.ID = idOf(e.ID, fmt.Sprint(job.Owner))
		}
	}
	if job.announces() && !job.since.Before(s.Since) {
		d := e.reached(l.Destination)
		d.Notified, d.Paged = cmp.Or(d.Notified, s.now), d.Paged || kind == Page
	}
}

// countLateDelivery counts what a worker sent after losing its lease, unless the report is a retry.
func (s *step) countLateDelivery(job *Job) {
	l := s.Lane(job.Destination)
	if s.env.Reports && l != nil && job.Owner != s.figures.lateBy && !slices.Contains(l.sent.recorded[:], job.Owner) {
		s.figures.lateBy = job.Owner
		s.countDelivery(l, job)
	}
}

// adoptFigures runs once members and lanes are merged. since is Since from before that.
func (s *step) adoptFigures(e Adopt, since time.Time) {
	if !s.env.Reports {
		return
	}
	for i := range e.From.figures.sealed {
		s.keepRow(*e.From.figures.sealed[i].clone())
	}
	ours, theirs := s.figures.current, e.From.figures.current
	if theirs == nil {
		return
	}
	underWay := ours != nil && ours.Ended.IsZero() && !ours.Began.IsZero()
	switch {
	case e.Earlier && ours != nil && ours.ID == theirs.ID:
		if len(theirs.Counts) > len(ours.Counts) {
			ours, theirs = theirs.clone(), ours
			s.figures.current = ours
		}
	case e.Earlier && !underWay && e.From.Since.After(since): // the store lost the whole episode
		s.sealRow()
		s.figures.current = theirs.clone()
		return
	case theirs.Began.IsZero() || !underWay && s.betweenEpisodes():
		return
	case !underWay:
		ours = s.startRow(theirs.Began, theirs.Labels)
	}
	ours.Labels = ours.Labels.sharedWith(theirs.Labels.Set())
	ours.Acknowledged = earliest(ours.Acknowledged, theirs.Acknowledged)
	if len(s.counts) == 0 {
		ours.Cleared = cmp.Or(ours.Cleared, theirs.Cleared)
	}
	for _, other := range theirs.Destinations {
		d := ours.reached(other.Name)
		d.Notified, d.Paged = earliest(d.Notified, other.Notified), d.Paged || other.Paged
	}
}

// forRescue leaves out the counts, which the store has.
func (f *figures) forRescue() figures {
	if f.current == nil {
		return figures{}
	}
	return figures{current: &Episode{Began: f.current.Began, Labels: f.current.Labels}}
}
