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
	// Pages counts openings, escalations and reminders. Posts counts those to a chat instead.
	Pages, Posts int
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
}

// compareSent puts fewer pages first, and then fewer posts.
func (f Figures) compareSent(other Figures) int {
	return cmp.Or(cmp.Compare(f.Pages, other.Pages), cmp.Compare(f.Posts, other.Posts))
}

func measure(ctx context.Context, cfg config.Config, entries []history.Entry) (Figures, error) {
	// The canary watches all rules at once, and holds back none of them.
	cfg.Hygiene.Canary = nil
	m := meter{waitingSince: map[laneID]time.Time{}, clearSince: map[laneID]time.Time{}, names: replay.NewNameWatch()}
	for _, d := range cfg.Destinations {
		if d.Provider.Traits().Medium == notification.Chat {
			m.chats = append(m.chats, d.Name)
		}
	}
	machine := replay.NewMachine(&cfg, m.watch)
	for i := range entries {
		if _, err := machine.Feed(ctx, entries[i].At, &entries[i].Payload); err != nil {
			return Figures{}, err
		}
	}
	err := machine.Finish(ctx)
	m.LongestUnnamed, m.NeverNamed, m.namedLate = time.Duration(m.names.LongestSeconds*float64(time.Second)), m.names.Never, m.names.Late
	return m.Figures, err
}

type laneID struct {
	fingerprint fingerprint.Fingerprint
	destination string
}

// meter takes Figures from the changes that the gate commits.
type meter struct {
	Figures
	waitingSince, clearSince map[laneID]time.Time
	names                    *replay.NameWatch
	chats                    []string
}

func (m *meter) watch(at time.Time, change *ledger.Change) {
	m.names.Watch(at, change)
	var raised []string
	for i := range change.Steps {
		for _, q := range change.Steps[i].Queued {
			rise := q.Kind == notification.Open || q.Kind == notification.Escalate
			if rise {
				raised = append(raised, q.Destination)
			}
			switch {
			case q.Echo || !rise && q.Kind != notification.Remind:
			case slices.Contains(m.chats, q.Destination):
				m.Posts++
			default:
				m.Pages++
			}
		}
	}
	if change.Incident.Storm != nil {
		return // its incidents have the waits
	}
	for _, lane := range change.Incident.Lanes {
		id := laneID{change.Incident.Fingerprint, lane.Destination}
		if wait, ended := track(m.waitingSince, id, !lane.Hold.Until.IsZero(), at); ended {
			// An opening that may be folded is not queued yet.
			if slices.Contains(raised, lane.Destination) || lane.Open() && at.Sub(lane.OpenedAt) < time.Millisecond {
				m.LongestDelay = max(m.LongestDelay, wait)
			} else {
				m.Unpaged++
			}
		}
		clearFor, _ := track(m.clearSince, id, lane.State() == incident.StateRecovering, at)
		m.ClearHours += clearFor.Hours()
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
