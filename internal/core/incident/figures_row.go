package incident

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/when"
)

// Episode is the row that an episode leaves for the report.
//
// One with no Began is not counted as an incident, and only its Counts matter. It
// is a notice's, or the earlier part of a long episode.
type Episode struct {
	// ID is the same in every copy of the row, so that it is counted once.
	ID uint64
	// Labels are those that all its alerts share, and Alerts has the other labels of each.
	Labels members.Labels
	Alerts []members.Labels
	// omitted are left out of Alerts, because they have too many values.
	omitted []model.LabelName
	// Storm says that the row is a storm page's. Its alerts are the incidents that it named.
	Storm bool

	Began   time.Time // when alertgate first heard of it
	Cleared time.Time // zero while anything fires
	Ended   time.Time
	// CutShort says that it was closed by hand or expired, and did not clear by itself.
	CutShort bool

	Destinations []Reached
	Counts       []Count
}

// Reached is a destination that an episode was routed to.
type Reached struct {
	Name string
	// About is the alerts that went there. Zero stands for all.
	About Subjects
	// Since and Cleared are as the episode's Began and Cleared, for those alerts. Zero stands for the episode's.
	Since, Cleared time.Time
	Notified       time.Time // when the first announcement was delivered, if one was
	Acknowledged   time.Time // the first time
	Paged          bool
	// Unwatched says that alertgate could not see whether a page was acknowledged there.
	Unwatched bool
	// spent says that the lane's latest opening has been paged or folded.
	spent bool
}

// spendOpening reports whether the lane's opening is paged or folded for the first time.
func (d *Reached) spendOpening() bool {
	first := !d.spent
	d.spent = true
	return first
}

// Count is one thing for the report to add up.
type Count struct {
	Kind        CountKind
	At          time.Time
	Destination int // an index into Episode.Destinations
	// About is zero if only Episode.Labels are known.
	About Subjects
	// Added marks a page that no alert's opening or rise called for: a storm's, a spread's or a repeat.
	Added bool
}

// CountKind is stored. The zero value counts as nothing.
type CountKind uint8

const (
	// Page is a PagerDuty incident opened or raised.
	Page CountKind = iota + 1
	// Post is a message in a channel.
	Post
	// SavedAnywhere is Saved in a positional row, whose destination need not be a pager.
	SavedAnywhere
	savedAnywhereToo
	// Saved is a page not sent: for a return that stayed one incident, a hold that lapsed, or a folded opening.
	Saved
)

// CountsAs returns Page, Post, or zero for what becomes an edit or a reply in a thread.
func CountsAs(r *ticket.Request, traits notification.Traits) CountKind {
	fresh := r.IsPage() || r.Kind == notification.Notice
	followUp := r.Kind == notification.Remind || r.Kind == notification.Close && !traits.OmitsClosings
	switch {
	case traits.Medium == notification.Pager && fresh:
		return Page
	case traits.Medium == notification.Chat && (fresh || followUp && !traits.Threads):
		return Post
	}
	return 0
}

// Latest is the time of the last thing in the row.
func (e *Episode) Latest() time.Time {
	last := when.Latest(e.Began, e.Ended)
	for _, c := range e.Counts {
		last = when.Latest(last, c.At)
	}
	return last
}

// destination returns the index of one, which it adds if need be.
func (e *Episode) destination(name string) int {
	i := slices.IndexFunc(e.Destinations, func(d Reached) bool { return d.Name == name })
	if i < 0 {
		i, e.Destinations = len(e.Destinations), append(e.Destinations, Reached{Name: name})
	}
	return i
}

func (e *Episode) reached(name string) *Reached {
	i := e.destination(name)
	return &e.Destinations[i]
}
