package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

func TestAReloadChangesADestinationWhileAnIncidentIsOpen(t *testing.T) {
	t.Parallel()
	const oldKey, newKey = fake.RoutingKey, "AN0THERKEY0123456789abcdefABCDEF"
	for name, tc := range map[string]struct {
		name, key string
		pages     int
		orphaned  bool
	}{
		"renamed":  {name: "on-call", key: oldKey, pages: 1},
		"re-keyed": {name: "pager", key: newKey, pages: 2, orphaned: true},
		"removed":  {name: "other-team", key: newKey, pages: 2, orphaned: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, store := newOnCall(t), servers.Redis(t)
			config := func(name, key string) string {
				return storeIn(store) + fmt.Sprintf(`
route: {destinations: [%[1]s], resolve_after: 1s}
destinations: [{name: %[1]s, pagerduty: {routing_key: %s, url: %q}}]
`, name, key, o.pager.URL)
			}
			r, alert := rig.Start(t, config("pager", oldKey)), diskFull("critical", "a")
			fingerprint := wantDecision(t, r.Post(alert), "opened")
			r.WaitDelivered()

			// The new place must hear of it with no further webhook.
			o.timePage(tc.pages, func() {
				if !r.Reload(config(tc.name, tc.key)) {
					t.Fatal("the new file was refused")
				}
			})
			wantDecision(t, r.Post(alert.Resolved()), "recovering")
			r.Until("the incident has closed", func() bool { return r.Incident(fingerprint).State == "closed" })
			r.WaitDelivered()

			var want []rig.Loss
			if tc.orphaned {
				want = []rig.Loss{{Kind: "orphaned", Destination: "pager", Key: fingerprint}}
			}
			o.expectPages(tc.pages, len(want))
			if _, open := o.pager.State().Open[fake.AlertKey{RoutingKey: oldKey, DedupKey: fingerprint}]; open != tc.orphaned {
				t.Errorf("open under the old routing key: %t, want %t", open, tc.orphaned)
			}
			if got := r.Incident(fingerprint).Losses; !slices.Equal(got, want) {
				t.Errorf("the losses are %+v, want %+v", got, want)
			}
			for where, got := range map[string]int{
				"the list":    len(r.Incidents("losses=true")),
				"the gauge":   int(r.Metric("alertgate_incidents_with_losses")),
				"the counter": int(r.Metric("alertgate_losses_total", `kind="orphaned"`)),
			} {
				if got != len(want) {
					t.Errorf("%s has %d orphans, want %d", where, got, len(want))
				}
			}
		})
	}
}

func TestRetentionFreesRedis(t *testing.T) {
	t.Parallel()
	for name, retentionAtStart := range map[string]string{"from the start": "1s", "shortened by a reload": "30d"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store := servers.Redis(t)
			// The log has no echo of a resolve to wait for.
			config := func(retention string) string {
				return fmt.Sprintf(`
store: {retention: %s, redis: {url: %q}}
route: {destinations: [console], resolve_after: 1s, cooldown: 1s, max_hold: 0s}
destinations: [{name: console, log: {}}]
`, retention, store.URL)
			}
			incidentKeys := func() []string {
				keys, err := askRedis(t, store, "KEYS", "*").StringSlice()
				if err != nil {
					t.Fatal(err)
				}
				return slices.DeleteFunc(keys, func(key string) bool {
					// The report's rows have a retention of their own.
					return !strings.Contains(key, ":r:fp2:") && !strings.Contains(key, ":i:") || strings.HasSuffix(key, ":i:report")
				})
			}
			r := rig.Start(t, config(retentionAtStart))
			alerts := make([]rig.Alert, 100)
			for i := range alerts {
				alerts[i] = rig.Firing(fmt.Sprint("Rule", i), "critical", nil)
			}
			r.Post(alerts...)
			if held := len(incidentKeys()); held <= len(alerts) {
				t.Fatalf("Redis has %d keys, want a record for each incident, and indexes", held)
			}
			for i := range alerts {
				alerts[i] = alerts[i].Resolved()
			}
			r.Post(alerts...)
			if retentionAtStart != "1s" {
				r.Until("all have closed", func() bool { return r.Metric("alertgate_incidents", `state="closed"`) == float64(len(alerts)) })
				if !r.Reload(config("1s")) {
					t.Fatal("the new file was refused")
				}
			}
			r.Until("no record or index is left", func() bool { return len(incidentKeys()) == 0 })
		})
	}
}
