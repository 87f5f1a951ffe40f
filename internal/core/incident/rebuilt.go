package incident

import (
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/routing"
)

// A lane that is rebuilt from journals, after an emptied store or a damaged record, has its ticket's severity.
// That it was lowered is no fact, and that it was closed may be in a journal that has yet to come.
// So the problem may have been better for long, and its return must then be announced.

func (l *laneStep) rebuilt() bool {
	return l.Open() && (when.Earliest(l.s.FirstSeen, l.OpenedAt).Before(l.s.env.StoreBorn) || l.s.wasDamaged())
}

// backdateRecovery is for the improvements that a replay has just shown.
func (l *laneStep) backdateRecovery() {
	s, r := l.s, &l.Recovery
	if !l.rebuilt() {
		return
	}
	if r.LowSince.Equal(s.now) {
		r.LowSince = s.now.Add(-l.Policy.ResolveAfter)
	}
	if r.ClearSince.Equal(s.now) {
		r.ClearSince = when.Earliest(s.ReportedAt(), s.now)
	}
}

// finishRecovery closes or lowers a lane for a new alert, if only caution has kept it from that.
func (l *laneStep) finishRecovery() {
	s, r := l.s, &l.Recovery
	switch {
	case !l.rebuilt() || !s.payload.firing || !l.marks.has(markNews) || s.env.CutOff || l.WaitsFor != "":
	case !r.ClearSince.IsZero() && s.due(r.ClearSince.Add(l.CloseAfter())):
		l.carryOut(l.Close(r.Ending, s.now))
		if !l.Acknowledged.Snoozed {
			l.Acknowledged.end()
		}
	case !r.LowSince.IsZero() && s.due(r.LowSince.Add(l.Policy.ResolveAfter)) && l.want.Active >= l.Severity && l.Severity > routing.Info:
		l.carryOut(l.Lower(l.Severity - 1))
	}
}
