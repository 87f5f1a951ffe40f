package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/inforce"
)

func TestClosingSaysThatAlertmanagersIncidentStaysOpenUntilItsKeyIsKnown(t *testing.T) {
	const route = "route: {destinations: [pager]}\n"
	const shadow = route + "destinations: [{name: pager, log: {}}]"
	const live = route + "destinations: [{name: pager, pagerduty: {routing_key_file: key, url: 'http://127.0.0.1:9', take_over: true}}]"
	s := newSite(t, shadow)
	configure := func(yaml, place string) {
		cfg, err := config.Parse([]byte(yaml), "test.yml", "")
		if err == nil {
			err = s.engine.Versions.Configure(t.Context(), cfg, map[string]inforce.DestinationState{"pager": {Place: place}})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	hear := func() {
		s.call(http.MethodPost, "/webhook", `{"groupKey": "g", "alerts": [{"status": "firing", "labels": {"alertname": "Down"}, "startsAt": "2025-12-31T00:00:00Z"}]}`)
	}
	configure(shadow, "log")
	hear()
	path := "/api/v1/incidents/" + get[struct {
		Incidents []struct{ Fingerprint string }
	}](s, "/api/v1/incidents").Incidents[0].Fingerprint
	expect := func(staysOpen bool) {
		t.Helper()
		if got := get[struct{ Closing string }](s, path).Closing; strings.Contains(got, "at pager stays open") != staysOpen {
			t.Errorf("closing says %q", got)
		}
	}
	expect(false)
	configure(live, "pagerduty")
	if err := s.engine.Versions.Reconcile(t.Context()); err != nil {
		t.Fatal(err)
	}
	expect(true)
	hear()
	expect(false)
}
