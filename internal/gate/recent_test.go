package gate

import (
	"context"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
)

// server is a store that a test can replace under its clients.
type server struct{ store.Store }

// mirrored replicates a store for as long as it has a copy.
type mirrored struct {
	store.Store
	copy store.Store
}

func (m *mirrored) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if m.copy != nil {
		if _, err := m.copy.Commit(ctx, writes); err != nil {
			return nil, err
		}
	}
	return m.Store.Commit(ctx, writes)
}

// failingOver returns a replica whose writes also reach a second server, until
// cutOff. promote then puts that one in the first one's place.
func failingOver(t *testing.T) (r *replica, cutOff, promote func()) {
	c, standby := newCluster(t), memory.New()
	mirror := &mirrored{Store: c.store, copy: standby}
	current := &server{mirror}
	r = &replica{cluster: c, link: faulty.New(current, 1), disk: memory.New()}
	c.replicas = append(c.replicas, r)
	r.restart(baseConfig)
	generation := uint64(0)
	r.generation = func() uint64 { return generation }
	return r, func() { mirror.copy = nil }, func() { current.Store, generation = standby, generation+1 }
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
	r.cluster.now = r.cluster.now.Add(resolveAfter)
	_, err := r.Ledger.FireTimers(t.Context())
	r.must(err)
	finish := r.claim(r.Ledger, "pager")
	promote()
	r.change(func(rules *rules) { rules.outageEnd = r.cluster.now })
	finish()
	r.expect(time.Second, "pager close resolved")
	r.expectClosing()
}
