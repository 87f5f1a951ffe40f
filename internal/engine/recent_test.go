package engine_test

import (
	"context"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/inforce"
	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/receiver"
)

// server is a store that a test can replace under its clients.
type server struct{ store.Store }

// mirrored replicates a store for as long as it has a copy.
type mirrored struct {
	store.Store
	copy        store.Store
	beforeReply func()
}

func (m *mirrored) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if m.copy != nil {
		if _, err := m.copy.Commit(ctx, writes); err != nil {
			return nil, err
		}
	}
	if m.beforeReply != nil {
		defer m.beforeReply()
	}
	return m.Store.Commit(ctx, writes)
}

// failingOver returns a replica whose writes also reach a second server, until
// cutOff. promote then puts that one in the first one's place.
func failingOver(t *testing.T) (r *replica, cutOff, promote func()) {
	r, mirror, promote := mirroring(t)
	return r, func() { mirror.copy = nil }, promote
}

func mirroring(t *testing.T) (r *replica, mirror *mirrored, promote func()) {
	c, standby := newCluster(t), memory.New()
	mirror = &mirrored{Store: c.store, copy: standby}
	current := &server{mirror}
	r = &replica{cluster: c, link: faulty.New(current, 1), disk: memory.New()}
	c.replicas = append(c.replicas, r)
	generation := uint64(1)
	r.generation = func() store.Generation { return store.Generation{Number: generation, Replacements: generation - 1} }
	r.restart(baseConfig)
	return r, mirror, func() { current.Store, generation = standby, generation+1 }
}

func TestAPageThatAFailoverLostIsStillSent(t *testing.T) {
	r, cutOff, promote := failingOver(t)
	cutOff()
	a := r.alert("a", "warning")
	r.fire(a)
	r.resolve(a)
	promote()
	r.expect(time.Second, "pager open warning", "chat open warning")
	r.expectClosing()
}

func TestADeliveryThatAFailoverLostIsNeitherRepeatedNorLeftOpen(t *testing.T) {
	r, cutOff, promote := failingOver(t)
	cutOff()
	a := r.opened()
	promote()
	r.expect(time.Minute)
	r.resolve(a)
	r.expectClosing()
}

func TestAResolveThatAFailoverLostStillCloses(t *testing.T) {
	r, cutOff, promote := failingOver(t)
	a := r.opened()
	cutOff()
	r.resolve(a)
	promote()
	r.expectClosing()
}

func TestAFailoverPutsClosingsOffForTheWritesOfOthers(t *testing.T) {
	r, _, promote := failingOver(t)
	r.resolve(r.opened())
	r.now = r.now.Add(resolveAfter)
	promote()
	_, err := r.FireTimers(t.Context())
	r.must(err)
	r.expect(resolveAfter / 2)
	r.expectClosing()
}

func TestAWriteUnderWayAtAFailoverIsMergedInToo(t *testing.T) {
	r, mirror, promote := mirroring(t)
	r.work()
	mirror.copy, mirror.beforeReply = nil, func() {
		mirror.beforeReply = nil
		promote()
		r.Failover.RunOnce(t.Context())
	}
	r.fire(r.alert("a", "warning"))
	r.expect(time.Second, "pager open warning", "chat open warning")
}

func TestAFailoverThatLostNothingChangesNothing(t *testing.T) {
	r, _, promote := failingOver(t)
	r.resolve(r.opened())
	r.expectClosing()
	promote()
	r.expect(10 * time.Second)
}

func TestAProblemThatReturnsAfterALostClosingIsPaged(t *testing.T) {
	r, cutOff, promote := failingOver(t)
	r.resolve(r.opened())
	cutOff()
	r.expectClosing()
	promote()
	r.fire(r.alert("a", "warning"))
	r.expect(time.Second, "pager remind warning", "chat remind warning message2")
}

func TestAClosingThatOutlivesItsPrimaryDoesNotPageAgain(t *testing.T) {
	r, cutOff, promote := failingOver(t)
	r.resolve(r.opened())
	cutOff()
	r.now = r.now.Add(resolveAfter)
	_, err := r.FireTimers(t.Context())
	r.must(err)
	finish := r.claim(r.Failover.Ledger, "pager")
	promote()
	r.Rules.Change(func(rules *inforce.Rules) { rules.OutageEnd = r.now })
	finish()
	r.expect(time.Second, "pager close resolved")
	r.expectClosing()
}

func TestAStormsClosingThatOutlivesItsPrimaryDoesNotPageAgain(t *testing.T) {
	r, cutOff, promote := failingOver(t)
	r.restart(stormConfig)
	z := zoneOf(r.cluster)
	z.fire("A B C D E")
	z.told(stormGather+moment, "open A", "open B", "open storm1 of 3")
	z.clear("C D E")
	z.told(moment)
	cutOff()
	r.now = r.now.Add(resolveAfter)
	_, err := r.RunOnce(t.Context())
	r.must(err)
	finish := r.claim(r.Failover.Ledger, "pager")
	promote()
	finish()
	if r.claim(r.Failover.Ledger, "pager") != nil {
		t.Fatal("the storm is triggered again before the merge")
	}
	z.told(stormWindow, "close storm1 as resolved")
}

// emptying returns two replicas, and a function that has their store come back
// empty. They notice in the order given.
func emptying(t *testing.T) (a, b *replica, empty func(order ...*replica)) {
	c := newCluster(t)
	current, generation := &server{c.store}, uint64(1)
	for range 2 {
		r := &replica{cluster: c, link: faulty.New(current, 1), disk: memory.New()}
		c.replicas = append(c.replicas, r)
		r.generation = func() store.Generation { return store.Generation{Number: generation, Replacements: generation - 1} }
		r.restart(baseConfig)
	}
	return c.replicas[0], c.replicas[1], func(order ...*replica) {
		current.Store, generation = memory.New(), generation+1
		for _, r := range order {
			r.Failover.RunOnce(t.Context())
		}
	}
}

func inEitherOrder(t *testing.T, test func(a, b *replica, empty func())) {
	t.Run("a first", func(t *testing.T) {
		a, b, empty := emptying(t)
		test(a, b, func() { empty(a, b) })
	})
	t.Run("b first", func(t *testing.T) {
		a, b, empty := emptying(t)
		test(a, b, func() { empty(b, a) })
	})
}

func TestAnEmptiedStoreDoesNotCloseWhatStillFires(t *testing.T) {
	inEitherOrder(t, func(a, b *replica, empty func()) {
		lasting, second, third := a.alert("a", "warning"), a.alert("b", "warning"), a.alert("c", "warning")
		_, err := a.Gate.Ingest(t.Context(), &receiver.Payload{Alerts: []receiver.Alert{lasting, second, third}})
		a.must(err)
		a.expect(2*recentAge, "pager open warning", "chat open warning")
		a.resolve(second)
		b.resolve(third)
		empty()
		a.expect(2 * time.Minute)
		a.fire(lasting)
		a.expect(time.Second, "pager open warning", "chat open warning")
		a.expectPagerKeys(1)
	})
}

func TestAnEmptiedStoreGetsBackADeliveryFromOneReplicaAndItsMemberFromAnother(t *testing.T) {
	for _, resolvedBefore := range []bool{true, false} {
		inEitherOrder(t, func(a, b *replica, empty func()) {
			alert := a.alert("a", "warning")
			a.fire(alert)
			b.work()
			a.expect(0, "pager open warning", "chat open warning")
			if resolvedBefore {
				a.resolve(alert)
			}
			empty()
			if !resolvedBefore {
				a.expect(time.Minute)
				a.resolve(alert)
			}
			a.expectClosing()
		})
	}
}

func TestAnEmptiedStoreGetsBackAnAcknowledgementFromOneReplicaAndItsMemberFromAnother(t *testing.T) {
	inEitherOrder(t, func(a, b *replica, empty func()) {
		fp := a.fire(a.alert("a", "warning")).Fingerprint
		b.work()
		a.expect(0, "pager open warning", "chat open warning")
		_, err := b.Gate.Act(t.Context(), fp, acknowledgement)
		a.must(err)
		b.work()
		a.checked = len(a.sent)
		empty()
		a.expect(time.Minute)
		inc, err := a.View.ReadWhole(t.Context(), fp)
		a.must(err)
		equal(t, "acknowledged", inc.Acknowledged.Active(), true)
	})
}
