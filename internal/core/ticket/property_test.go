package ticket_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/ticket/tickettest"
	"github.com/alertgate/alertgate/routing"
)

const rounds = 5000

func TestJoinIsCommutativeAssociativeAndIdempotent(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range rounds {
		a, b, c := tickettest.Random(r, ticket.ID{}), tickettest.Random(r, ticket.ID{}), tickettest.Random(r, ticket.ID{})
		for law, sides := range map[string][2]ticket.Ticket{
			"commutative": {a.Join(b), b.Join(a)},
			"associative": {a.Join(b).Join(c), a.Join(b.Join(c))},
			"idempotent":  {a.Join(b).Join(b), a.Join(b)},
		} {
			if diff := cmp.Diff(sides[0], sides[1]); diff != "" {
				t.Fatalf("Join is not %s:\n%s", law, diff)
			}
		}
	}
}

// randomDesk need not be a state that any history leads to.
func randomDesk(r *rand.Rand) (d ticket.Desk, now time.Time) {
	d.Style = [...]ticket.Style{{}, {Edits: true}, {Keyed: true}, {Keyed: true, Unordered: true}}[r.IntN(4)]
	for range r.IntN(5) {
		id := ticket.ID{Key: randomKey(r)}
		if d.Style.Edits {
			id.Post = ticket.Owner(1000 + r.IntN(5))
		}
		d.Note(tickettest.Random(r, id))
	}
	now = d.Clock.Time()
	if now.IsZero() {
		now = tickettest.Epoch
	}
	level := func() routing.Severity { return routing.Severity(1 + r.IntN(4)) }
	for owner := range ticket.Owner(r.IntN(8)) {
		switch r.IntN(7) {
		case 0:
			d.End(notification.Resolved, level(), now)
		case 1:
			d.Notify(level(), "", now)
		case 2:
			d.Reword(now, time.Second)
		case 3:
			d.Answer(now, false, now)
		case 4:
			d.Grant(500+owner, now)
		default:
			kind := [...]notification.Kind{notification.Open, notification.Escalate, notification.Remind}[r.IntN(3)]
			d.Owe(ticket.Page{Request: ticket.Request{Kind: kind, Key: randomKey(r), Severity: level()}, ClosesFirst: r.IntN(4) == 0}, now)
		}
	}
	d.Want.Level = routing.Severity(r.IntN(5))
	return d, now
}

// drain delivers all that there is to send, echoes included.
func drain(t *testing.T, d *ticket.Desk, now time.Time) (sent []ticket.Request) {
	for owner := ticket.Owner(1); owner < 40; owner++ {
		d.Tend(now, false)
		job, found := d.Grant(owner, now)
		switch {
		case found:
			sent = append(sent, job.Request)
			d.Delivered(&job, ticket.Result{At: now})
		case d.EchoAt().IsZero():
			return sent
		default:
			now = d.EchoAt()
		}
	}
	t.Fatalf("it does not end: %+v", sent)
	return nil
}

func TestNextReachesAFixedPointFromAnyState(t *testing.T) {
	for seed := range uint64(rounds) {
		d, now := randomDesk(rand.New(rand.NewPCG(seed, 0)))
		owed := d.Page()
		sent := drain(t, &d, now)

		open := 0
		for _, each := range d.Tickets {
			if each.Open() && each.Level() != 0 {
				open++
			}
		}
		if open > 1 || open == 1 && d.Want.Level == 0 {
			t.Fatalf("seed %d: %d tickets stay open for a lane at %q", seed, open, d.Want.Level)
		}
		delivered := owed.Kind == 0
		for _, r := range sent {
			delivered = delivered || r.Announces() && r.Severity >= owed.Severity
		}
		if !delivered {
			t.Fatalf("seed %d: the owed page %+v is not among %+v", seed, owed, sent)
		}
		if again := drain(t, &d, now.Add(time.Hour)); len(again) > 0 {
			t.Fatalf("seed %d: an hour later it sends %+v", seed, again)
		}
	}
}

func TestMergingATicketTwiceChangesNothing(t *testing.T) {
	for seed := range uint64(rounds) {
		r := rand.New(rand.NewPCG(seed, 0))
		d, _ := randomDesk(r)
		theirs := tickettest.Random(r, ticket.ID{Key: randomKey(r)})
		d.Merge(theirs)
		once := d
		if news := d.Merge(theirs); news.Any || news.Kind != 0 || news.Level != 0 || news.Unheard != 0 {
			t.Fatalf("seed %d: the second merge brings %+v", seed, news)
		}
		if diff := cmp.Diff(once, d); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
	}
}

func TestTheWorstPageStaysOwed(t *testing.T) {
	for seed := range uint64(rounds) {
		r := rand.New(rand.NewPCG(seed, 0))
		var d ticket.Desk
		var worst routing.Severity
		for owner := range ticket.Owner(10) {
			switch level := routing.Severity(1 + r.IntN(4)); r.IntN(5) {
			case 0:
				d.End(notification.Resolved, level, tickettest.Epoch)
			case 1:
				d.Grant(1+owner, tickettest.Epoch)
			case 2:
				d.Owe(ticket.Page{Request: ticket.Request{Kind: notification.Remind, Severity: min(level, max(worst, routing.Info))}}, tickettest.Epoch)
			default:
				worst = max(worst, level)
				d.Owe(ticket.Page{Request: ticket.Request{Kind: notification.Open, Severity: level}}, tickettest.Epoch)
			}
			if page := d.Page(); worst != 0 && (!page.IsPage() || page.Severity != worst) {
				t.Fatalf("seed %d: %+v is owed, and a %s page was never delivered", seed, page, worst)
			}
		}
	}
}

func TestAPlanWithAnEchoThatIsLongOverdueEnds(t *testing.T) {
	now := tickettest.Epoch
	d := ticket.Desk{Style: ticket.Style{Keyed: true, Unordered: true}, Want: ticket.Want{Level: routing.Critical}}
	d.Owe(ticket.Page{Request: ticket.Request{Kind: notification.Open, Severity: routing.Critical}}, now)
	for _, then := range []func(){func() { d.End(notification.Resolved, routing.Critical, now); d.Want.Level = 0 }, func() {}} {
		job, _ := d.Grant(1, now)
		d.Delivered(&job, ticket.Result{At: now})
		then()
	}
	d.Tend(now.Add(time.Hour), false)
	if plan := d.Plan(); len(plan) != 1 || !plan[0].Echo {
		t.Errorf("got %d requests, want one echo", len(plan))
	}
}

func TestAPageThatWokeNobodyIsKnownAsThatFromItsTicketAlone(t *testing.T) {
	opened := func(level routing.Severity, at time.Time) *ticket.Desk {
		d := &ticket.Desk{Style: ticket.Style{Keyed: true}, Want: ticket.Want{Level: level}}
		d.Owe(ticket.Page{Request: ticket.Request{Kind: notification.Open, Severity: level}}, at)
		job, _ := d.Grant(1, at)
		d.Delivered(&job, ticket.Result{At: at})
		return d
	}
	stored, scratch := opened(routing.Warning, tickettest.Epoch), opened(routing.Critical, tickettest.Epoch.Add(time.Minute))
	if news := scratch.Merge(stored.Tickets[0]); news.Unheard != routing.Critical {
		t.Fatalf("the scratch copy learnt %+v", news)
	}
	scratch.Forget(tickettest.Epoch.Add(2 * time.Minute))
	for _, want := range []routing.Severity{routing.Critical, 0} {
		if news := stored.Merge(scratch.Tickets[0]); news.Unheard != want {
			t.Errorf("the store learnt %+v, want %q as unheard", news, want)
		}
	}
}

func randomKey(r *rand.Rand) ticket.Key {
	return [...]ticket.Key{{}, {Level: routing.Info}, {Group: "inherited"}}[r.IntN(3)]
}
