package heartbeat_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/internal/offline/explain"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/internal/server/engine"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/receiver"
)

const (
	plain = `
destinations: [{name: pager, log: {}}]
route: {destinations: [pager], resolve_after: 10s, stale_after: 5m}
`
	watched = plain + `
heartbeats:
  - name: prometheus
    matchers: ['alertname="Watchdog"']
    by: [cluster]
    missing_for: 1m
`
)

var (
	epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	euOne = heartbeat.FingerprintOf(`prometheus{cluster="eu-1"}`)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *config.Config { return must(config.Parse([]byte(text), "test", "")) }

func firing(name, cluster string) receiver.Alert {
	return receiver.Alert{Labels: model.LabelSet{"alertname": model.LabelValue(name), "cluster": model.LabelValue(cluster), "severity": "critical"}}
}

func resolved(name, cluster string) receiver.Alert {
	a := firing(name, cluster)
	a.Resolved = true
	return a
}

// world is replicas on one store and one virtual clock.
type world struct {
	*testing.T
	config   *config.Config
	store    *faulty.Store
	now      time.Time
	replicas []*engine.Engine
	sent     []string
}

func newWorld(t *testing.T, text string, replicas int) *world {
	w := &world{T: t, config: parse(text), store: faulty.New(memory.New(), 1), now: epoch}
	for range replicas {
		w.replicas = append(w.replicas, w.start())
	}
	return w
}

func (w *world) start() *engine.Engine {
	logger := slog.New(slog.DiscardHandler)
	e := engine.New(engine.Options{
		Config: w.config, Store: w.store, Journal: must(journal.Open(journal.NewMemoryDisk(), logger)),
		Now: func() time.Time { return w.now }, Logger: logger,
	})
	e.Watch(func(change *ledger.Change) {
		what := "other"
		if change.Incident.Fingerprint == euOne {
			what = "eu-1"
		}
		for _, step := range change.Steps {
			for _, queued := range step.Queued {
				w.sent = append(w.sent, queued.Kind.String()+" "+what)
			}
		}
	})
	e.Start(w.Context())
	return e
}

func (w *world) post(replica int, alerts ...receiver.Alert) {
	must(w.replicas[replica].Gate.Ingest(w.Context(), &receiver.Payload{Alerts: alerts}))
}

// expect lets time pass, and checks what was decided since its last call.
func (w *world) expect(d time.Duration, want ...string) {
	w.Helper()
	for range d / time.Second {
		w.now = w.now.Add(time.Second)
		for _, e := range w.replicas {
			_, _ = e.RunOnce(w.Context()) // it fails during an outage
		}
	}
	if slices.Sort(w.sent); !slices.Equal(w.sent, want) {
		w.Fatalf("by %s: sent %q, want %q", w.now.Sub(epoch), w.sent, want)
	}
	w.sent = nil
}

// die leaves eu-1 missing, and holding one incident open.
func (w *world) die() {
	w.Helper()
	w.post(0, firing("Watchdog", "eu-1"), firing("Disk", "eu-1"))
	w.expect(time.Second, "open other")
	w.post(0, resolved("Disk", "eu-1"), resolved("Watchdog", "eu-1"))
	w.expect(9 * time.Second)
	w.expect(time.Second, "open eu-1")
}

func TestDeadPrometheusPagesOnceAndClosesNothing(t *testing.T) {
	w := newWorld(t, watched, 2)
	w.die()
	w.replicas[0] = w.start()
	w.expect(2 * time.Minute)
	if list := must(w.replicas[1].Heartbeats.List(t.Context())).Sources; len(list) != 1 || list[0].State != heartbeat.Missing || list[0].Fingerprint != euOne {
		t.Fatalf("sources: %+v", list)
	}
	w.post(1, firing("Watchdog", "eu-1"))
	w.expect(9 * time.Second)
	w.expect(5*time.Second, "close eu-1", "close other")
}

func TestAReplicaThatWasPausedClosesNothingBeforeItReadsTheHeartbeats(t *testing.T) {
	w := newWorld(t, watched, 2)
	w.post(0, firing("Watchdog", "eu-1"), firing("Disk", "eu-1"))
	w.expect(time.Second, "open other")
	paused := w.replicas[1]
	w.replicas = w.replicas[:1]
	w.post(0, resolved("Disk", "eu-1"), resolved("Watchdog", "eu-1"))
	w.expect(19*time.Second, "open eu-1")
	w.now = w.now.Add(time.Second)
	must(paused.FireTimers(t.Context()))
	w.expect(20 * time.Second)
}

func TestWhatClearedDuringAnOutageWaitsForItsHeartbeat(t *testing.T) {
	for name, resolvedAt := range map[string]int{"at the replica that opened it": 0, "at another": 1} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, watched, 2)
			w.post(0, firing("Watchdog", "eu-1"))
			w.store.Set(faulty.Faults{Fail: 1})
			w.post(0, firing("Disk", "eu-1"))
			w.expect(time.Second, "open other")
			w.post(resolvedAt, resolved("Disk", "eu-1"), resolved("Watchdog", "eu-1"))
			w.store.Set(faulty.Faults{})
			slices.Reverse(w.replicas) // the resolve is replayed first
			// Nothing is delivered here, so the store owes the page too.
			w.expect(40*time.Second, "open eu-1", "open other")
		})
	}
}

func TestSourcesAreApartAndAMissingOneNeverGoesStale(t *testing.T) {
	w := newWorld(t, watched, 1)
	w.post(0, firing("Watchdog", "eu-1"), firing("Watchdog", "eu-2"))
	w.expect(time.Minute, "open eu-1", "open other")
	w.post(0, firing("Disk", "us"))
	w.post(0, resolved("Disk", "us"))
	w.expect(11*time.Second, "close other", "open other")
	w.expect(6 * time.Minute)
}

func TestClosingByHandForgetsTheSource(t *testing.T) {
	w := newWorld(t, watched, 2)
	w.die()
	must(w.replicas[1].Gate.Act(t.Context(), euOne, incident.Action{Verb: incident.Close}))
	w.expect(5*time.Second, "close eu-1")
	w.expect(2*time.Minute, "close other")
	w.post(0, firing("Watchdog", "eu-1"))
	w.expect(time.Minute, "open eu-1")
}

func TestRemovingTheHeartbeatEndsItsHoldsAndIncidents(t *testing.T) {
	w := newWorld(t, watched, 1)
	w.die()
	w.config = parse(plain + "heartbeats: []")
	w.replicas[0] = w.start()
	w.expect(30*time.Second, "close eu-1", "close other")
}

func TestDowntime(t *testing.T) {
	begin := func(t *testing.T) *world {
		w := newWorld(t, watched, 2)
		w.post(0, firing("Watchdog", "eu-1"))
		w.expect(30 * time.Second)
		return w
	}
	t.Run("of one replica postpones nothing", func(t *testing.T) {
		w := begin(t)
		w.replicas = w.replicas[:1]
		w.expect(20 * time.Second)
		w.replicas = append(w.replicas, w.start())
		w.expect(9 * time.Second)
		w.expect(time.Second, "open eu-1")
	})
	t.Run("of all does not count", func(t *testing.T) {
		w := begin(t)
		w.now = w.now.Add(time.Hour)
		w.replicas = []*engine.Engine{w.start(), w.start()}
		w.expect(29 * time.Second)
		w.expect(time.Second, "open eu-1")
	})
	t.Run("of the only process, which was paused, does not count", func(t *testing.T) {
		w := begin(t)
		w.now, w.replicas = w.now.Add(time.Hour), w.replicas[:1]
		w.expect(29 * time.Second)
		w.expect(2*time.Second, "open eu-1")
	})
	t.Run("of the store postpones nothing at the replica that hears the beats", func(t *testing.T) {
		w := begin(t)
		w.store.Set(faulty.Faults{Fail: 1})
		w.expect(29 * time.Second)
		w.expect(time.Second, "open eu-1")
	})
	t.Run("of the store does not count at a replica that hears none", func(t *testing.T) {
		w := begin(t)
		w.replicas = w.replicas[1:]
		w.store.Set(faulty.Faults{Fail: 1})
		w.expect(2 * time.Minute)
	})
	t.Run("of the store loses no resolve", func(t *testing.T) {
		w := begin(t)
		w.store.Set(faulty.Faults{Fail: 1})
		w.expect(time.Second)
		w.post(0, resolved("Watchdog", "eu-1"))
		w.expect(2 * time.Second)
		w.store.Set(faulty.Faults{})
		w.expect(2 * time.Second)
		if list := must(w.replicas[1].Heartbeats.List(t.Context())).Sources; len(list) != 1 || list[0].State != heartbeat.Resolved {
			t.Fatalf("sources: %+v", list)
		}
		w.expect(15*time.Second, "open eu-1")
	})
}

func manyBeats(count int) (beats []receiver.Alert) {
	for i := range count {
		beats = append(beats, firing("Watchdog", strconv.Itoa(i)))
	}
	return beats
}

func TestSourcesPastTheLimitAreListedAsUnwatched(t *testing.T) {
	w := newWorld(t, watched, 1)
	w.post(0, firing("Watchdog", "zz"))
	w.post(0, manyBeats(heartbeat.MaxSources)...)
	list := must(w.replicas[0].Heartbeats.List(t.Context()))
	if len(list.Sources) != heartbeat.MaxSources || list.Sources[len(list.Sources)-1].Labels["cluster"] != "zz" {
		t.Errorf("%d sources, or the oldest is gone", len(list.Sources))
	}
	if len(list.Unwatched) != 1 {
		t.Errorf("unwatched: %q", list.Unwatched)
	}
}

func TestTheBuiltInHeartbeatMissesASourcePastTheLimit(t *testing.T) {
	w := newWorld(t, plain, 1)
	w.post(0, manyBeats(heartbeat.MaxSources)...)
	w.post(0, firing("Watchdog", "eu-1"))
	w.post(0, resolved("Watchdog", "eu-1"))
	w.expect(10*time.Second, "open eu-1")
}

func TestPingsOnlyRealBeatsWhileDestinationsWork(t *testing.T) {
	var pings atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { pings.Add(1) }))
	defer server.Close()
	w := newWorld(t, watched+"    ping_url: "+server.URL, 1)
	e, beat := w.replicas[0], firing("Watchdog", "eu-1")
	check := func(what string, want int32) {
		t.Helper()
		if w.expect(2 * time.Second); pings.Swap(0) != want {
			t.Errorf("%s: want %d pings", what, want)
		}
	}
	x := must(explain.Explainer{Engine: e}.Explain(t.Context(), explain.Alert{Labels: beat.Labels}))
	if !strings.Contains(x.String(), "a beat of") || len(x.Routes) > 0 || len(must(e.Heartbeats.List(t.Context())).Sources) > 0 {
		t.Errorf("explained as:\n%s", x)
	}
	check("explained", 0)
	w.post(0, beat)
	check("firing", 1)
	w.post(0, resolved("Watchdog", "eu-1"))
	check("resolved", 0)
	e.Versions.Observe(map[string]inforce.DestinationState{"pager": {FailingSince: w.now}})
	w.post(0, beat)
	check("failing", 0)
}

func TestReplayMissesAHeartbeatOnlyWithinTheHistory(t *testing.T) {
	for outlast, want := range map[bool][]time.Duration{false: {150 * time.Second}, true: {150 * time.Second, 2*time.Hour + time.Minute}} {
		var opened []time.Duration
		m := replay.NewMachine(parse(watched), func(at time.Time, change *ledger.Change) {
			if change.Steps[0].Decision == incident.DecisionOpened {
				opened = append(opened, at.Sub(epoch))
			}
		})
		for _, at := range []time.Duration{0, 45 * time.Second, 90 * time.Second, 2 * time.Hour} {
			must(m.Feed(t.Context(), epoch.Add(at), &receiver.Payload{Alerts: []receiver.Alert{firing("Watchdog", "eu-1")}}))
		}
		if outlast {
			must(0, m.MissHeartbeats(t.Context()))
		}
		if must(0, m.Finish(t.Context())); !slices.Equal(opened, want) {
			t.Errorf("opened at %v, want %v", opened, want)
		}
	}
}

func TestMistakesInTheConfiguration(t *testing.T) {
	for entry, want := range map[string]string{
		`{name: a}`:                 "requires a value",
		`{name: a, matchers: a!=b}`: "requires a value",
		`{name: a, matchers: a=b, destinations: []}`:         "would tell nobody",
		`{name: a, matchers: a=b, destinations: [pagr]}`:     "not declared",
		`{name: a, matchers: a=b, http_config: {}}`:          "add ping_url",
		`{name: a, matchers: a=b, ping_url: hunter2}`:        "ping_url",
		`{name: a, matchers: a=b}, {name: a, matchers: a=c}`: "rename one",
	} {
		_, err := config.Parse([]byte(plain+"heartbeats: ["+entry+"]"), "test", "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}
