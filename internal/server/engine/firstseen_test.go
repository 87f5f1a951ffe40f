package engine_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alertgate/alertgate/internal/intake/firstseen"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/receiver"
)

func TestOfSixteenConcurrentSightingsExactlyOneIsFirst(t *testing.T) {
	for name, chance := range map[string]float64{"no reply lost": 0, "some replies lost": 0.5, "every reply lost": 1} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := hygienic(t, errorKind)
				b := a.add(hygieneBase + errorKind)
				for round := range 20 {
					a.setStore(faulty.Faults{LoseReply: chance, Jitter: time.Millisecond})
					var firsts atomic.Int32
					var wg sync.WaitGroup
					for i := range 16 {
						wg.Go(func() {
							if a.replicas[i%2].see(strconv.Itoa(i), word(round)).First {
								firsts.Add(1)
							}
						})
					}
					wg.Wait()
					equal(t, "firsts", firsts.Load(), 1)
					a.startStore()
					a.expect(2*time.Second, "chat notice warning")
				}
				equal(t, "counted", a.metric("alertgate_first_seen_total")+b.metric("alertgate_first_seen_total"), 20)
			})
		})
	}
}

func TestASignatureIsNewAgainAfterItsWindow(t *testing.T) {
	r := hygienic(t, errorKind)
	start := r.now
	r.decides(r.appError("timeout after 30s"), incident.DecisionOpened)
	r.expect(time.Second, "chat notice warning")

	r.restart(hygieneBase + errorKind)
	r.now = start.Add(day - time.Millisecond)
	repeat := r.see("", "Timeout after 45s")
	equal(t, "first just before the end", repeat.First, false)
	equal(t, "first_seen", *repeat.FirstSeen, start)

	r.now = start.Add(day)
	equal(t, "first at the end", r.see("", "timeout after 1s").First, true)
	r.expect(time.Second, "chat notice warning")
	r.skip(day)
	r.expectEntries(ledger.Seen("error"), 0)
}

func TestFirstSeenIsQuietWithoutTheStore(t *testing.T) {
	r := hygienic(t, errorKind)
	r.stopStore()
	equal(t, "reason", r.see("", "boom").Unrecorded, firstseen.StoreUnavailable)
	r.decides(r.appError("boom"), incident.DecisionIgnored)
	r.expect(3 * time.Second)
	r.startStore()
	r.expect(3 * time.Second)
	equal(t, "first afterwards", r.see("", "boom").First, true)
}

func TestTheCounterOfAKindStartsAtZero(t *testing.T) {
	r := hygienic(t, errorKind)
	equal(t, "counter", r.metric("alertgate_first_seen_total"), 0)
	r.must(r.reload(hygieneBase + errorKind + "  - {kind: brief, fields: [{name: title, from: [title]}]}\n"))
	equal(t, "series after a reload", len(r.series("alertgate_first_seen_total")), 2)
	equal(t, "new counter", r.metric("alertgate_first_seen_total", "brief"), 0)
}

func TestContinueRoutesTheAlertToo(t *testing.T) {
	for name, later := range map[string]string{
		"alone":                       "",
		"before a kind that does not": `  - {kind: all, matchers: ['alertname="AppError"'], fields: [{name: host, from: [instance]}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := hygienic(t, errorKind+"    continue: true\n"+later)
			r.fire(r.appError("boom"))
			r.expect(time.Second, "pager open warning", "chat notice warning")
		})
	}
}

func TestAnAlertWithNoneOfTheFieldsIsRouted(t *testing.T) {
	r := hygienic(t, errorKind)
	a := r.appError(" \n")
	r.fire(a)
	r.expect(time.Second, "pager open warning")
	r.resolve(a)
	r.expect(resolveAfter+time.Second, "pager close resolved")
}

func TestARegistryIsCanonicalForGoodAndRefusesAtItsCap(t *testing.T) {
	r := hygienic(t, errorKind+"    window: forever\n    max_entries: 2\n")
	one := r.see("id-1", "one")
	r.see("id-2", "two")
	equal(t, "third", r.see("id-3", "three").Unrecorded, firstseen.RegistryFull)
	equal(t, "refusals", r.metric("alertgate_first_seen_unrecorded_total", "error", string(firstseen.RegistryFull)), 1)
	r.expect(time.Second, "chat notice warning", "chat notice warning")

	r.skip(3650 * day)
	equal(t, "canonical id", r.see("id-4", "ONE").CanonicalID, "id-1")
	r.unlist(incident.SightingKey("error", one.Signature), incident.Sightings)
	equal(t, "first once there is room", r.see("id-3", "three").First, true)
}

func TestAFullWindowEvictsItsOldest(t *testing.T) {
	r := hygienic(t, errorKind+"    max_entries: 2\n")
	for _, message := range []string{"one", "two", "three"} {
		r.see("", message)
		r.expect(time.Second, "chat notice warning")
	}
	r.expectEntries(ledger.Seen("error"), 2)
	equal(t, "evictions", r.metric("alertgate_first_seen_evictions_total"), 1)
	equal(t, "a newer one is first", r.see("", "two").First, false)
	equal(t, "the oldest is first", r.see("", "one").First, true)
}

func TestEntriesWithUndeliveredNoticesStayUnderTheCapPastTheirWindow(t *testing.T) {
	r := hygienic(t, errorKind+"    max_entries: 2\n")
	for i := range 5 {
		r.see("", word(i))
		r.now = r.now.Add(2 * day)
		_, err := r.FireTimers(t.Context())
		r.must(err)
	}
	r.expectEntries(ledger.Seen("error"), 2)
	r.expect(time.Second, notices(5)...)
	r.expectEntries(ledger.Seen("error"), 0)
}

func notices(n int) []string { return slices.Repeat([]string{"chat notice warning"}, n) }

func TestEvictedNoticesAreSentUpToABoundAndCountedPastIt(t *testing.T) {
	for signatures, lost := range map[int]int{5: 0, 2 + spareBacklog + 3: 3} {
		r := hygienic(t, errorKind+"    max_entries: 2\n")
		var payload receiver.Payload
		for i := range signatures {
			payload.Alerts = append(payload.Alerts, r.appError(word(i)))
		}
		_, err := r.Gate.Ingest(t.Context(), &payload)
		r.must(err)
		r.expectEntries(ledger.Seen("error"), 2)
		r.expectEntries(ledger.Backlog("chat"), signatures-lost)
		equal(t, "given up", r.metric("alertgate_losses_total", "chat", string(incident.GivenUp)), lost)
		r.expect(time.Second, notices(signatures-lost)...)
	}
}

func TestSignaturesThatEvictEachOtherWaitWithOneNoticeEach(t *testing.T) {
	r := hygienic(t, errorKind+"    max_entries: 2\n")
	for i := range 12 {
		r.see("", word(i%3))
		r.now = r.now.Add(time.Second)
	}
	r.expect(time.Second, notices(3)...)
}

func TestAnEntryEvictedDuringItsDeliveryLeavesNothing(t *testing.T) {
	r := hygienic(t, errorKind+"    max_entries: 1\n")
	key := incident.SightingKey("error", r.see("", "one").Signature)
	finish := r.claim(r.Stores.Ledger, "chat")
	r.now = r.now.Add(time.Second)
	r.see("", "two")
	finish()
	head, err := store.Get(t.Context(), r.store, string(key))
	r.must(err)
	equal(t, "bytes left", len(head), 0)
}

func TestAWaitingNoticeFollowsARename(t *testing.T) {
	r := newCluster(t).add(baseConfig + errorKind)
	r.see("", "boom")
	r.must(r.reload(strings.ReplaceAll(baseConfig+errorKind, "chat", "team")))
	r.skip(10 * time.Minute)
	r.expect(time.Second, "team notice warning")
}

func TestAWaitingNoticeToARemovedDestinationIsCountedAndExpires(t *testing.T) {
	r := newCluster(t).add(baseConfig + errorKind)
	r.see("", "boom")
	r.must(r.reload(edited(", chat]", "]", "- {name: chat", "# {name: chat") + strings.ReplaceAll(errorKind, "chat", "pager")))
	r.skip(10 * time.Minute)
	equal(t, "given up", r.metric("alertgate_losses_total", "chat", string(incident.GivenUp)), 1)
	r.skip(day)
	r.expectEntries(ledger.Seen("error"), 0)
}
