package incident

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/clip"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/routing"
)

// When Prometheus dies, Alertmanager resolves all its alerts. So while the
// heartbeat of a source is missing, what has cleared there is not believed.

// maxSources bounds the header of an incident that spans many clusters.
const maxSources = 200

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
	return BeatSource(clip.Text(h.Name+h.By.Of(labels).String(), members.BriefBytes))
}

// noteSources remembers where a member that has just cleared came from.
func (s *step) noteSources(labels model.LabelSet) {
	for _, h := range s.env.Heartbeats {
		if source := h.SourceOf(labels); !slices.Contains(s.clearedFrom, source) {
			s.clearedFrom = append(s.clearedFrom[max(0, len(s.clearedFrom)-maxSources+1):], source)
		}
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
		backAt = when.Latest(backAt, wire.Rounded(at))
	}
	return "", backAt
}

// watchHeartbeat keeps up to date why a lane does not close.
func (l *laneStep) watchHeartbeat() {
	var silent BeatSource
	if l.State() == StateRecovering && l.Recovery.Ending != notification.Expired {
		silent, _ = l.s.silentSource()
	}
	if silent != l.WaitsFor {
		l.WaitsFor, l.marks = silent, l.marks|markChanged
		if silent != "" {
			l.log(TimelineEntry{cause: causeHeartbeatMissing, Detail: string(silent)})
		}
	}
}
