package ledger_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/ledger/ledgertest"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/receiver"
)

const fleetSize = 900

// fleet is one large incident, on a virtual clock.
type fleet struct {
	*ledgertest.Cluster
	*testing.T
	ledger *ledger.Ledger
	meter  *ledgertest.Meter
	now    time.Time
}

var fleetID = ledgertest.Fingerprint("fleet")

func newFleet(t *testing.T) *fleet {
	f := &fleet{Cluster: ledgertest.NewCluster("chat"), T: t, now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	f.Env.Destinations["chat"] = incident.Destination{Traits: notification.Traits{Edits: true, Shows: notification.Listed}}
	f.meter = &ledgertest.Meter{Store: f.Store}
	f.ledger = ledger.New(ledger.Options{
		Store: f.meter, Env: func() *incident.Env { return f.Env }, Now: func() time.Time { return f.now }, Logger: slog.New(slog.DiscardHandler),
	})
	for from := 0; from < fleetSize; from += 100 {
		f.send(from, from+100, false)
	}
	f.wait(time.Second)
	return f
}

func (f *fleet) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Host 450 alone is in another zone.
func host(i int) model.LabelSet {
	labels := model.LabelSet{"alertname": "fleet", "severity": "warning", "zone": "a", "instance": model.LabelValue(fmt.Sprint("host-", i))}
	if i == 450 {
		labels["zone"] = "b"
	}
	return labels
}

func (f *fleet) send(from, to int, resolved bool) {
	var alerts []*receiver.Alert
	for i := from; i < to; i++ {
		alerts = append(alerts, &receiver.Alert{Labels: host(i), Resolved: resolved, StartsAt: f.now.Add(time.Duration(i-1000) * time.Millisecond)})
	}
	_, err := f.ledger.Apply(f.Context(), f.Webhook("fleet", alerts...))
	f.must(err)
}

func (f *fleet) wait(d time.Duration) {
	f.now = f.now.Add(d)
	_, err := f.ledger.FireTimers(f.Context())
	f.must(err)
}

func (f *fleet) poll(r *ledger.Reviewer, presence func(int) members.Presence) (parts int64) {
	listing := members.Listing{Source: 1, Began: f.now, CompleteSince: f.now, Alerts: map[members.AlertID]members.Presence{}}
	for i := range 1000 {
		if p := presence(i); p != members.NotListed {
			listing.Alerts[members.AlertOf(host(i), "severity")] = p
		}
	}
	f.meter.Parts.Store(0)
	f.must(r.Review(f.Context(), []store.Index{ledger.Active(1)}, []members.Listing{listing}, func() error { return nil }))
	return f.meter.Parts.Load()
}

// deliver compares each message with the one that all members give.
func (f *fleet) deliver() (messages, excerpts int) {
	renderer, err := message.Templates{}.NewRenderer(message.PlainText, "", slog.New(slog.DiscardHandler))
	f.must(err)
	for {
		outcome, err := f.ledger.ApplyOne(f.Context(), fleetID, incident.Claim{Destination: "chat", Owner: ticket.Owner(rand.Uint64() | 1)})
		if f.must(err); outcome.Job == nil {
			return messages, excerpts
		}
		some, err := f.ledger.ReadFor(f.Context(), fleetID, outcome.Job)
		f.must(err)
		all, err := f.ledger.ReadWhole(f.Context(), fleetID)
		f.must(err)
		got, want := some.Notification(outcome.Job, f.Env), all.Notification(outcome.Job, f.Env)
		if messages++; len(got.Alerts) < len(want.Alerts) {
			excerpts++
		}
		counts := func(n notification.Notification) (lines []string) {
			m := renderer.Render(n)
			lines = slices.DeleteFunc(strings.Split(m.Text, "\n"), func(line string) bool { return strings.Contains(line, "=") })
			return append(lines, fmt.Sprint(m.Firing, notification.Count(n.Alerts), n.Over))
		}
		if !slices.Equal(counts(got), counts(want)) {
			f.Fatalf("%s says %q, want %q", got.Kind, counts(got), counts(want))
		}
		for name, value := range got.SharedLabels() {
			if want.SharedLabels()[name] != value {
				f.Fatalf("%s says that all have %s=%s", got.Kind, name, value)
			}
		}
		_, err = f.ledger.ApplyOne(f.Context(), fleetID, incident.Delivered{Job: outcome.Job, Receipt: "posted"})
		f.must(err)
	}
}

func TestAMessageFromTheSampleCountsEveryMember(t *testing.T) {
	f, random, reviewer := newFleet(t), rand.New(rand.NewPCG(1, 2)), &ledger.Reviewer{}
	reviewer.Ledger = f.ledger
	messages, excerpts := f.deliver()
	if excerpts != 1 {
		t.Fatal("the opening was read whole")
	}
	for range 50 {
		from := random.IntN(fleetSize - 100)
		f.send(from, from+1+random.IntN(100), random.IntN(2) == 0)
		f.wait(time.Duration(20+random.IntN(200)) * time.Second)
		if random.IntN(5) == 0 {
			f.poll(reviewer, func(i int) members.Presence {
				return []members.Presence{members.Muted, members.Unmuted}[min(i%7, 1)]
			})
		}
		m, e := f.deliver()
		messages, excerpts = messages+m, excerpts+e
	}
	f.send(0, fleetSize, true)
	f.wait(time.Minute)
	m, e := f.deliver()
	if messages, excerpts = messages+m, excerpts+e; messages < 20 || excerpts < messages*3/4 {
		t.Errorf("%d of %d messages came from the sample", excerpts, messages)
	}
}

func TestAPollReadsOnlyTheMembersThatItMayChange(t *testing.T) {
	f := newFleet(t)
	reviewer := &ledger.Reviewer{Ledger: f.ledger}
	listed := map[int]members.Presence{}
	for i := range fleetSize {
		listed[i] = members.Unmuted
	}
	poll := func() int64 {
		f.wait(30 * time.Second)
		return f.poll(reviewer, func(i int) members.Presence { return listed[i] })
	}
	poll() // it records who lists them
	poll()
	f.send(0, 100, false)
	if parts := poll(); parts != 0 {
		t.Errorf("with nothing to change, it read %d parts", parts)
	}

	f.send(fleetSize, fleetSize+1, false)
	listed[fleetSize], listed[300], listed[301] = members.Muted, members.Muted, members.NotListed
	if parts := poll(); parts > 10 {
		t.Errorf("for three changes, it read %d parts", parts)
	}
	inc, err := f.ledger.ReadWhole(t.Context(), fleetID)
	f.must(err)
	muted := slices.DeleteFunc(inc.Members(f.Env), func(a notification.Alert) bool { return !a.Muted })
	if len(muted) != 2 || inc.Firing() != fleetSize {
		t.Errorf("%d are muted and %d fire, want 2 and %d", len(muted), inc.Firing(), fleetSize)
	}
}
