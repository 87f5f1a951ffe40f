package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
)

const (
	// KeptEpisodes is how many ended episodes an incident lists.
	KeptEpisodes = 20
	// MaxNoteLength is in characters. The latest note is in the header, which every repeat decodes.
	MaxNoteLength = 280
)

// clearingBounds are the lengths by which episodes are tallied.
var clearingBounds = [...]time.Duration{
	time.Minute, 2 * time.Minute, 3 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 4 * time.Hour, 8 * time.Hour, 24 * time.Hour,
}

// PastEpisode is what an incident remembers of an episode.
type PastEpisode struct {
	Since, ClearedAt time.Time
	// Ending says how its last alert stopped firing.
	Ending notification.Ending
	// Pages counts the incidents that it opened at pagers. A storm's page is not among them.
	Pages          int
	AcknowledgedBy string
	Note           notification.Remark

	number int
}

// episodes keeps the latest episode and a tally of all before it in the header, so that
// a page needs nothing more. Each earlier episode is a part of the record.
type episodes struct {
	// began is when the latest was first heard of. It is zero if nothing was recorded of that one.
	began time.Time
	// latest lacks its Since and its Note, which the header has once.
	latest PastEpisode
	note   notification.Remark
	noted  bool // the note is the latest episode's

	count   int // of the episodes before the latest
	first   time.Time
	cleared []clearings // ascending

	earlier []PastEpisode // the loaded ones, and then those added since
	unsaved int           // how many were added
}

// clearings counts the episodes that cleared by themselves within one of clearingBounds, and not within the one before.
type clearings struct{ minutes, count int }

func (inc *Incident) latestEpisode() PastEpisode {
	h := &inc.episodes
	e := h.latest
	if e.Since, e.number = inc.Since, h.count; h.noted {
		e.Note = h.note
	}
	return e
}

// turnEpisode files the latest episode only as the next begins, since a late page or a note may still be added to it.
func (s *step) turnEpisode(at time.Time) {
	h := &s.episodes
	if !h.began.IsZero() {
		e := s.latestEpisode()
		h.earlier, h.unsaved = append(h.earlier, e), h.unsaved+1
		h.tally(e)
	}
	h.began, h.latest, h.noted = at, PastEpisode{}, false
}

func (h *episodes) tally(e PastEpisode) {
	h.count, h.first = h.count+1, when.Earliest(h.first, e.Since)
	bound, _ := slices.BinarySearch(clearingBounds[:], e.ClearedAt.Sub(e.Since))
	if e.Ending != notification.Resolved || bound == len(clearingBounds) {
		return
	}
	minutes := int(clearingBounds[bound] / time.Minute)
	i, found := slices.BinarySearchFunc(h.cleared, minutes, func(c clearings, minutes int) int { return c.minutes - minutes })
	if !found {
		h.cleared = slices.Insert(h.cleared, i, clearings{minutes: minutes})
	}
	h.cleared[i].count++
}

// watchEpisode runs before the lanes decide, which may end an acknowledgement.
func (s *step) watchEpisode(ending notification.Ending) {
	if s.episodes.began.IsZero() {
		return
	}
	e := &s.episodes.latest
	if s.Fires() {
		e.ClearedAt, e.Ending = time.Time{}, 0
	} else if e.ClearedAt.IsZero() {
		e.ClearedAt, e.Ending = s.now, ending
	}
	for _, l := range s.Lanes {
		if ack := &l.Acknowledged; ack.Active() && !ack.Snoozed {
			e.AcknowledgedBy = cmp.Or(e.AcknowledgedBy, ack.By, "someone")
		}
	}
}

func (s *step) countPage(effect Effect) {
	if effect == Paged && !s.episodes.began.IsZero() {
		s.episodes.latest.Pages++
	}
}

// History sums up every episode before the latest that the record has seen. It needs the header alone.
func (inc *Incident) History() notification.History {
	h := &inc.episodes
	sum := notification.History{Episodes: h.count, Note: h.note}
	if h.count > 0 {
		sum.Span = h.began.Sub(h.first)
	}
	cleared := 0
	for _, c := range h.cleared {
		if cleared += c.count; 4*cleared >= 3*h.count {
			sum.ClearsWithin = time.Duration(c.minutes) * time.Minute
			break
		}
	}
	return sum
}

// historyFor is for an opening, and for what may take the place of its text: an edit, or another trigger on its key.
func (inc *Incident) historyFor(job *Job, traits notification.Traits) notification.History {
	shown := job.Kind == notification.Open || job.Kind == notification.Refresh || job.Announces() && traits.Keyed
	if !shown || job.Since.Before(inc.Since) { // the tally has that episode in it
		return notification.History{}
	}
	return inc.History()
}

// PastEpisodes returns the last that have ended, newest first. It needs the whole record.
func (inc *Incident) PastEpisodes() []PastEpisode {
	past := slices.Clone(inc.episodes.earlier)
	if !inc.episodes.began.IsZero() && inc.betweenEpisodes() {
		past = append(past, inc.latestEpisode())
	}
	slices.SortFunc(past, func(a, b PastEpisode) int { return b.number - a.number })
	return past[:min(len(past), KeptEpisodes)]
}

// ReadEpisode loads a stored episode.
func (inc *Incident) ReadEpisode(value []byte) error {
	var e PastEpisode
	if err := wire.Unmarshal(value, e.wire); err != nil {
		return err
	}
	inc.episodes.earlier = append(inc.episodes.earlier, e)
	return nil
}

// NewEpisodes yields the episodes to store, each with its slot in a ring of KeptEpisodes.
func (inc *Incident) NewEpisodes(yield func(slot byte, value []byte) bool) {
	h := &inc.episodes
	for _, e := range h.earlier[len(h.earlier)-min(h.unsaved, KeptEpisodes):] {
		if !yield(byte(e.number%KeptEpisodes), wire.Marshal(e.wire)) {
			return
		}
	}
}

// AddNote sets the note of the latest episode, open or ended. It sends nothing. Outcome.Result answers it.
type AddNote struct{ Text, By string }

// Needs implements Event.
func (AddNote) Needs() Needs { return Needs{} }

func (e AddNote) apply(s *step) {
	h, by := &s.episodes, clip.Text(e.By, maxNameBytes)
	switch {
	case s.FirstSeen.IsZero() || s.Storm != nil: // the next storm under its fingerprint is another problem
		s.out.Result = NothingToDo
	case h.noted && h.note.Text == e.Text && h.note.By == by:
		s.out.Result = Repeated
	default:
		h.note, h.noted = notification.Remark{Text: e.Text, By: by, At: s.now}, true
		s.out.Result, s.noteworthy = Applied, true
		s.log(TimelineEntry{cause: causeNoted, Detail: cmp.Or(by, "someone")})
	}
}

func (h *episodes) wire(x *wire.Fields) {
	x.Time(1, &h.began)
	wire.Nested(x, 2, &h.latest, (*PastEpisode).wire)
	wire.Nested(x, 3, &h.note, wireRemark)
	x.Bool(4, &h.noted)
	wire.Number(x, 5, &h.count)
	x.Time(6, &h.first)
	wire.List(x, 7, &h.cleared, func(c *clearings, x *wire.Fields) {
		wire.Number(x, 1, &c.minutes)
		wire.Number(x, 2, &c.count)
	})
}

func (e *PastEpisode) wire(x *wire.Fields) {
	wire.Number(x, 1, &e.number)
	x.Time(2, &e.Since)
	x.Time(3, &e.ClearedAt)
	wire.Number(x, 4, &e.Ending)
	wire.Number(x, 5, &e.Pages)
	wire.Text(x, 6, &e.AcknowledgedBy)
	wire.Nested(x, 7, &e.Note, wireRemark)
}

func wireRemark(r *notification.Remark, x *wire.Fields) {
	wire.Text(x, 1, &r.Text)
	wire.Text(x, 2, &r.By)
	x.Time(3, &r.At)
}
