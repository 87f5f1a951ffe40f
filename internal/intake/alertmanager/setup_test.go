package alertmanager

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alertgate/alertgate/internal/server/engine"

	"github.com/prometheus/client_golang/prometheus"
	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/receiver"
)

// fake is an Alertmanager with DiskFull alerts that differ only in severity.
type fake struct {
	states        map[string]string // by severity
	started       time.Time         // zero gives a null uptime
	hidden        model.LabelSet    // added to each listed alert
	down          bool
	silences      string // the reply, if a suppressed alert is silenced by "s1"
	silencesAsked int
	body          string        // replaces the list
	delay         time.Duration // between taking the list and answering
}

func diskFull(severity string) model.LabelSet {
	return model.LabelSet{"alertname": "DiskFull", "severity": model.LabelValue(severity)}
}

// world is one replica and the Alertmanagers a, b and c, on a virtual clock.
// A request reaches one by its tenant header, or else by its host.
type world struct {
	*testing.T
	store.Store
	writes    atomic.Int64
	storeDown atomic.Bool

	engine   *engine.Engine
	journal  *journal.Journal
	poller   *Poller
	registry *prometheus.Registry
	fp       fingerprint.Fingerprint

	mu    sync.Mutex
	fakes map[string]*fake
}

const onlyA = "alertmanagers: [{urls: ['http://a']}]\n"

func run(t *testing.T, yaml string, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, Store: memory.New(), fakes: map[string]*fake{}}
		for _, host := range []string{"a", "b", "c"} {
			w.fakes[host] = &fake{states: map[string]string{}, started: time.Now().Add(-time.Hour)}
		}
		w.start(yaml)
		defer func() { w.poller.Stop() }()
		time.Sleep(30 * time.Second) // halfway between polls
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// start replaces the replica, and keeps the store.
func (w *world) start(yaml string) {
	if w.poller != nil {
		w.poller.Stop()
	}
	cfg, err := config.Parse([]byte(yaml), "test.yml", w.TempDir())
	w.must(err)
	plan, err := NewPlan(cfg)
	w.must(err)
	for _, c := range plan.clusters {
		c.peers[0].client.Transport = w
		if headers := c.HTTP.HTTPHeaders; headers != nil {
			c.peers[0].client.Transport = commoncfg.NewHeadersRoundTripper(headers, w)
		}
	}
	logger := slog.New(slog.DiscardHandler)
	w.journal, err = journal.Open(nil, logger)
	w.must(err)
	w.engine = engine.New(engine.Options{Config: cfg, Store: w, Journal: w.journal, Now: time.Now, Logger: logger})
	w.registry = prometheus.NewRegistry()
	w.poller = New(Options{Rules: w.engine.Rules, Stores: w.engine.Stores, Heartbeats: w.engine.Heartbeats, Logger: logger, Registerer: w.registry})
	w.poller.Configure(plan)
}

func (w *world) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if w.storeDown.Load() {
		return nil, errors.New("read-only")
	}
	w.writes.Add(int64(len(writes)))
	return w.Store.Commit(ctx, writes)
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	var f fake
	var alerts []string
	w.change(cmp.Or(r.Header.Get(tenantHeader), r.URL.Host), func(live *fake) {
		if path.Base(r.URL.Path) == "silences" {
			live.silencesAsked++
		}
		f = *live
		silencedBy := "[]"
		if f.silences != "" {
			silencedBy = `["s1"]`
		}
		for severity, state := range f.states {
			labels, _ := json.Marshal(diskFull(severity).Merge(f.hidden))
			alerts = append(alerts, fmt.Sprintf(`{"labels": %s, "status": {"state": %q, "silencedBy": %s}}`, labels, state, silencedBy))
		}
	})
	reply := httptest.NewRecorder()
	switch {
	case f.down:
		return nil, errors.New("connection refused")
	case path.Base(r.URL.Path) == "status" && f.started.IsZero():
		fmt.Fprint(reply, `{"uptime": null}`)
	case path.Base(r.URL.Path) == "status":
		fmt.Fprintf(reply, `{"uptime": %q}`, f.started.Format(time.RFC3339))
	case path.Base(r.URL.Path) == "silences":
		fmt.Fprint(reply, f.silences)
	default:
		time.Sleep(f.delay)
		fmt.Fprint(reply, cmp.Or(f.body, "["+strings.Join(alerts, ",")+"]"))
	}
	return reply.Result(), nil
}

func (w *world) change(host string, change func(*fake)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(w.fakes[host])
}

// list sets an alert's state at an Alertmanager. An empty one removes it.
func (w *world) list(host, severity, state string) {
	w.change(host, func(f *fake) {
		if f.states[severity] = state; state == "" {
			delete(f.states, severity)
		}
	})
}

func (w *world) webhook(externalURL, severity string, resolved bool) {
	verdicts, err := w.engine.Gate.Ingest(w.Context(), &receiver.Payload{
		ExternalURL: externalURL, Alerts: []receiver.Alert{{Labels: diskFull(severity), Resolved: resolved}},
	})
	w.must(err)
	w.fp = verdicts[0].Fingerprint
}

// fire has the hosts list a critical alert, and sends its webhook.
func (w *world) fire(externalURL string, hosts ...string) {
	for _, host := range hosts {
		w.list(host, "critical", "active")
	}
	w.webhook(externalURL, "critical", false)
}

// vanish leaves a firing alert that a has listed, and now does not.
func (w *world) vanish() {
	w.Helper()
	w.fire("http://a", "a")
	w.after(1, "open")
	w.list("a", "critical", "")
}

func (w *world) incident() *incident.Incident {
	inc, err := w.engine.View.ReadWhole(w.Context(), w.fp)
	w.must(err)
	return inc
}

// after lets minutes pass, and expects the incident's state, with " muted" if its member is.
func (w *world) after(minutes int, want string) {
	w.Helper()
	for range minutes {
		time.Sleep(time.Minute)
		synctest.Wait()
		if inc := w.incident(); !inc.WakeAt.After(time.Now()) {
			_, err := w.engine.Gate.Act(w.Context(), w.fp, incident.Sweep{})
			w.must(err)
		}
	}
	inc := w.incident()
	got := string(inc.State())
	if members := inc.Members(w.engine.Rules.Env()); len(members) > 0 && members[0].Muted {
		got += " muted"
	}
	if got != want {
		w.Fatalf("the incident is %s, want %s; its timeline: %s", got, want, w.events())
	}
}

func (w *world) events() string {
	var events []string
	for _, e := range w.incident().Timeline() {
		events = append(events, e.Event())
	}
	return strings.Join(events, " ")
}

// deliver records that each destination has had its next request.
func (w *world) deliver() {
	for _, l := range w.incident().Lanes {
		claimed, err := w.engine.Stores.Ledger.ApplyOne(w.Context(), w.fp, incident.Claim{Destination: l.Destination, Owner: 1})
		w.must(err)
		_, err = w.engine.Stores.Ledger.ApplyOne(w.Context(), w.fp, incident.Delivered{Job: claimed.Job})
		w.must(err)
	}
}
