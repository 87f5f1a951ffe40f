package engine_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
)

const (
	teamCount    = 4
	declareCause = "causes: [{matchers: ['alertname=\"ZoneDown\"'], equal: [cluster, zone]}]\n"
)

// teamsZone gives each of some teams a pager. What names no team goes to "pager".
func teamsZone(t *testing.T, more string) *zone {
	var routes, pagers strings.Builder
	for i := range teamCount {
		fmt.Fprintf(&routes, "    - {matchers: ['team=\"%d\"'], destinations: [team%[1]d]}\n", i)
		fmt.Fprintf(&pagers, "  - {name: team%d, pagerduty: {routing_key: k%031[1]d, url: \"http://127.0.0.1:1\"}}\n", i)
	}
	z := zoneOf(newCluster(t))
	yaml := more + strings.Replace(stormConfig, "  routes:\n", "  routes:\n"+routes.String(), 1) + pagers.String()
	z.add(yaml)
	z.add(yaml)
	z.pass(time.Second)
	return z
}

func TestAStormSpansTeamsAndWakesEachAtOnce(t *testing.T) {
	t.Parallel()
	z := teamsZone(t, "")
	for i := range teamCount {
		z.fire(fmt.Sprint("A/", i), fmt.Sprint("team=", i))
		z.told(time.Second, fmt.Sprintf("open A/%d in team%[1]d", i))
	}
	equal(t, "the width", z.last().Width, "4 incidents at 4 destinations in cluster=eu-1 since 00:00 UTC, as of 00:00")
	z.fire("B C", "team=0")
	z.fire("D E", "team=3")
	z.told(stormGather+time.Second, "open storm1 of 2 in team0")
	z.told(stormWindow-stormGather, "open storm2 of 2 in team3")
}

func TestEachTeamIsToldOnceOfACausesSymptoms(t *testing.T) {
	t.Parallel()
	z := teamsZone(t, declareCause)
	z.fire("X Y Z", "zone=a")
	z.told(stormGather/2, "open X", "open Y")
	z.fire("ZoneDown", "zone=b")
	z.told(stormGather, "open ZoneDown", "open Z")

	z.fire("A", "zone=b", "team=0")
	z.fire("Elsewhere", "zone=c", "team=1")
	z.told(moment, "open Elsewhere in team1")
	z.told(stormGather, "open storm1 of 1 in team0")
	equal(t, "the cause", fmt.Sprint(z.last().Cause.Rule, z.last().Cause.Destinations), "ZoneDown[pager]")

	z.told(2 * stormWindow)
	z.fire("B C", "zone=b", "team=0")
	z.told(stormWindow+moment, "remind storm1 of 3 in team0")

	z.clear("ZoneDown A B")
	z.told(resolveAfter - moment)
	z.told(2*moment, "close ZoneDown as resolved", "open C in team0", "close storm1 as dispersed in team0")
}

func TestACauseThatReturnsKeepsItsSymptoms(t *testing.T) {
	t.Parallel()
	z := teamsZone(t, declareCause)
	z.fire("ZoneDown A", "zone=b")
	z.told(stormGather+moment, "open ZoneDown", "open storm1 of 1")
	for range 4 {
		z.clear("ZoneDown")
		z.told(resolveAfter - moment)
		z.fire("ZoneDown", "zone=b")
		z.told(resolveAfter / 2)
	}
}

// Each incident here lasts, so a page that has named its rule stays open.
func TestEveryRuleWakesItsDestinationWithinTheWindow(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random, z := rand.New(rand.NewPCG(seed, 0)), teamsZone(t, declareCause)
			type need struct{ destination, rule string }
			waiting, woken := map[need]time.Time{}, map[need]bool{}
			second := func() {
				z.pass(time.Second)
				for _, n := range z.sent[z.checked:] {
					if n.Kind != notification.Open {
						continue
					}
					woken[need{n.Destination, n.Cause.Rule}] = true
					for _, a := range n.Alerts {
						woken[need{n.Destination, string(a.Labels["alertname"])}] = true
					}
				}
				z.checked = len(z.sent)
				for n, since := range waiting {
					if !woken[n] && z.now.Sub(since) > stormWindow+moment {
						t.Fatalf("%v has waited since %v", n, since)
					}
				}
			}
			causeAt, caused := random.IntN(60), false
			for i := range 40 {
				if i == causeAt {
					z.fire("ZoneDown", "zone=b")
					caused = true
				}
				team, rule, zone := random.IntN(teamCount), fmt.Sprint("R", random.IntN(8)), []string{"a", "b"}[random.IntN(2)]
				z.fire(fmt.Sprint(rule, "/", i), fmt.Sprint("team=", team), "zone="+zone)
				if caused && zone == "b" {
					rule = "ZoneDown"
				}
				n := need{fmt.Sprint("team", team), rule}
				waiting[n] = cmp.Or(waiting[n], z.now)
				for range 1 + random.IntN(1+random.IntN(30)) {
					second()
				}
			}
			for range int(stormWindow/time.Second) + 5 {
				second()
			}
		})
	}
}
