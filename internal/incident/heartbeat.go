package incident

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/internal/wire"
	"github.com/alertgate/alertgate/routing"
)

// When Prometheus dies, Alertmanager resolves all its alerts. So while the
// heartbeat of a source is missing, what has cleared there is not believed.

const (
	// maxSources bounds the header of an incident that spans many clusters.
	maxSources = 200
	// A lane that waits for a heartbeat looks again every resolve_after, within these.
	minHeartbeatRecheck = time.Second
	maxHeartbeatRecheck = time.Minute
)

// Heartbeat is a configured heartbeat, as far as incidents need to know it.
type Heartbeat struct {
	Name string
	By   routing.LabelList
}

// BeatSource names one source of a heartbeat, as in prometheus{cluster="eu-1"}. It is stored.
type BeatSource string

// SourceOf returns the source that an alert, or a beat, comes from.
func (h Heartbeat) SourceOf(labels model.LabelSet) BeatSource {
	if h.By == "" {
		return BeatSource(h.Name)
	}
	return BeatSource(cut(h.Name+h.By.Of(labels).String(), briefDetailBytes))
}

// noteSources remembers where a member that has just cleared came from.
func (s *step) noteSources(m *member) {
	if len(s.env.Heartbeats) > 0 && s.Storm == nil {
		s.noteSourcesOf(setOf(s.detail(m).labels))
	}
}

func (s *step) noteSourcesOf(labels model.LabelSet) {
	for _, h := range s.env.Heartbeats {
		s.noteSource(h.SourceOf(labels))
	}
}

func (s *step) noteSource(source BeatSource) {
	if !slices.Contains(s.clearedFrom, source) {
		s.clearedFrom = append(s.clearedFrom[max(0, len(s.clearedFrom)-maxSources+1):], source)
	}
}

// silentSource returns a source of the incident's cleared members whose heartbeat is
// missing. If there is none, it returns when the last of them came back.
func (s *step) silentSource() (silent BeatSource, backAt time.Time) {
	for _, source := range s.clearedFrom {
		at, wasSilent := s.env.SilentUntil[source]
		if wasSilent && at.IsZero() {
			return source, at
		}
		backAt = latest(backAt, wire.Rounded(at))
	}
	return "", backAt
}

// watchHeartbeat keeps up to date why a lane does not close.
func (s *step) watchHeartbeat(l *Lane) {
	var silent BeatSource
	if l.State() == StateRecovering && l.Recovery.ending != notification.Expired {
		silent, _ = s.silentSource()
	}
	if silent != l.Recovery.WaitsFor {
		l.Recovery.WaitsFor, l.marks = silent, l.marks|markChanged
		if silent != "" {
			s.log(TimelineEntry{cause: causeHeartbeatMissing, Destination: l.Destination, Detail: string(silent)})
		}
	}
}
