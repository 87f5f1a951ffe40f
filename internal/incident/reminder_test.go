package incident_test

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/notification"
	"github.com/alertgate/alertgate/receiver"
)

// pagedWorld returns a world with one PagerDuty destination, and counts its triggers.
func pagedWorld(t *testing.T) (w *world, triggers *int) {
	w, triggers = newWorld(t), new(0)
	w.configure(`
route: {destinations: [pager]}
destinations: [{name: pager, pagerduty: {routing_key: "11111111111111111111111111111111", url: "http://127.0.0.1:1"}}]
`)
	w.onStep = func(incident.Event, incident.Outcome) {}
	w.onAttempt = func(*incident.Job, notification.Notification, string) { *triggers++ }
	return w, triggers
}

func (w *world) fireFor(wait time.Duration, startsAt time.Time) {
	w.post([]receiver.Alert{{Labels: model.LabelSet{"severity": "critical"}, StartsAt: startsAt}})
	w.runUntil(w.now.Add(wait))
}

func TestAnAlertThatKeepsRestartingStaysWithinTheTriggerBudget(t *testing.T) {
	w, triggers := pagedWorld(t)
	for w.now.Sub(worldStart) < 59*24*time.Hour {
		w.fireFor(30*time.Minute, w.now)
	}
	if *triggers < 90 || *triggers > 95 {
		t.Errorf("%d triggers in 59 days, want 90 to 95", *triggers)
	}
}

func TestARestartIsHeardThoughRemindersHaveSlowedDown(t *testing.T) {
	w, triggers := pagedWorld(t)
	for w.now.Sub(worldStart) < 30*24*time.Hour {
		w.fireFor(4*time.Hour, worldStart)
	}
	before := *triggers
	w.fireFor(10*time.Minute, w.now)
	if got := *triggers - before; got != 1 {
		t.Errorf("%d triggers within max_hold, want 1", got)
	}
}
