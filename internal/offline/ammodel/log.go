package ammodel

import (
	"maps"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

// The defaults of Alertmanager's --data.maintenance-interval and --data.retention.
const (
	maintenanceInterval = 15 * time.Minute
	retention           = 120 * time.Hour
)

// notificationLog has what each integration was last told of each group. It outlasts the group.
type notificationLog struct {
	entries   map[logKey]*logEntry
	collected time.Time
}

type logKey struct {
	group       string
	integration *amconfig.Integration
}

type logEntry struct {
	at, expires time.Time
	resolved    map[model.Fingerprint]bool // false for those that fired
	firing      int
}

func (l *notificationLog) write(key logKey, alerts []*alert, now time.Time, repeat time.Duration) {
	e := &logEntry{at: now, expires: now.Add(min(2*repeat, retention)), resolved: make(map[model.Fingerprint]bool, len(alerts))}
	for _, a := range alerts {
		if e.resolved[a.id] = a.Resolved; !a.Resolved {
			e.firing++
		}
	}
	l.entries[key] = e
}

// collect drops the entries that had expired at the last maintenance.
func (l *notificationLog) collect(now time.Time) {
	if last := now.Truncate(maintenanceInterval); last.After(l.collected) {
		l.collected = last
		maps.DeleteFunc(l.entries, func(_ logKey, e *logEntry) bool { return e.expires.Before(last) })
	}
}

// outdated reports whether a notification is due. A nil entry has told nothing.
func (e *logEntry) outdated(alerts []*alert, sendResolved bool, repeatBefore time.Time) bool {
	if e == nil {
		e = &logEntry{}
	}
	var anyFiring, newResolve bool
	for _, a := range alerts {
		resolved, told := e.resolved[a.id]
		isNew := !told || resolved != a.Resolved
		if isNew && !a.Resolved {
			return true
		}
		anyFiring, newResolve = anyFiring || !a.Resolved, newResolve || isNew
	}
	if !anyFiring {
		return e.firing > 0
	}
	return sendResolved && newResolve || e.at.Before(repeatBefore)
}
