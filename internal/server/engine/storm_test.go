package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/receiver"
)

func TestStormsCountEachClusterAndSeverityApart(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C D", "cluster=us-1")
	z.fire("E F", "severity=warning")
	z.told(time.Second, "open C", "open D", "open E", "open F")
	z.told(stormWindow)
	z.fire("G H")
	z.told(time.Second, "open G", "open H")
}

func TestAStormGoesOutInPlaceOfLaterOpenings(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C D")
	z.told(stormGather / 2)
	z.fire("E")
	z.told(stormGather/2+time.Second, "open storm1 of 3")
	var rules []string
	for _, a := range z.last().Alerts {
		rules = append(rules, a.Folded.Rule)
		equal(t, "the incident of "+a.Folded.Rule, a.Folded.Fingerprint, z.fingerprints[a.Folded.Rule])
		equal(t, "the storm of "+a.Folded.Rule, z.stormOf(a.Folded.Rule), z.storms[0])
	}
	equal(t, "the rules", fmt.Sprint(slices.Sorted(slices.Values(rules))), "[C D E]")
	z.told(3 * stormWindow)
}

func TestALoneOpeningGoesOutAsItselfAfterTheGathering(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C")
	z.told(stormGather - time.Second)
	z.told(2*time.Second, "open C")
	z.told(2 * stormWindow)
	z.clear("C")
	z.told(resolveAfter+moment, "close C as resolved")
}

func TestAStormNamesLateIncidentsUntilAWindowPassesWithoutOne(t *testing.T) {
	z := stormyZone(t)
	z.fire("C/2")
	z.told(stormWindow / 2)
	z.fire("D/2")
	z.told(stormWindow/2+moment, "remind storm1 of 5")
	z.told(stormWindow)
	z.fire("C/3 C/4")
	z.told(time.Second, "open C/3", "open C/4")
}

func TestANewRuleInAStormWakesSomeoneAWindowAfterTheLastPage(t *testing.T) {
	z := stormyZone(t)
	z.byHand(z.storms[0], acknowledgement)
	z.fire("F")
	z.told(stormWindow-2*moment, "acknowledge storm1 of 3")
	z.told(2*moment, "open F")
	equal(t, "its width", z.last().Width, "6 incidents at 1 destination in cluster=eu-1 since 00:00 UTC, as of 00:00")
}

func TestASnoozedStormTakesNothingNew(t *testing.T) {
	z := stormyZone(t)
	z.byHand(z.storms[0], incident.Action{Verb: incident.Snooze, For: time.Hour})
	z.fire("C/2 D/2")
	z.told(stormWindow, "acknowledge storm1 of 3", "open storm2 of 2")
}

func TestAnAnswerToAStormThatGathersCoversNothingThatComesLater(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C D")
	z.told(moment)
	z.byHand(z.stormOf("C"), acknowledgement)
	z.fire("E")
	z.pass(stormWindow + moment)
	equal(t, "E was sent", slices.Contains(z.news(), "open E"), true)
}

func TestAnAlertThatJoinsAFoldedIncidentIsNamedInTheNextReminder(t *testing.T) {
	z := stormyZone(t)
	z.fire("C", "instance=late")
	z.told(5*time.Minute+stormWindow+moment, "remind storm1 of 3")
	news := slices.DeleteFunc(z.last().Alerts, func(a notification.Alert) bool { return !a.New })
	equal(t, "what is new", len(news), 1)
	equal(t, "what joined it", fmt.Sprint(news[0].Joined), `[{instance="late"}]`)
}

func TestAFlappingIncidentIsASurvivor(t *testing.T) {
	z := stormyZone(t)
	z.clear("C D")
	for range int(stormWindow / (10 * time.Second)) {
		z.clear("E")
		z.pass(5 * time.Second)
		z.fire("E")
		z.pass(5 * time.Second)
	}
	z.told(moment, "open E", "close storm1 as dispersed")
}

func TestAStormTakesIncidentsForAnHourAtMost(t *testing.T) {
	z := stormyZone(t)
	const gap = stormWindow * 3 / 4
	for i := range int(time.Hour / gap) {
		z.fire(fmt.Sprintf("C/%d D/%[1]d", i))
		z.pass(moment)
		equal(t, "the storm of one within the hour", z.stormOf(fmt.Sprint("D/", i)), z.storms[0])
		z.pass(gap - moment)
	}
	z.fire("C/late D/late")
	z.pass(moment)
	equal(t, "a later one has joined it", z.stormOf("D/late") == z.storms[0], false)
}

func TestARouteWithoutStormIsNeverFolded(t *testing.T) {
	z := stormyZone(t)
	z.fire("Cause")
	z.told(time.Second, "open Cause")
}

func TestAnEscalationOutOfAStormIsAnOpening(t *testing.T) {
	z := newZone(t)
	z.fire("A B", "severity=warning")
	z.told(time.Second, "open A", "open B")
	z.fire("C D E", "severity=warning")
	z.told(stormGather+moment, "open storm1 of 3")
	z.fire("C")
	z.told(time.Second, "open C")
	equal(t, "its severity", z.last().Severity.String(), "critical")
	z.clear("D E")
	z.told(resolveAfter+moment, "close storm1 as dispersed")
}

func TestASpreadIsFoldedAsAnOpeningWouldBe(t *testing.T) {
	spread := func(z *zone, rule string) {
		z.fire(rule, "instance=b")
		z.fire(rule, "instance=c")
	}
	t.Run("while the storm takes more", func(t *testing.T) {
		z := stormyZone(t)
		spread(z, "C")
		z.told(stormGather + moment)
		equal(t, "its storm", z.stormOf("C"), z.storms[0])
	})
	t.Run("afterwards", func(t *testing.T) {
		z := stormyZone(t)
		z.told(stormWindow)
		spread(z, "C")
		z.told(time.Second, "open C")
		equal(t, "the size that it spread from", z.last().SpreadFrom, 1)
	})
	t.Run("of an incident that was paged itself", func(t *testing.T) {
		z := stormyZone(t)
		spread(z, "A")
		z.told(moment, "close A as escalated")
		z.told(stormWindow, "open A")
	})
}

func TestAStormClosesWhenAllItsIncidentsHave(t *testing.T) {
	z := stormyZone(t)
	z.clear("C")
	z.told(2 * stormWindow)
	z.clear("D E")
	z.told(resolveAfter - time.Second)
	z.told(moment, "close storm1 as resolved")
	z.told(2 * stormWindow)
}

func TestAStormIsAnnouncedEvenIfItClearsWhileItGathers(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C D")
	z.told(time.Second)
	z.clear("C D")
	z.told(stormGather, "open storm1 of 2")
	z.told(resolveAfter, "close storm1 as resolved")
}

func TestASurvivorIsAnnouncedBeforeItsStormCloses(t *testing.T) {
	z := stormyZone(t)
	z.clear("C D")
	z.told(stormWindow - stormGather - 2*moment)
	z.passWithPagerDown(30 * time.Second)
	equal(t, "the storm is open", z.read(z.storms[0]).Lane("pager").Open(), true)
	z.pass(moment)
	equal(t, "sent", fmt.Sprint(z.news()), "[open E close storm1 as dispersed]")
	z.clear("E")
	z.told(resolveAfter+moment, "close E as resolved")
}

func TestManySurvivorsAreAStormOfTheirOwn(t *testing.T) {
	z := crowdedZone(t)
	var most string
	for i := range 20 {
		most += fmt.Sprint(" Most", i)
	}
	z.fire(most + " V W X Y Z")
	z.told(stormGather+moment, "open storm1 of 25")
	z.told(stormWindow)
	z.clear(most)
	z.pass(resolveAfter + stormGather + time.Minute)
	got := z.news()
	if len(got) != 4 || got[2] != "open storm2 of 3" || got[3] != "close storm1 as dispersed" {
		t.Errorf("sent %q, want two openings, a storm of 3, and then the first storm's closing", got)
	}
}

func TestClosingAStormClosesWhatIsInIt(t *testing.T) {
	z := stormyZone(t)
	z.byHand(z.storms[0], incident.Action{Verb: incident.Close})
	z.told(moment, "close storm1 as closed_by_hand")
	for _, rule := range []string{"C", "D", "E"} {
		equal(t, rule+" is open", z.read(z.fingerprints[rule]).Lane("pager").Open(), false)
	}
	z.told(2 * stormWindow)
}

func TestResendingAStormSendsOneNotification(t *testing.T) {
	z := stormyZone(t)
	z.byHand(z.storms[0], incident.Action{Verb: incident.Resend})
	z.told(moment, "remind storm1 of 3")
}

func TestTheIncidentsOfALostStormAreAnnouncedAgain(t *testing.T) {
	t.Run("while it gathers", func(t *testing.T) {
		z := crowdedZone(t)
		z.fire("C D E")
		z.told(moment)
		z.lose(z.stormOf("C"))
		z.told(stormGather+stormWindow, "open storm1 of 3")
	})
	t.Run("once it was sent, at their next repeat", func(t *testing.T) {
		z := stormyZone(t)
		z.told(stormWindow / 2)
		z.lose(z.storms[0])
		for _, rule := range []string{"C", "D", "E"} {
			z.next().fire(z.alerts[rule])
		}
		z.pass(2 * stormWindow)
		z.news()
		for _, rule := range []string{"C", "D", "E"} {
			equal(t, rule+" is open in PagerDuty", z.open["pager"+string(z.fingerprints[rule])], true)
		}
	})
}

func TestAStormClosesThoughOneOfItsIncidentsIsLost(t *testing.T) {
	z := stormyZone(t)
	z.lose(z.fingerprints["E"])
	z.clear("C D")
	z.told(stormWindow+moment, "close storm1 as expired")
}

func TestAStormClosesThoughItsRecoveringIncidentsAreLost(t *testing.T) {
	z := stormyZone(t)
	z.clear("C D E")
	z.told(moment)
	for _, rule := range []string{"C", "D", "E"} {
		z.lose(z.fingerprints[rule])
	}
	z.told(2*stormWindow, "close storm1 as expired")
}

func TestAStormStaysOpenForLostIncidentsThatMayStillFire(t *testing.T) {
	z := stormyZone(t)
	for _, rule := range []string{"C", "D", "E"} {
		z.lose(z.fingerprints[rule])
	}
	z.told(5 * stormWindow)
}

func TestAStormStaysOpenForIncidentsThatWerePutBackToAnEarlierEpisode(t *testing.T) {
	z := newZone(t)
	earlier := map[string]string{}
	for _, rule := range []string{"C", "D", "E"} {
		z.fire(rule)
		z.told(time.Second, "open "+rule)
		z.clear(rule)
		z.told(2*time.Hour, "close "+rule+" as resolved")
		key := string(z.fingerprints[rule])
		earlier[key] = z.head(key)
	}
	z.fire("A B")
	z.told(time.Second, "open A", "open B")
	z.fire("C D E")
	z.told(stormGather+moment, "open storm1 of 3")
	for key, head := range earlier {
		z.overwrite(key, head)
	}
	z.told(5 * stormWindow)
}

func TestAnOutageRescuesAStormThatGathers(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C D E")
	z.told(moment)
	z.stopStore()
	z.pass(time.Minute)
	if got := z.news(); !slices.Contains(got, "open storm1 of 3") {
		t.Fatalf("without the store it sent %q, want the storm", got)
	}
	z.startStore()
	z.pass(time.Minute)
	z.clear("A B C D E")
	z.pass(3 * stormWindow)
	z.expectNothingOpen()
}

func TestAnOutageRescuesOpeningsThatWereNotYetCounted(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C D E")
	z.stopStore()
	z.told(time.Minute, "open C", "open D", "open E")
	z.startStore()
	z.told(time.Minute)
	z.clear("A B C D E")
	z.pass(3 * stormWindow)
	z.expectNothingOpen()
}

func TestAnOutageAfterAStormPagesOnlyWhatIsNew(t *testing.T) {
	z := stormyZone(t)
	repeat := func() {
		for _, r := range z.replicas {
			for _, rule := range []string{"C", "D", "E"} {
				r.fire(z.alerts[rule])
			}
		}
	}
	repeat() // A replica that has not seen them in a delivered storm pages for each.
	z.stopStore()
	z.told(moment)
	repeat()
	z.fire("F")
	z.told(moment, "open F")
	z.startStore()
	z.told(time.Minute)
	z.clear("A B C D E F")
	z.pass(3 * stormWindow)
	z.expectNothingOpen()
}

func (z *zone) expectNothingOpen() {
	z.t.Helper()
	got := z.news()
	for key, open := range z.open {
		if open {
			z.t.Errorf("%s is left open after %q", key, got)
		}
	}
}

func TestAStormWaitsAfterAnOutageBeforeItCloses(t *testing.T) {
	z := stormyZone(t)
	for _, r := range z.replicas {
		r.Rules.Change(func(rules *inforce.Rules) { rules.OutageEnd = z.now })
	}
	for _, rule := range []string{"C", "D", "E"} {
		z.byHand(z.fingerprints[rule], incident.Action{Verb: incident.Close})
	}
	z.told(resolveAfter - moment)
	z.told(2*moment, "close storm1 as closed_by_hand")
}

func TestAFallbackIsToldOfTheStormAlone(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C D E")
	z.passWithPagerDown(stormGather + time.Minute + moment)
	z.told(0, "open storm1 of 3 in chat")
	z.told(moment, "open storm1 of 3")
	z.clear("A B C D E")
	z.pass(stormWindow)
	z.expectNothingOpen()
}

// No background work runs here, as if it were too slow.
func TestAFloodIsFoldedAsItIsTakenIn(t *testing.T) {
	z := crowdedZone(t)
	payload := &receiver.Payload{Alerts: make([]receiver.Alert, 2500)}
	for i := range payload.Alerts {
		payload.Alerts[i] = z.alert("a", "critical")
		payload.Alerts[i].Labels["alertname"], payload.Alerts[i].Labels["cluster"] = model.LabelValue(fmt.Sprint("Rule", i)), "eu-1"
	}
	r := z.next()
	verdicts, err := r.Gate.Ingest(t.Context(), payload)
	z.must(err)
	equal(t, "the verdicts", len(verdicts), len(payload.Alerts))
	waiting, err := store.CountOne(t.Context(), r.View.Store, ledger.Outbox("pager"))
	z.must(err)
	if waiting > ledger.MaxTurn {
		t.Errorf("%d openings are still to be folded", waiting)
	}
}

// tally counts the loads and the writes of one record.
type tally struct {
	store.Store
	key           string
	loads, writes int
}

func (s *tally) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	if slices.ContainsFunc(reads, func(r store.Read) bool { return r.Key == s.key }) {
		s.loads++
	}
	return s.Store.Load(ctx, reads)
}

func (s *tally) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if slices.ContainsFunc(writes, func(w store.Write) bool { return w.Key == s.key }) {
		s.writes++
	}
	return s.Store.Commit(ctx, writes)
}

func TestAFoldedIncidentCostsNothingInAnIdleHour(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C D E")
	z.pass(time.Second)
	calls := &tally{Store: z.store.Store, key: string(z.fingerprints["C"])}
	z.store.Store = calls
	z.told(stormGather+moment+refreshInterval, "open storm1 of 3")
	t.Logf("until its storm was delivered: %d loads, %d writes", calls.loads, calls.writes)

	calls.loads, calls.writes = 0, 0
	z.told(time.Hour)
	equal(t, "loads", calls.loads, 0)
	equal(t, "writes", calls.writes, 0)
}

// polledStorm returns a storm whose incidents have had no webhook for longer than stale_after, but are listed by each poll.
func polledStorm(t *testing.T, size int) *incident.Incident {
	t.Parallel()
	z := zoneOf(newCluster(t))
	r := z.add(strings.NewReplacer("window: 2m", "window: 10m", "max_hold: 0s", "max_hold: 0s\n  stale_after: 8m").Replace(stormConfig))
	z.fire("A B")
	z.told(time.Second, "open A", "open B")
	for i := range size {
		z.fire(fmt.Sprint("C/", i))
	}
	z.told(stormGather+moment, fmt.Sprint("open storm1 of ", size))
	listed := map[members.AlertID]members.Presence{}
	for _, a := range z.alerts {
		listed[members.AlertOf(a.Labels, "severity")] = members.Unmuted
	}
	for range 9 {
		z.told(3 * time.Minute)
		listings := []members.Listing{{Source: 1, Began: z.now, Alerts: listed}}
		for _, fp := range z.fingerprints {
			_, err := r.Stores.Ledger.ApplyOne(t.Context(), fp, z.read(fp).PollChanges(listings, r.Rules.Env(), z.now))
			z.must(err)
		}
	}
	return z.read(z.storms[0])
}

func TestAStormKeepsItsIncidentsThoughItsWindowExceedsStaleAfter(t *testing.T) {
	equal(t, "incidents in the storm", len(polledStorm(t, 3).FoldedIncidents()), 3)
}

func TestAStormKeepsMoreIncidentsThanItsRollCallsAsk(t *testing.T) {
	equal(t, "incidents in the storm", len(polledStorm(t, 2100).FoldedIncidents()), 2100)
}
