package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

func TestGoingLiveTakesOverAcknowledgedIncidents(t *testing.T) {
	t.Parallel()
	servers.FindAlertmanager(t)
	o := newOnCall(t)
	o.pager.Now = func() time.Time { return time.Now().Add(-time.Minute) } // so that people act well before going live
	am := rig.StartAlertmanager(t, strings.Replace(rig.AlertmanagerConfig(), "webhook_configs:",
		fmt.Sprintf("pagerduty_configs: [{routing_key: %s, url: %q}]", fake.RoutingKey, o.pager.URL), 1))
	waitFor := func(created, open int) (state fake.PagerDutyState) {
		t.Helper()
		o.pager.Wait(t, fmt.Sprintf("%d pages, %d open", created, open), func(s fake.PagerDutyState) bool {
			state = s
			return len(s.Created) == created && len(s.Open) == open
		})
		return state
	}
	calm, rising := rig.Firing("Calm", "critical", nil), rig.Firing("Rising", "warning", nil)
	calm.StartsAt, rising.StartsAt = time.Now().Add(-time.Hour), time.Now().Add(-time.Hour)
	am.Send(calm, rising)
	keys := waitFor(2, 2).Created
	for _, key := range keys {
		o.pager.Change(fake.AlertKey{RoutingKey: fake.RoutingKey, DedupKey: key}, "acknowledged", "Bo Peep")
	}

	t.Log("Going live wakes nobody, and the acknowledgements are taken over.")
	gate := rig.Start(t, strings.Replace(o.config("route: {destinations: [pager], resolve_after: 1s, escalation: update}\n"), "pagerduty: {",
		fmt.Sprintf("pagerduty: {take_over: true, api_token: %s, api_url: %q, poll_interval: 300ms, ", fake.APIToken, o.pager.APIURL), 1))
	am.Reload(rig.AlertmanagerConfig(gate))
	gate.Until("both are acknowledged", func() bool {
		incidents := gate.Incidents("")
		return len(incidents) == 2 && !slices.ContainsFunc(incidents, func(i rig.Incident) bool { return i.Acknowledged.By != "Bo Peep" })
	})
	gate.WaitWebhooks(8) // longer than resolve_after, which would end an acknowledgement that covered no alert
	gate.WaitDelivered()
	o.expectPages(2, 2)

	t.Log("A rise wakes someone, and resolves Alertmanager's incident.")
	critical := rig.Firing("Rising", "critical", nil)
	am.Send(critical)
	if key := waitFor(3, 2).Created[2]; !fingerprints.MatchString(key) {
		t.Errorf("the rise paged under %q", key)
	}

	t.Log("Nothing is left open, and a later episode wakes someone.")
	am.Send(calm.Resolved(), rising.Resolved(), critical.Resolved())
	waitFor(3, 0)
	am.Send(rig.Firing("Calm", "critical", nil))
	waitFor(4, 1)
}
