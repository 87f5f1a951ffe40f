package ticket_test

import (
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/ticket/tickettest"
	"github.com/alertgate/alertgate/routing"
)

func TestACriticalThatMayHaveMetAWarningsKeyIsUnheard(t *testing.T) {
	at := ticket.StampOf(tickettest.Epoch)
	var tried, warned, critical ticket.Ticket
	tried.Decided, tried.Doubted, tried.Tried[routing.Warning-1] = at, at+1, at+1
	warned.Decided, warned.Opened, warned.Announced[routing.Warning-1] = at, at+2, at+2
	critical.Decided, critical.Opened, critical.Announced[routing.Critical-1] = at+10, at+12, at+12
	again := warned
	again.Opened, again.Announced[routing.Warning-1] = at+20, at+20
	closed, reminded := critical, warned
	closed.Closed, closed.Announced[routing.Warning-1], reminded.Announced[routing.Warning-1] = at+15, at+5, at+20

	for name, tc := range map[string]struct {
		ours, theirs ticket.Ticket
		want         routing.Severity
	}{
		"the warning was delivered":           {critical, warned, routing.Critical},
		"the warning was known first":         {warned, critical, routing.Critical},
		"the warning's worker died":           {critical, tried, routing.Critical},
		"both were joined before the merge":   {critical, warned.Join(critical), routing.Critical},
		"a later warning hides the first":     {warned.Join(again), again.Join(critical), routing.Critical},
		"a closing hides the critical":        {closed, reminded, routing.Critical},
		"only the critical was ever sent":     {ticket.Ticket{}, critical, 0},
		"the two have been merged previously": {warned.Join(critical), warned, 0},
	} {
		d := ticket.Desk{Style: ticket.Style{Keyed: true}}
		d.Note(tc.ours)
		if got := d.Merge(tc.theirs).Unheard; got != tc.want {
			t.Errorf("%s: unheard is %q, want %q", name, got, tc.want)
		}
		if tc.want != 0 && d.Showed(tc.want, at) {
			t.Errorf("%s: the page that woke nobody counts as shown", name)
		}
	}
}

func TestAClosingIsRepeatedIfAnOpeningMayArriveAfterIt(t *testing.T) {
	at := ticket.StampOf(tickettest.Epoch)
	closed := ticket.Ticket{Decided: at, Doubted: at + 1, Retired: ticket.Retirement{Stamp: at + 2}, Closed: at + 3}
	closed.Tried[routing.Warning-1] = at + 1
	d := ticket.Desk{Style: ticket.Style{Keyed: true, Unordered: true}}
	if d.Note(closed); d.EchoAt().IsZero() {
		t.Error("the key may stay open")
	}
}

func TestAnOpeningThatAFastClockSeemsToHaveClosedIsInDoubt(t *testing.T) {
	at := func(seconds int64) ticket.Stamp { return ticket.StampOf(time.Unix(1000+seconds, 0)) }
	opened := func(s ticket.Stamp) ticket.Ticket {
		return ticket.Ticket{Decided: s, Opened: s, Announced: [routing.Critical]ticket.Stamp{2: s}}
	}
	d := ticket.Desk{Style: ticket.Style{Keyed: true}}
	d.Note(opened(at(0)))
	theirs := opened(at(1))
	theirs.Closed = at(2)
	d.Merge(theirs)
	if got := d.Find(ticket.ID{}); !got.MaybeOpen() {
		t.Errorf("%+v is taken to be closed", got)
	}
}

func TestATicketThatWasRetiredForARiseHasNotShownIt(t *testing.T) {
	at := ticket.StampOf(tickettest.Epoch)
	lowered := ticket.Ticket{Decided: at, Opened: at + 1}
	lowered.Announced[routing.Critical-1] = lowered.Opened
	rise := tickettest.Epoch.Add(time.Hour)
	d := ticket.Desk{Style: ticket.Style{Keyed: true}}
	d.Note(lowered)
	d.Retire(notification.Escalated, routing.Critical, rise)
	if d.Showed(routing.Critical, ticket.StampOf(rise)) || !d.Showed(routing.Warning, ticket.StampOf(rise)) {
		t.Error("it must count for a warning, and not for the critical")
	}
}

func TestALateAcknowledgementCountsForTheOpeningThatItMet(t *testing.T) {
	at := ticket.StampOf(tickettest.Epoch)
	first := ticket.Ticket{Decided: at, Opened: at + 1, Answered: at + 2}
	first.Announced[routing.Critical-1] = first.Opened
	second := ticket.Ticket{Closed: at + 4, Decided: at + 5, Opened: at + 6}
	second.Announced[routing.Critical-1] = second.Opened
	d := ticket.Desk{Style: ticket.Style{Keyed: true}}
	d.Note(first.Join(second))
	late := ticket.Step{Ticket: first, Request: ticket.Request{Kind: notification.Acknowledge, Stamp: first.Answered}}
	d.Delivered(&ticket.Job{Step: late, Owner: 1, Granted: at + 3}, ticket.Result{At: tickettest.Epoch.Add(time.Minute)})
	if !d.Answered() {
		t.Error("the desk takes the second opening to ring")
	}
}
