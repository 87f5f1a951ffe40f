package follow

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/server/engine"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/receiver"
)

const interval = 30 * time.Second

// world is an engine and a PagerDuty on one virtual clock.
type world struct {
	*testing.T
	pd       *fake.PagerDuty
	cfg      *config.Config
	engine   *engine.Engine
	follower *Follower
	pager    destination.Sender
	elapsed  atomic.Int64
	logged   []notification.Notification // what the fallback was told
}

var quiet = slog.New(slog.DiscardHandler)

// newWorld takes pairs of old and new text in the configuration.
func newWorld(t *testing.T, edits ...string) *world {
	t.Parallel()
	w := &world{T: t, pd: fake.NewPagerDuty(t)}
	w.pd.Now = w.now
	var err error
	w.cfg, err = config.Parse([]byte(strings.NewReplacer(edits...).Replace(fmt.Sprintf(`
destinations:
  - {name: pager, fallback: spare, pagerduty: {routing_key: %[1]s, url: %[2]q, api_url: %[3]q, api_token: %[4]s}}
  - {name: other, pagerduty: {routing_key: 0123456789abcdef0123456789abcdef, url: %[2]q, api_url: %[3]q, api_token: %[4]s}}
  - {name: spare, log: {}}
route: {destinations: [pager], resolve_after: 2m, max_hold: 0s, escalation: update, stale_after: 24h}
`, fake.RoutingKey, w.pd.URL, w.pd.APIURL, fake.APIToken))), "test.yml", t.TempDir())
	w.must(err)
	j, err := journal.Open(nil, quiet)
	w.must(err)
	w.engine = engine.New(engine.Options{Config: w.cfg, Store: memory.New(), Journal: j, Now: w.now, Logger: quiet})
	w.pager, err = w.cfg.Destinations[0].NewSender("", quiet)
	w.must(err)
	w.follower = w.replica()
	return w
}

func (w *world) now() time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(w.elapsed.Load()))
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) replica() *Follower {
	plan, err := NewPlan(w.cfg)
	w.must(err)
	if len(plan) != 1 {
		w.Fatalf("two destinations with one token make %d accounts", len(plan))
	}
	f := New(Options{Rules: w.engine.Rules, Stores: w.engine.Stores, Gate: w.engine.Gate, Now: w.now, Logger: quiet})
	f.plan = plan
	return f
}

func (w *world) post(name model.LabelValue, resolved bool) fingerprint.Fingerprint {
	verdicts, err := w.engine.Gate.Ingest(w.Context(), &receiver.Payload{
		Alerts: []receiver.Alert{{Labels: model.LabelSet{"alertname": name, "severity": "critical"}, Resolved: resolved}},
	})
	w.must(err)
	w.deliver()
	return verdicts[0].Fingerprint
}

func (w *world) deliver() {
	l := w.engine.Stores.Ledger
	for _, name := range []string{"pager", "spare"} {
		for {
			due, _, err := l.DueLanes(w.Context(), name, 1, func(fingerprint.Fingerprint) bool { return false })
			if w.must(err); len(due) == 0 {
				break
			}
			fp := due[0].Fingerprint
			out, err := l.ApplyOne(w.Context(), fp, incident.Claim{Destination: name, Owner: 1})
			w.must(err)
			if n := w.read(fp).Notification(out.Job, w.engine.Rules.Env()); name == "spare" {
				w.logged = append(w.logged, n)
			} else {
				_, err = w.pager.Send(w.Context(), n)
				w.must(err)
			}
			_, err = l.ApplyOne(w.Context(), fp, incident.Delivered{Job: out.Job})
			w.must(err)
		}
	}
}

func (w *world) turn(f *Follower) {
	_, err := f.turn(w.Context(), f.plan[0])
	w.must(err)
}

// pass lets time go by, with a poll every interval.
func (w *world) pass(d time.Duration) {
	for ; d > 0; d -= interval {
		w.elapsed.Add(int64(interval))
		_, err := w.engine.FireTimers(w.Context())
		w.must(err)
		w.deliver()
		w.turn(w.follower)
		w.deliver()
	}
}

func (w *world) read(fp fingerprint.Fingerprint) *incident.Incident {
	inc, err := w.engine.View.ReadWhole(w.Context(), fp)
	w.must(err)
	return inc
}

func (w *world) lane(fp fingerprint.Fingerprint) *incident.Lane { return w.read(fp).Lane("pager") }

func (w *world) key(fp fingerprint.Fingerprint) fake.AlertKey {
	return fake.AlertKey{RoutingKey: fake.RoutingKey, DedupKey: w.lane(fp).Key(fp)}
}

func (w *world) act(fp fingerprint.Fingerprint, a incident.Action) {
	_, err := w.engine.Gate.Act(w.Context(), fp, a)
	w.must(err)
	w.deliver()
}

func (w *world) wantEvents(want ...string) {
	w.Helper()
	if got := w.pd.State().Actions(); !slices.Equal(got, want) {
		w.Fatalf("events are %v, want %v", got, want)
	}
}

func want[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
