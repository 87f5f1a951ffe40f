package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/lane"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// Incident is the state of one fingerprint.
type Incident struct {
	Fingerprint fingerprint.Fingerprint

	FirstSeen time.Time // zero while only resolves have been heard
	Since     time.Time // start of the latest episode
	EndedAt   time.Time // zero while anything fires, is open or is undelivered
	WakeAt    time.Time // the next timer, or zero

	// ChangedAt is the latest step that was more than a repeat, if Env.Journals.
	ChangedAt time.Time

	Lanes  []*Lane
	Losses []Loss
	// lossesSettled is the time of the latest loss that was mended or dismissed.
	lossesSettled time.Time

	// The entries of the hygiene rules.
	Drop          hygiene.Drop
	dropDeletedAt time.Time
	Reentries     hygiene.Entries
	Sighting      hygiene.Sighting

	// actionIDs are hashes of the latest, to recognise a repeat.
	actionIDs []uint64

	// Storm is nil unless the incident is a storm page.
	Storm *Storm
	// Width is that of the latest storm that counted the incident. pagedInStorm says that it went out as itself.
	Width        Width
	pagedInStorm bool
	counter      *counter     // nil unless the record only counts openings
	clearedFrom  []BeatSource // where this episode's cleared members came from

	members.Set
	awaited census // zero unless the store has lost members
	// settleAt is when the other replicas have had time to follow a replay with theirs.
	settleAt time.Time
	timeline timeline
	episodes episodes
	figures  figures

	peak routing.Severity // of the latest episode
	gone bool             // see Gone; not stored
	// additions counts those that the header was read with. It is not stored.
	additions int
}

// New returns an incident that nothing has happened to.
func New(fp fingerprint.Fingerprint) *Incident { return &Incident{Fingerprint: fp} }

// State summarises an incident or a lane.
type State = lane.State

// An incident is in the first of these states that one of its lanes is in.
const (
	StateOpen       = lane.Open
	StateHeld       = lane.Held
	StateRecovering = lane.Recovering
	StateClosed     = lane.Closed
)

// States lists every State, the most urgent first.
var States = []State{StateOpen, StateHeld, StateRecovering, StateClosed}

// State returns the most urgent state among the lanes.
func (inc *Incident) State() State {
	for _, state := range States {
		for _, l := range inc.Lanes {
			if l.State() == state {
				return state
			}
		}
	}
	return StateClosed
}

// Active reports whether a member fires or a lane has anything left to do.
func (inc *Incident) Active() bool {
	return inc.Fires() || slices.ContainsFunc(inc.Lanes, func(l *Lane) bool { return !l.idle() })
}

// Lane returns the lane to a destination, or nil.
func (inc *Incident) Lane(destination string) *Lane {
	for _, l := range inc.Lanes {
		if l.Destination == destination {
			return l
		}
	}
	return nil
}

// Undelivered reports whether a lane has anything to send.
func (inc *Incident) Undelivered() bool { return slices.ContainsFunc(inc.Lanes, (*Lane).Undelivered) }

// Gone reports that nothing is left to remember, so the record can be deleted.
func (inc *Incident) Gone() bool { return inc.gone }

// Severity is the highest among the firing members or, when none fires, the
// highest that the latest episode reached.
func (inc *Incident) Severity() routing.Severity {
	level, _ := inc.Levels()
	return cmp.Or(level, inc.peak)
}

// Muted reports whether alerts fire, and none of them can notify. It needs the header alone.
func (inc *Incident) Muted() bool {
	_, active := inc.Levels()
	return inc.Storm == nil && inc.Fires() && active == 0
}

// Holds reports whether one of some loaded members belongs to the episode under way.
func (inc *Incident) Holds(ids ...members.ID) bool {
	return slices.ContainsFunc(ids, func(id members.ID) bool {
		fires, clearedAt := inc.LastFired(id)
		return fires || !clearedAt.IsZero() && !inc.betweenEpisodes() && !clearedAt.Before(inc.Since)
	})
}

// betweenEpisodes reports whether no episode is under way.
func (inc *Incident) betweenEpisodes() bool {
	return !inc.Fires() && !slices.ContainsFunc(inc.Lanes, (*Lane).Open)
}

// beginEpisode starts one, unless one is under way.
func (s *step) beginEpisode(at time.Time, labels model.LabelSet) {
	if s.FirstSeen = when.Earliest(s.FirstSeen, at); s.betweenEpisodes() {
		s.startEpisode(at, labels)
	}
}

func (s *step) startEpisode(at time.Time, labels model.LabelSet) {
	s.turnEpisode(at)
	s.Since, s.peak, s.clearedFrom = at, 0, nil
	if s.env.Reports {
		s.startRow(at, members.LabelsOf(labels))
	}
}
