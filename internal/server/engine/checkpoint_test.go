package engine_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/state/ledger"
)

const journaled = 1000

var unpaced = pagerOnly("1000000", "10000000")

// withLongJournal returns a replica that has delivered many pages, over some time.
func withLongJournal(t *testing.T) (r *replica, all []fingerprint.Fingerprint) {
	r = newCluster(t).replicate().add(unpaced)
	for i := range journaled {
		if all = append(all, r.fire(r.named(fmt.Sprint("Old", i))).Fingerprint); i%100 == 0 {
			r.pass(time.Second)
		}
	}
	r.pass(5 * time.Second)
	return r, all
}

func (r *replica) awaiting(all []fingerprint.Fingerprint) (n int) {
	for _, fp := range all {
		if r.Stores.AwaitsReplay(fp) {
			n++
		}
	}
	return n
}

func TestARestartAfterAFailoverReplaysOnlyWhatFollowsTheCheckpoint(t *testing.T) {
	r, old := withLongJournal(t)
	r.lag()
	r.sent = nil
	r.fire(r.named("New"))
	r.failOver()
	r.restart(unpaced)
	equal(t, "old incidents to replay", r.awaiting(old), 0)
	r.expect(settleTime+time.Second, "pager open warning")
}

func TestAReplayThatIsCutShortGoesOnFromWhereItWas(t *testing.T) {
	r, all := withLongJournal(t)
	r.overwrite("checkpoints/", "[]")
	r.restart(unpaced)
	ctx, crash := context.WithCancel(t.Context())
	replayed := 0
	r.Watch(func(*ledger.Change) {
		r.now = r.now.Add(10 * time.Millisecond)
		if replayed++; replayed > journaled*3/5 {
			crash()
		}
	})
	r.Stores.RunOnce(ctx)

	r.restart(unpaced)
	equal(t, "the oldest to replay", r.awaiting(all[:journaled/5]), 0)
	equal(t, "the newest to replay", r.awaiting(all[journaled-10:]), 10)
}

func TestADamagedRecordIsRebuiltFromBeforeTheCheckpointsThoughEveryReplicaRestarts(t *testing.T) {
	c := newCluster(t)
	heard, finder := c.add(baseConfig), c.add(baseConfig)
	finder.kill()
	a := c.alert("a", "warning")
	fp := heard.fire(a).Fingerprint
	c.pass(time.Minute)
	heard.kill()
	c.overwrite(string(fp), "\x01cut")
	finder.revive(baseConfig)
	finder.fire(c.alert("b", "info"))
	finder.restart(baseConfig)
	heard.revive(baseConfig)
	c.pass(time.Second)
	equal(t, "firing", finder.stored(fp).Firing(), 2)
}

func TestWhatAFailoverLostDoesNotWaitForAReplayThatWasUnderWay(t *testing.T) {
	c := newCluster(t).replicate()
	r := c.add(unpaced)
	for i := range 2 * journaled {
		r.fire(c.named(fmt.Sprint("Earlier", i)))
	}
	r.restart(unpaced)
	c.now = c.now.Add(time.Second)
	c.lag()
	lost := r.fire(c.named("New")).Fingerprint

	replayed, replayedBefore := 0, -1
	r.Watch(func(change *ledger.Change) {
		if replayed++; replayed == 1 {
			c.failOver()
		} else if change.Incident.Fingerprint == lost && replayedBefore < 0 {
			replayedBefore = replayed
		}
	})
	r.Stores.RunOnce(t.Context())
	r.Stores.RunOnce(t.Context())
	if replayedBefore < 0 || replayedBefore > journaled {
		t.Errorf("the lost incident was number %d of the replay", replayedBefore)
	}
}
