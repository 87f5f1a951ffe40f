package ledger_test

import (
	"fmt"
	"slices"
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

func TestPagesListEveryIncidentOnceNewestFirst(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		var want, got []fingerprint.Fingerprint
		for i := range 600 {
			name := fmt.Sprintf("%03d", i)
			r.Must(c.Firing(name, "1", routing.Error))
			if i%3 == 0 {
				r.Must(c.Resolved(name, "1", routing.Error))
			}
			if i%10 == 0 { // pages end amid equal scores
				time.Sleep(time.Millisecond)
			}
			want = slices.Insert(want, 0, ledgertest.Fingerprint(name))
		}

		indexes := []store.Index{ledger.InState(incident.StateOpen), ledger.InState(incident.StateRecovering)}
		var entries []store.Entry
		for after := (*store.Entry)(nil); ; after = &entries[len(entries)-1] {
			page, err := r.Newest(t.Context(), indexes, after, 7)
			if err != nil || len(page) > 7 {
				t.Fatal(page, err)
			}
			if entries = append(entries, page...); len(page) == 0 {
				break
			}
		}
		incidents, err := r.ReadEntries(t.Context(), entries, incident.Needs{})
		for _, inc := range incidents {
			got = append(got, inc.Fingerprint)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}

		visited := 0
		err = r.Each(t.Context(), ledger.Active(1), func(page []store.Entry) error {
			visited += len(page)
			return nil
		})
		equal(t, "error of Each", err, nil)
		equal(t, "visited", visited, len(want))
	})
}

func TestDueLanesKeepTheirOrderPastLeasedLanes(t *testing.T) {
	run(t, func(t *testing.T, c *ledgertest.Cluster, r *ledgertest.Replica) {
		for _, name := range []string{"leased1", "leased2"} {
			r.Must(c.Firing(name, "1", routing.Critical),
				ledger.Op{Fingerprint: ledgertest.Fingerprint(name), Event: incident.Claim{Destination: pager, Owner: 1}})
		}
		r.Must(c.Firing("warning", "1", routing.Warning), c.Firing("error1", "1", routing.Error), c.Firing("error2", "1", routing.Error))

		want := []fingerprint.Fingerprint{ledgertest.Fingerprint("error1"), ledgertest.Fingerprint("error2"), ledgertest.Fingerprint("warning")}
		for _, limit := range []int{3, 4, 10} {
			due, next, err := dueAtPager(t, r, limit)
			equal(t, "error", err, nil)
			equal(t, "due", fmt.Sprint(due), fmt.Sprint(want))
			equal(t, "time to the next", time.Until(next), ticket.LeaseTime)
		}
	})
}

func dueAtPager(t *testing.T, r *ledgertest.Replica, limit int) (due []fingerprint.Fingerprint, next time.Time, err error) {
	lanes, next, err := r.DueLanes(t.Context(), pager, limit, func(fingerprint.Fingerprint) bool { return false })
	for _, lane := range lanes {
		due = append(due, lane.Fingerprint)
	}
	return due, next, err
}
