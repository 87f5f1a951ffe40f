package tune

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

// Figures are what a setting gives and costs, counted for each destination.
//
// A wait begins when a problem fires and nothing is open for it, or only at a
// lower severity. It ends with a page, or once the problem has been clear for
// resolve_after.
type Figures struct {
	// Pages and Posts are replay's. Other counts openings, escalations and reminders at destinations of neither kind.
	Pages, Posts, Other int
	// LongestDelay is the longest wait that ended with a page.
	LongestDelay time.Duration
	// Unpaged counts the waits that ended without one.
	Unpaged int
	// ClearHours is how long incidents stood open with nothing firing.
	ClearHours float64
	// LongestUnnamed is the longest that a new member of an open incident or of a storm
	// fired before a notification named it. NeverNamed counts those that ended first.
	LongestUnnamed time.Duration
	NeverNamed     int

	namedLate int
	// paged counts the openings at pagers, late those that waited, and brief those that cleared for good within the longest wait.
	paged, late, brief int
	waited             time.Duration // in total, by those that were late
}

// compareSent puts fewer pages first, and fewer posts last.
func (f Figures) compareSent(other Figures) int {
	return cmp.Or(cmp.Compare(f.Pages, other.Pages), cmp.Compare(f.Other, other.Other), cmp.Compare(f.Posts, other.Posts))
}

func measure(ctx context.Context, cfg *config.Config, entries []history.Entry, longestWait time.Duration) (Figures, error) {
	m := meter{
		waitingSince: map[laneID]time.Time{}, clearSince: map[laneID]time.Time{}, openSince: map[laneID]time.Time{},
		media: mediaOf(cfg), longestWait: longestWait,
	}
	report, err := replay.RunWatched(ctx, history.Of(entries), cfg, m.watch)
	if err != nil {
		return Figures{}, err
	}
	m.Pages, m.Posts = report.Pages, report.Posts
	for _, d := range report.Destinations {
		if m.media[d.Name] == 0 {
			m.Other += d.Opened + d.Escalated + d.Reminded
		}
	}
	m.LongestUnnamed, m.NeverNamed, m.namedLate = time.Duration(report.LongestSeconds*float64(time.Second)), report.Never, report.Late
	return m.Figures, nil
}

func mediaOf(cfg *config.Config) map[string]notification.Medium {
	media := map[string]notification.Medium{}
	for _, d := range cfg.Destinations {
		media[d.Name] = d.Traits().Medium
	}
	return media
}

type laneID struct {
	fingerprint fingerprint.Fingerprint
	destination string
}

// meter takes Figures from the changes that the gate commits.
type meter struct {
	Figures
	waitingSince, clearSince, openSince map[laneID]time.Time
	media                               map[string]notification.Medium
	longestWait                         time.Duration
}

func (m *meter) watch(at time.Time, change *ledger.Change) {
	if change.Incident.Storm != nil {
		return // its incidents have the waits
	}
	var raised []string
	for i := range change.Steps {
		for _, q := range change.Steps[i].Queued {
			if q.Kind == notification.Open || q.Kind == notification.Escalate {
				raised = append(raised, q.Destination)
			}
		}
	}
	for _, lane := range change.Incident.Lanes {
		id := laneID{change.Incident.Fingerprint, lane.Destination}
		_, wasOpen := m.openSince[id]
		opens, atPager := lane.Open() && !wasOpen, m.media[lane.Destination] == notification.Pager

		held, ended := track(m.waitingSince, id, !lane.Hold.Until.IsZero(), at)
		if opens || slices.Contains(raised, lane.Destination) { // an opening that may be folded is not queued yet
			m.LongestDelay = max(m.LongestDelay, held)
		} else if ended {
			m.Unpaged++
		}
		clearFor, _ := track(m.clearSince, id, lane.State() == incident.StateRecovering, at)
		m.ClearHours += clearFor.Hours()

		if openFor, closes := track(m.openSince, id, lane.Open(), at); atPager && closes && openFor-clearFor <= m.longestWait {
			m.brief++
		}
		if atPager && opens {
			if m.paged++; held > 0 {
				m.late, m.waited = m.late+1, m.waited+held
			}
		}
	}
}

// track notes when a condition begins, and returns its length when it ends.
func track(since map[laneID]time.Time, id laneID, holds bool, at time.Time) (length time.Duration, ended bool) {
	began, held := since[id]
	switch {
	case holds && !held:
		since[id] = at
	case held && !holds:
		delete(since, id)
		return at.Sub(began), true
	}
	return 0, false
}
