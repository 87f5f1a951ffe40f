package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/testing/faulty"
)

// briefConfig lets an incident close while its storm still gathers.
var briefConfig = strings.Replace(stormConfig, "resolve_after: 20s", "resolve_after: 2s", 1)

// briefZone has one replica with briefConfig, which has paged for A and B. The next incident begins a storm.
func briefZone(t *testing.T) (*zone, *replica) {
	z := zoneOf(newCluster(t))
	r := z.add(briefConfig)
	z.fire("A B")
	z.told(time.Second, "open A", "open B")
	return z, r
}

// admit carries an incident's opening to its storm, as a folder does, and returns the answer undelivered.
func (z *zone) admit(rule string) incident.Answered {
	ctx, l := z.t.Context(), z.replicas[0].Stores.Ledger
	opening := z.read(z.fingerprints[rule]).Openings(l.Env())[0]
	counted, err := l.ApplyOne(ctx, opening.Counter, opening)
	z.must(err)
	admitted, err := l.ApplyOne(ctx, counted.Admission.Storm, counted.Admission)
	z.must(err)
	return incident.Answered{Report: counted.Admission, Answer: admitted.Answer}
}

func TestASecondAnswerToAnOpeningTakesNoClosedIncidentOutOfItsStorm(t *testing.T) {
	z, r := briefZone(t)
	l := r.Stores.Ledger
	z.fire("C")
	late := z.admit("C")
	z.pass(time.Second)
	z.clear("C")
	z.now = z.now.Add(2 * time.Second)
	_, err := l.ApplyOne(t.Context(), z.fingerprints["C"], incident.Tick{})
	z.must(err)
	_, err = l.ApplyOne(t.Context(), z.fingerprints["C"], late)
	z.must(err)
	z.expectWoken(stormGather+moment, "A critical", "B critical", "storm critical")
}

func TestAPageIsOwedAgainIfItClosesInAStormThatItHadLeftInALostWrite(t *testing.T) {
	z, r := briefZone(t)
	z.fire("C")
	z.pass(time.Second)
	key := string(z.fingerprints["C"])
	folded := z.head(key)
	z.passWithPagerDown(stormGather + time.Second)
	z.overwrite(key, folded)

	z.clear("C")
	z.now = z.now.Add(2 * time.Second)
	_, err := r.Stores.Ledger.ApplyOne(t.Context(), z.fingerprints["C"], incident.Tick{})
	z.must(err)
	z.expectWoken(stormWindow+moment, "A critical", "B critical", "storm critical")
}

func TestACriticalThatOnlyAScratchStormTookWakesSomeoneWhoHadItsWarning(t *testing.T) {
	z := zoneOf(newCluster(t))
	wakes := strings.Replace(stormConfig, "escalation: update", "escalation: wake", 1)
	cutOff, other := z.add(wakes), z.add(wakes)
	cutOff.link.Set(faulty.Faults{Fail: 1})
	z.replicas = []*replica{other}
	z.fire("C", "severity=warning")
	z.now = z.now.Add(time.Second)
	z.pass(time.Second)
	z.replicas = []*replica{cutOff}
	z.fire("A B")
	z.pass(time.Second)
	z.fire("C")
	z.pass(time.Second)
	z.replicas = []*replica{other}
	z.clear("C")
	z.pass(time.Second)

	cutOff.link.Set(faulty.Faults{})
	z.replicas = []*replica{cutOff, other}
	z.expectWoken(stormWindow+moment, "A critical", "B critical", "C warning", "C critical")
}

func TestReplicasThatAreCutOffGiveTheirStormsDifferentKeys(t *testing.T) {
	z := zoneOf(newCluster(t))
	for range 2 {
		z.add(stormConfig)
		z.pass(time.Second)
	}
	z.stopStore()
	z.fire("A A B B C C D E")
	z.expectWoken(stormGather+moment, "A critical", "B critical", "storm critical", "storm critical")
}

func TestAPageIsOwedAgainIfAnotherCopyOfItsStormWentOutWithoutItsRule(t *testing.T) {
	z := crowdedZone(t)
	cutOff, other := z.replicas[0], z.replicas[1]
	z.fire("C D")
	z.pass(refreshInterval + time.Second)
	cutOff.link.Set(faulty.Faults{Fail: 1})
	cutOff.fire(z.alerts["C"])
	z.replicas = []*replica{other}
	z.fire("E")
	z.replicas = []*replica{cutOff, other}
	z.pass(othersPagesWait + stormGather)
	z.clear("C D E")
	z.replicas = []*replica{other}
	z.clear("E")

	cutOff.link.Set(faulty.Faults{})
	z.replicas = []*replica{cutOff, other}
	z.pass(2 * stormWindow)
	named := slices.ContainsFunc(z.sent, func(n notification.Notification) bool {
		return n.Kind == notification.Open && n.Fingerprint != z.sent[2].Fingerprint && n.Alerts[0].Labels["alertname"] == "E"
	})
	equal(t, "E has a page of its own", named, true)
}

func TestAStormDoesNotGiveUpAnIncidentThatAReplayMayBringBack(t *testing.T) {
	z := crowdedZone(t)
	z.fire("C")
	z.pass(time.Second)
	key := string(z.fingerprints["C"])
	storm := z.stormOf("C")
	z.lose(z.fingerprints["C"])
	z.must(z.next().Versions.ShareOutageEnd(t.Context(), time.Time{}))
	z.pass(stormGather + moment)
	equal(t, "in the storm", fmt.Sprint(z.read(storm).FoldedIncidents()), "["+key+"]")
}

func TestAStormThatIsRebuiltFromAJournalNamesARuleThatHasClosedInIt(t *testing.T) {
	z, r := briefZone(t)
	z.fire("C D")
	z.passWithPagerDown(stormGather + time.Second)
	z.clear("C")
	z.passWithPagerDown(stormWindow + 5*time.Second)
	z.stopStore()
	r.restart(briefConfig)
	z.sent = nil
	z.pass(settleTime + moment)

	named := func(n notification.Notification) bool {
		return slices.Contains(n.UnreadRules, "C") || slices.ContainsFunc(n.Alerts, func(a notification.Alert) bool { return a.Folded.Rule == "C" })
	}
	equal(t, "C is named", slices.ContainsFunc(z.sent, named), true)
}
