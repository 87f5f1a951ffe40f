package ticket_test

import (
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/routing"
)

func TestAnEditThatFailsAfterItsLeaseIsFollowedByAnotherClosing(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	d := ticket.Desk{Style: ticket.Style{Edits: true}, Want: ticket.Want{Level: routing.Critical, Since: now}}
	grant := func(owner ticket.Owner, want notification.Kind) ticket.Job {
		t.Helper()
		now = now.Add(time.Minute)
		d.Tend(now, false)
		job, found := d.Grant(owner, now)
		if !found || job.Kind != want {
			t.Fatalf("the next request is %q, want %q", job.Kind, want)
		}
		return job
	}
	d.Owe(ticket.Page{Request: ticket.Request{Kind: notification.Open, Severity: routing.Critical}}, now)
	opening := grant(1, notification.Open)
	d.Delivered(&opening, ticket.Result{At: now, Receipt: "message"})
	d.Reword(now, 0)
	edit := grant(2, notification.Refresh)

	d.End(notification.Resolved, routing.Critical, now)
	d.Want = ticket.Want{}
	closing := grant(3, notification.Close)
	d.Delivered(&closing, ticket.Result{At: now})

	d.FailedLate(&edit, now)
	grant(4, notification.Close)
}
