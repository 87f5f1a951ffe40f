package incident_test

import (
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
)

const pagerAndChat = `
route: {destinations: [pager, chat], resolve_after: 5m, max_resolve_after: 0s, max_hold: 0s}
destinations:
  - {name: pager, pagerduty: {routing_key: "11111111111111111111111111111111", url: "http://127.0.0.1:1"}}
  - {name: chat, slack: {token: xoxb-1, channel: "#alerts", api_url: "http://127.0.0.1:1/"}}
`

// flap fires for one time, and stays clear for another.
func (s *scenario) flap(firing, calm time.Duration) {
	s.post(s.alerts(false, []string{"a/critical"}))
	s.runUntil(s.now.Add(firing))
	s.post(s.alerts(true, []string{"a/critical"}))
	s.runUntil(s.now.Add(calm))
}

func TestAnOpeningCountsEveryEpisodeAndTheHeaderStaysSmall(t *testing.T) {
	s := newScenario(t, new(strings.Builder), pagerAndChat)
	var told notification.History
	s.onAttempt = func(_ *incident.Job, n notification.Notification, _ string) {
		if n.Kind == notification.Open {
			told = n.History
		}
	}
	var early int
	for i := range 101 {
		firing := 150 * time.Second
		if i >= 80 { // the ones that are listed are not the usual ones
			firing = 20 * time.Minute
		}
		if s.flap(firing, time.Hour-firing); i == 10 {
			early = len(s.header)
		}
	}
	if want := (notification.History{Episodes: 100, Span: 100 * time.Hour, ClearsWithin: 3 * time.Minute}); told != want {
		t.Errorf("the last opening had %+v, want %+v", told, want)
	}
	past := s.whole().PastEpisodes()
	if len(past) != incident.KeptEpisodes {
		t.Fatalf("%d episodes are listed", len(past))
	}
	for i, e := range past {
		if want := worldStart.Add(time.Duration(100-i) * time.Hour); !e.Since.Equal(want) || e.Pages != 1 {
			t.Errorf("episode %d is %+v, want one page at %v", i, e, want)
		}
	}
	if grown := len(s.header) - early; grown > 32 {
		t.Errorf("90 more episodes added %d bytes to the header", grown)
	}
}

func TestFlapsDoNotPushOutTheOpening(t *testing.T) {
	s := newScenario(t, new(strings.Builder), pagerAndChat)
	for range 200 {
		s.flap(time.Minute, time.Minute)
	}
	entries := s.whole().Timeline()
	if len(entries) != incident.TimelineLength || entries[0].Event() != "opened" || entries[2].Effect != incident.Paged || entries[3].Effect != incident.Posted {
		t.Fatalf("%d entries, which begin with %+v", len(entries), entries[:4])
	}
	for i := 1; i < len(entries); i++ {
		if omitted := entries[i].OmittedSince(entries[i-1]); omitted > 0 != (i == 4) {
			t.Errorf("%d entries are omitted before number %d", omitted, i)
		}
	}
}
