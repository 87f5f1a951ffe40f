package engine_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/intake/gate"
)

var acknowledgement = incident.Action{Verb: incident.Acknowledge, By: "ada"}

// twinStorms has C, D and E in one storm at the pager, and in another in the chat.
func twinStorms(t *testing.T) (z *zone, atPager, inChat fingerprint.Fingerprint) {
	z = newZone(t)
	for _, r := range z.replicas {
		z.must(r.reload(strings.Replace(stormConfig, "destinations: [pager]", "destinations: [pager, chat]", 1)))
	}
	z.fire("A B")
	z.pass(time.Second)
	z.fire("C D E")
	z.pass(stormGather + moment)
	z.news()
	atPager, inChat = z.stormOf("C"), z.read(z.fingerprints["C"]).Lane("chat").Fold.Storm
	if atPager == "" || inChat == "" || atPager == inChat {
		t.Fatalf("the storms are %q and %q", atPager, inChat)
	}
	z.storms = []fingerprint.Fingerprint{atPager, inChat}
	return z, atPager, inChat
}

func TestAnAnswerToAStormAppliesToItsIncidentsAndItsTwin(t *testing.T) {
	for _, verb := range []incident.Verb{incident.Acknowledge, incident.Snooze} {
		t.Run(string(verb), func(t *testing.T) {
			z, atPager, inChat := twinStorms(t)
			related := []fingerprint.Fingerprint{atPager, inChat, z.fingerprints["C"], z.fingerprints["D"], z.fingerprints["E"]}
			z.byHand(inChat, incident.Action{Verb: verb, For: time.Hour, By: "ada", From: "chat"})
			z.told(moment, "acknowledge storm1 of 3")
			for _, fp := range related {
				equal(t, "who answered "+string(fp), z.read(fp).LatestAnswer().By, "ada")
				equal(t, "snoozed", z.read(fp).LatestAnswer().Snoozed, verb == incident.Snooze)
			}
			equal(t, "an incident outside the storm is acknowledged", !z.read(z.fingerprints["A"]).LatestAnswer().At.IsZero(), false)
			z.told(2 * stormWindow)

			z.byHand(inChat, incident.Action{Verb: incident.Unacknowledge})
			z.told(moment, "open storm1 of 3", "close storm1 as escalated", "remind storm2 of 3 in chat")
			for _, fp := range related {
				equal(t, string(fp)+" is acknowledged", !z.read(fp).LatestAnswer().At.IsZero(), false)
			}
		})
	}
}

func TestAStormPagesAgainWhenItsSnoozeRunsOut(t *testing.T) {
	z := stormyZone(t)
	z.byHand(z.storms[0], incident.Action{Verb: incident.Snooze, For: 2 * stormWindow})
	z.told(2*stormWindow-moment, "acknowledge storm1 of 3")
	z.told(2*moment, "open storm1 of 3", "close storm1 as escalated")
}

func TestClosingAStormClosesItsIncidentsAndItsTwin(t *testing.T) {
	z, atPager, _ := twinStorms(t)
	z.byHand(atPager, incident.Action{Verb: incident.Close})
	z.told(moment, "close storm1 as closed_by_hand", "close storm2 as closed_by_hand in chat")
	for rule, active := range map[string]bool{"A": true, "C": false, "D": false, "E": false} {
		equal(t, rule+" is open", z.read(z.fingerprints[rule]).Lane("chat").Open(), active)
	}
}

// The API answers ErrStoreAway with 503.
func TestActionsAreRefusedWithoutTheStore(t *testing.T) {
	z := crowdedZone(t)
	z.stopStore()
	z.pass(10 * time.Second)
	for _, verb := range []incident.Verb{incident.Acknowledge, incident.Snooze, incident.Unacknowledge, incident.Close, incident.Resend} {
		_, err := z.next().Gate.Act(t.Context(), z.fingerprints["A"], incident.Action{Verb: verb, For: time.Hour, ID: "1"})
		if !errors.Is(err, gate.ErrStoreAway) {
			t.Errorf("%s: got %v, want %v", verb, err, gate.ErrStoreAway)
		}
	}
	z.startStore()
	z.told(10 * time.Second)
	z.byHand(z.fingerprints["A"], incident.Action{Verb: incident.Acknowledge, ID: "1"})
	z.told(moment, "acknowledge A")
}

func TestALateAcknowledgementHidesNoEscalation(t *testing.T) {
	z := newZone(t)
	z.fire("A", "severity=warning")
	z.told(moment, "open A")
	late := incident.Action{Verb: incident.Acknowledge, From: "pager", At: z.now, OpenedAt: z.last().OpenedAt}
	z.pass(moment)
	z.fire("A")
	z.told(moment, "escalate A") // which woke nobody
	z.byHand(z.fingerprints["A"], late)
	z.told(moment, "open A", "close A as escalated")
	z.byHand(z.fingerprints["A"], late)
	z.told(moment)
	equal(t, "acknowledged", !z.read(z.fingerprints["A"]).LatestAnswer().At.IsZero(), false)
}
