package incident_test

import (
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/routing"
)

const (
	toChat = `
route: {destinations: [chat]}
destinations: [{name: chat, slack: {token: xoxb-1, channel: "#alerts", api_url: "http://127.0.0.1:1/"}}]`
	toPager = `
route: {destinations: [pager], escalation: update}
destinations: [{name: pager, pagerduty: {routing_key: "11111111111111111111111111111111", url: "http://127.0.0.1:1"}}]`
)

// storeAndJournal returns two copies of an incident. The store's copy writes its notifications to sent.
func storeAndJournal(t *testing.T, yaml string) (store, journal *scenario, sent *strings.Builder) {
	sent = new(strings.Builder)
	store, journal = newScenario(t, sent, yaml), newScenario(t, new(strings.Builder), yaml)
	journal.env.OnJournal, journal.lastOwner = true, 10
	return store, journal, sent
}

func (s *scenario) postInOutage(text string, known incident.LastKnown) {
	alert := s.alert(false, text)
	s.step(incident.OutageAlerts{
		Alerts:    incident.Alerts{Fields: func() []fingerprint.Value { return nil }, Alerts: []incident.Alert{incident.NewAlertVia(routing.Via{}, &alert, "", s.env.Router)}},
		LastKnown: known, WantedAt: s.now,
	})
}

// handOver adopts the journal's copy, and checks what is then sent at once.
func (s *scenario) handOver(journal *scenario, sent *strings.Builder, want string) {
	s.t.Helper()
	sent.Reset()
	s.step(incident.Adopt{From: journal.whole()})
	for destination := range s.conditions {
		s.conditions[destination] = healthy
	}
	s.runUntil(s.now)
	if sent.String() != want {
		s.t.Errorf("sent:\n%swant:\n%s", sent, want)
	}
}

func TestAHandoverKeepsTheClosingOfAPausedReplicasPost(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(journal, store *scenario){
		"the handover failed": func(journal, _ *scenario) {
			journal.step(incident.Freeze{Owner: 100, Undo: true})
		},
		"the incident is in the journal again": func(journal, store *scenario) {
			store.step(incident.Adopt{From: journal.whole()})
			journal.step(incident.Forget{})
			journal.postInOutage("a/warning", store.head().LastKnown())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, journal, sent := storeAndJournal(t, toChat)
			store.post(store.alerts(false, []string{"a/warning"}))
			store.runUntil(worldStart.Add(time.Minute))

			journal.post(journal.alerts(false, []string{"a/warning"}))
			job := journal.claim("chat")
			journal.now = store.now
			journal.step(incident.Freeze{Owner: 100})
			meanwhile(journal, store)
			journal.step(incident.Delivered{Job: job, Receipt: "late"})

			store.handOver(journal, sent, "  1m chat: close warning [a] as duplicate message=late\n")
		})
	}
}

func TestAHandoverDoesNotReturnToAKeyThatIsStillAcknowledged(t *testing.T) {
	t.Parallel()
	store, journal, sent := storeAndJournal(t, toPager)
	store.post(store.alerts(false, []string{"a/warning"}))
	store.runUntil(worldStart.Add(time.Second))
	store.step(incident.Action{Verb: incident.Snooze, For: time.Minute})
	store.runUntil(worldStart.Add(30 * time.Second))

	journal.now = store.now
	journal.post(journal.alerts(false, []string{"b/critical"}))
	journal.runUntil(journal.now)

	store.conditions["pager"] = paused
	store.runUntil(worldStart.Add(2 * time.Minute)) // the snooze runs out, and the lane moves to its other key
	store.handOver(journal, sent, `  2m pager: open warning [b a] key=fp:warning
  2m pager: close warning [b a] as escalated key=fp
  2m pager: escalate critical [b a] from warning key=fp:warning
`)
}

func TestAHandoverEscalatesWhatAJournalOnlyAssumedToBeKnown(t *testing.T) {
	t.Parallel()
	store, journal, sent := storeAndJournal(t, toPager)
	store.post(store.alerts(false, []string{"a/critical"}))
	store.runUntil(store.now)
	lastKnown := store.head().LastKnown()
	store.post(store.alerts(true, []string{"a/critical"}))
	store.runUntil(worldStart.Add(2 * time.Hour))
	store.post(store.alerts(false, []string{"a/warning"}))
	store.runUntil(store.now.Add(2 * time.Hour))

	journal.now = store.now
	journal.postInOutage("a/critical", lastKnown)
	store.handOver(journal, sent, "  4h pager: escalate critical [a] from warning key=fp\n")
}

func TestAHandoverKeepsAnUndeliveredOpeningThatWasWorse(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ yaml, destination, want string }{
		"pager": {toPager, "pager", `  11m pager: open critical [a] key=fp
  11m pager: close critical [a] as resolved key=fp
  11m pager: close warning [a] as duplicate key=fp
  11m pager: open warning [a] key=fp
`},
		"chat": {toChat, "chat", `  11m chat: open critical [a]
  11m chat: close critical [a] as resolved message=11m
  11m chat: close warning [a] as duplicate message=10m
  11m chat: open warning [a]
`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, journal, sent := storeAndJournal(t, c.yaml)
			store.conditions[c.destination] = paused
			store.post(store.alerts(false, []string{"a/critical"}))
			store.post(store.alerts(true, []string{"a/critical"}))
			store.runUntil(worldStart.Add(10 * time.Minute))

			journal.now = store.now
			journal.post(journal.alerts(false, []string{"a/warning"}))
			journal.runUntil(journal.now)
			store.now = store.now.Add(time.Minute)
			store.handOver(journal, sent, c.want)
		})
	}
}
