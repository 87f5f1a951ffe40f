package hygiene

import (
	"time"

	"github.com/alertgate/alertgate/internal/core/wire"
)

// AuditTag marks an incident that keeps coming back.
const AuditTag = "INFRA_AUDIT_REQUIRED"

// Audit flags the incidents that re-enter too often within a window.
type Audit struct {
	Window       time.Duration
	Reentries    int
	Destinations []string
	// Divert opens a flagged incident below critical at Destinations instead.
	Divert bool
}

// Entries is an incident's record with the audit.
type Entries struct {
	Current Window
	// Flagged is the latest window that was flagged. It stays listed after its end.
	Flagged Window
}

// Window is the re-entries since one first entry.
type Window struct {
	Start     time.Time
	Reentries int
	FlaggedAt time.Time
}

// Listed reports whether the incident has been flagged.
func (e Entries) Listed() bool { return !e.Flagged.FlaggedAt.IsZero() }

// EndOf returns when the current window is over, or zero if there is none.
func (a *Audit) EndOf(e Entries) time.Time {
	if a == nil || e.Current.Start.IsZero() {
		return time.Time{}
	}
	return e.Current.Start.Add(a.Window)
}

// Enter counts an entry, and reports whether this one flags the incident. The
// first in a window only starts it.
func (a *Audit) Enter(e Entries, now time.Time) (after Entries, flags bool) {
	if !now.Before(a.EndOf(e)) {
		e.Current = Window{Start: now}
		return e, false
	}
	e.Current.Reentries++
	if flags = e.Current.FlaggedAt.IsZero() && e.Current.Reentries >= a.Reentries; flags {
		e.Current.FlaggedAt = now
	}
	if !e.Current.FlaggedAt.IsZero() {
		e.Flagged = e.Current
	}
	return e, flags
}

// Flags reports whether the incident is flagged in a window that still runs.
func (a *Audit) Flags(e Entries, now time.Time) bool {
	return !e.Current.FlaggedAt.IsZero() && now.Before(a.EndOf(e))
}

// Wire lists the stored fields.
func (e *Entries) Wire(x *wire.Fields) {
	wire.Nested(x, 1, &e.Current, (*Window).wire)
	wire.Nested(x, 2, &e.Flagged, (*Window).wire)
}

func (w *Window) wire(x *wire.Fields) {
	x.Time(1, &w.Start)
	wire.Number(x, 2, &w.Reentries)
	x.Time(3, &w.FlaggedAt)
}
