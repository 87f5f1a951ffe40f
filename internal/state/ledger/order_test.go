package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/ledger/ledgertest"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/routing"
)

func claimForPager(r *ledgertest.Replica, name string) *incident.Job {
	return r.Must(ledger.Op{Fingerprint: ledgertest.Fingerprint(name), Event: incident.Claim{Destination: pager, Owner: 1}}).Job
}

func deliverToPager(r *ledgertest.Replica, name string) {
	r.Must(ledger.Op{Fingerprint: ledgertest.Fingerprint(name), Event: incident.Delivered{Job: claimForPager(r, name)}})
}

func expectDue(t *testing.T, r *ledgertest.Replica, names ...string) (next time.Time) {
	t.Helper()
	var want []fingerprint.Fingerprint
	for _, name := range names {
		want = append(want, ledgertest.Fingerprint(name))
	}
	due, next, err := dueAtPager(t, r, 10)
	equal(t, "error", err, nil)
	equal(t, "due", fmt.Sprint(due), fmt.Sprint(want))
	return next
}

func TestLivePagesGoFirstThenClosingsThenWhatIsOver(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		comeAndGo := func(name string, level routing.Severity) {
			r.Must(c.Firing(name, "1", level))
			r.Must(c.Resolved(name, "1", level))
		}
		r.StartTimers()
		comeAndGo("over warning", routing.Warning)
		time.Sleep(time.Second)
		comeAndGo("closed", routing.Critical)
		r.Must(c.Firing("told", "1", routing.Info))
		deliverToPager(r, "told")
		r.Must(c.Resolved("told", "1", routing.Info))
		time.Sleep(2 * ledgertest.Policy.ResolveAfter)
		comeAndGo("recovering", routing.Critical)
		r.Must(c.Firing("info", "1", routing.Info), c.Firing("critical", "1", routing.Critical))
		expectDue(t, r, "critical", "info", "told", "closed", "recovering", "over warning")

		deliverToPager(r, "over warning")
		expectDue(t, r, "critical", "info", "over warning", "told", "closed", "recovering")
	})
}

// The score's layout is spelled out here because other releases depend on it.
func TestALaneIsDeliveredWhicheverBandAnotherReleasePutItIn(t *testing.T) {
	const bandWidth = store.Score(1) << 44
	for band := range store.Score(12) {
		run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
			key, outbox := string(ledgertest.Fingerprint("a")), ledger.Outbox(pager)
			moveToBand := func(due time.Time) {
				pages, err := c.Store.Range(t.Context(), []store.Query{{Index: outbox, Max: store.MaxScore, Limit: 1}})
				equal(t, "error of Range", err, nil)
				equal(t, "time in the score", int64(pages[0][0].Score%bandWidth), due.UnixMilli())
				records, err := c.Store.Load(t.Context(), []store.Read{{Key: key}})
				equal(t, "error of Load", err, nil)
				applied, err := c.Store.Commit(t.Context(), []store.Write{{
					Key: key, Expect: records[0].Version, Next: store.NewVersion(), Head: records[0].Head,
					Enter: []store.Placement{{Index: outbox, Score: band*bandWidth + store.Score(due.UnixMilli())}},
				}})
				equal(t, "outcome of Commit", fmt.Sprint(applied, err), "[true] <nil>")
			}
			r.Must(c.Firing("a", "1", routing.Critical))
			r.Must(c.Resolved("a", "1", routing.Critical))
			moveToBand(time.Now())
			expectDue(t, r, "a")

			job := claimForPager(r, "a")
			moveToBand(time.Now().Add(ticket.LeaseTime))
			equal(t, "wait while it is leased", time.Until(expectDue(t, r)), ticket.LeaseTime)

			r.Must(ledger.Op{Fingerprint: ledgertest.Fingerprint("a"), Event: incident.Delivered{Job: job}})
			equal(t, "entries left", c.Entries(outbox), 0)
		})
	}
}
