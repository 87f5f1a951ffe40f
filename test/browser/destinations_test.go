package browser

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestAFailingDestinationIsAnnouncedAfterARestart(t *testing.T) {
	t.Parallel()
	findChromium(t)
	pager := fake.NewWebhook(t)
	pager.SetFault(func(fake.Request) *fake.Fault { return &fake.Fault{Status: http.StatusBadGateway} })
	gate := rig.Start(t, fmt.Sprintf("destinations: [{name: pager, webhook: {url: %q}}]\nroute: {destinations: [pager]}", pager.URL))
	fingerprint := gate.Post(rig.Firing("DiskFull", "critical", nil)).Incidents[0].Fingerprint
	gate.Until("the failure is stored", func() bool {
		timeline := gate.Incident(fingerprint).Timeline
		return timeline[len(timeline)-1].Event == "failed"
	})
	gate.Kill()
	// No attempt ends from here on, so the banner can only come from the store.
	pager.SetFault(func(r fake.Request) *fake.Fault {
		<-r.Context.Done()
		return &fake.Fault{Status: http.StatusBadGateway}
	})
	gate.Start()

	b := newTab(t, gate.URL)
	b.open("/")
	b.sees("#health", "pager is failing.", "1 incident waiting", "502")
	b.sees("#list", "pager (failing)")
}

func TestWhatPagerDutyAndSlackLeaveUndoneIsShown(t *testing.T) {
	t.Parallel()
	findChromium(t)
	pager, slack := fake.NewPagerDuty(t), fake.NewSlack(t)
	gate := rig.Start(t, fmt.Sprintf(`
destinations:
  - name: pager
    pagerduty: {routing_key: %s, url: %q, api_token: %s, api_url: %q, poll_interval: 300ms}
    fallback: chat
    fallback_after: 1s
  - name: chat
    slack: {token: %s, app_token: %s, channel: "#alerts", api_url: %q}
route: {destinations: [pager]}
`, fake.RoutingKey, pager.URL, fake.APIToken, pager.APIURL, fake.SlackToken, fake.SlackAppToken, slack.APIURL))
	resolved := gate.Post(rig.Firing("DiskFull", "critical", nil)).Incidents[0].Fingerprint
	gate.WaitDelivered()
	pager.ResolveByHand(fake.AlertKey{RoutingKey: fake.RoutingKey, DedupKey: pager.State().Events[0].DedupKey})
	pager.SetMaintenance(true)
	swallowed := gate.Post(rig.Firing("HostDown", "critical", nil)).Incidents[0].Fingerprint

	b := newTab(t, gate.URL)
	slack.Wait(t, "the fallback's post and a socket", func(s fake.SlackState) bool { return len(s.Posts) > 0 && s.Sockets > 0 })
	b.open("/incidents/" + swallowed)
	b.sees("main", "unconfirmed", "pager accepted the page, but opened no incident for it.")
	b.inspect("unconfirmed")
	b.open("/incidents/" + resolved)
	b.sees("main", "Resolved at pager by Test User", "but it still fires")
	b.inspect("resolved-at-pager")

	pager.Revoke(true)
	slack.LimitSockets(0)
	slack.DropSockets()
	gate.WaitLog("Could not poll")
	gate.Until("the socket is down", func() bool { return gate.Metric("alertgate_slack_socket_connected") == 0 })
	b.open("/")
	b.sees("#health", "pager cannot be polled.", "401", "Buttons in chat may not work.")
	b.sees("#list", "unconfirmed", "resolved at pager")
	b.inspect("destinations")

	pager.Revoke(false)
	slack.LimitSockets(1)
	b.counts("#health .banner", 0)
}
