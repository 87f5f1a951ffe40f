package incident_test

import (
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/routing"
)

func TestAHandoverKeepsTheClosingOfAPausedReplicasPost(t *testing.T) {
	t.Parallel()
	const yaml = `
route: {destinations: [chat]}
destinations: [{name: chat, slack: {token: xoxb-1, channel: "#alerts", api_url: "http://127.0.0.1:1/"}}]`
	for name, meanwhile := range map[string]func(journal, store *scenario){
		"the handover failed": func(journal, _ *scenario) {
			journal.step(incident.Freeze{Owner: 100, Undo: true})
		},
		"the incident is in the journal again": func(journal, store *scenario) {
			store.step(incident.Adopt{From: journal.whole()})
			journal.step(incident.Forget{})
			alert := journal.alert(false, "a/warning")
			journal.step(incident.OutageAlerts{
				Alerts:    incident.Alerts{Fields: func() []fingerprint.Value { return nil }, Alerts: []incident.Alert{incident.NewAlertVia(routing.Via{}, &alert, "", journal.env.Router)}},
				LastKnown: store.head().LastKnown(), WantedAt: journal.now,
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var sent strings.Builder
			store, journal := newScenario(t, &sent, yaml), newScenario(t, new(strings.Builder), yaml)
			journal.env.OnJournal, journal.lastOwner = true, 10
			store.post(store.alerts(false, []string{"a/warning"}))
			store.runUntil(worldStart.Add(time.Minute))

			journal.post(journal.alerts(false, []string{"a/warning"}))
			job := journal.claim("chat")
			journal.now = store.now
			journal.step(incident.Freeze{Owner: 100})
			meanwhile(journal, store)
			journal.step(incident.Delivered{Job: job, Receipt: "late"})

			sent.Reset()
			store.step(incident.Adopt{From: journal.whole()})
			store.runUntil(store.now)
			if want := "  1m chat: close warning [a] as duplicate message=late\n"; sent.String() != want {
				t.Errorf("sent %q, want %q", sent.String(), want)
			}
		})
	}
}

func TestAHandoverDoesNotReturnToAKeyThatIsStillAcknowledged(t *testing.T) {
	t.Parallel()
	const yaml = `
route: {destinations: [pager]}
destinations: [{name: pager, pagerduty: {routing_key: "11111111111111111111111111111111", url: "http://127.0.0.1:1"}}]`
	var sent strings.Builder
	store, journal := newScenario(t, &sent, yaml), newScenario(t, new(strings.Builder), yaml)
	journal.env.OnJournal, journal.lastOwner = true, 10
	store.post(store.alerts(false, []string{"a/warning"}))
	store.runUntil(worldStart.Add(time.Second))
	store.step(incident.Action{Verb: incident.Snooze, For: time.Minute})
	store.runUntil(worldStart.Add(30 * time.Second))

	journal.now = store.now
	journal.post(journal.alerts(false, []string{"b/critical"}))
	journal.runUntil(journal.now)

	store.conditions["pager"] = paused
	store.runUntil(worldStart.Add(2 * time.Minute)) // the snooze runs out, and the lane moves to its other key
	store.step(incident.Adopt{From: journal.whole()})
	sent.Reset()
	store.conditions["pager"] = healthy
	store.runUntil(store.now)
	const want = `  2m pager: open warning [b a] key=fp:warning
  2m pager: close warning [b a] as escalated key=fp
  2m pager: escalate critical [b a] from warning key=fp:warning
`
	if sent.String() != want {
		t.Errorf("sent %q, want %q", sent.String(), want)
	}
}
