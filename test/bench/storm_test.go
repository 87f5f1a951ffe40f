package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
)

// BenchmarkStorm sends 2,000 critical incidents of one cluster, and straight after
// them one of another. The rate limits and the storm's timers are the defaults.
func BenchmarkStorm(b *testing.B) {
	const incidents = 2000
	for _, name := range []string{"redis", "embedded"} {
		b.Run(name, func(b *testing.B) {
			pager, slack := fake.NewPagerDuty(b), fake.NewSlack(b)
			pager.Patience, slack.Patience = time.Minute, time.Minute
			config := fmt.Sprintf(`
route: {destinations: [pager, chat], storm: {by: [cluster]}}
destinations:
  - {name: pager, pagerduty: {routing_key: %s, url: %q}}
  - {name: chat, slack: {token: %s, channel: "#alerts", api_url: %q}}
`, fake.RoutingKey, pager.URL, fake.SlackToken, slack.APIURL)
			if name == "redis" {
				config += fmt.Sprintf("store: {redis: {url: %q}}\n", startRedis(b).URL)
			}
			r := rig.Start(b, config)
			flood := &contender{target: target{addresses: []string{strings.TrimPrefix(r.URL, "http://")}, path: "/webhook"}, load: scattered(incidents)}
			paged := func(text string) time.Time {
				pager.Wait(b, "a page with "+text, func(s fake.PagerDutyState) bool {
					return slices.ContainsFunc(s.Events, func(e fake.Event) bool { return strings.Contains(e.Payload.Summary, text) })
				})
				return time.Now()
			}

			start := time.Now()
			flood.preload(b, incidents/alertsPerWebhook)
			flooded := time.Now()
			r.Post(rig.Firing("Elsewhere", "critical", rig.Labels{"cluster": "us-1"}))
			other := paged("Elsewhere").Sub(flooded)
			count := fmt.Sprint(incidents-2, " criticals")
			storm := paged(count).Sub(start)
			slack.Wait(b, "the storm's post", func(s fake.SlackState) bool {
				return slices.ContainsFunc(s.Posts, func(m fake.Message) bool { return strings.Contains(m.Text, count) })
			})
			everywhere := time.Since(start)
			if other > 2*time.Second || everywhere > time.Minute {
				b.Errorf("the other cluster was paged after %v and the storm announced after %v, want 2s and 1m at most", other, everywhere)
			}
			report(b, map[string]float64{
				"flood-s": flooded.Sub(start).Seconds(), "other-ms": other.Seconds() * 1000, "storm-s": storm.Seconds(),
				"everywhere-s": everywhere.Seconds(), "pages": float64(len(pager.State().Created)),
			})
		})
	}
}
