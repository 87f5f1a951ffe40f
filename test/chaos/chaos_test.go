// Package chaos runs three replicas on Redis under Sentinel, kills them and the
// primary and breaks the providers, and then accounts for every incident.
//
// The seed fixes the incidents and the faults, but not how processes interleave.
package chaos

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

var (
	fullRun = flag.Bool("chaos.full", false, "run at full scale")
	seed    = flag.Uint64("chaos.seed", 1, "seed of the incidents and the faults")
)

func TestMain(m *testing.M) { rig.Main(m) }

// scale is the size of a run.
type scale struct {
	incidents, kills, failovers int
	providerOutages             int // of each provider

	storm  time.Duration // incidents begin and end, and faults happen, for this long
	repeat time.Duration // Alertmanager's repeat_interval
	// As with the defaults, it is longer than a replica's restart or a failover.
	resolveAfter time.Duration
}

var (
	short = scale{
		incidents: 200, kills: 5, failovers: 1, providerOutages: 2,
		storm: 16 * time.Second, repeat: 2 * time.Second, resolveAfter: 12 * time.Second,
	}
	full = scale{
		incidents: 10_000, kills: 36, failovers: 4, providerOutages: 8,
		storm: 120 * time.Second, repeat: 5 * time.Second, resolveAfter: 20 * time.Second,
	}
)

// settling bounds the wait for calm after the storm.
const settling = 2 * time.Minute

// postsInFlight is how many attempts a queue makes at once at one destination.
const postsInFlight = 32

// world is everything that runs.
type world struct {
	scale
	t        *testing.T
	redis    *servers.SentinelGroup
	replicas []*rig.Replica
	sender   sender
	pager    *fake.PagerDuty
	slack    *fake.Slack

	pagerFaults, slackFaults provider
	longestDowntime          time.Duration
}

func TestEveryIncidentPagesOnceAndCloses(t *testing.T) {
	size := short
	if *fullRun {
		size = full
	}
	w := newWorld(t, size)

	ctx, cancel := context.WithCancel(t.Context())
	var groups sync.WaitGroup
	defer groups.Wait()
	defer cancel()
	start := time.Now()
	for i := range w.incidents {
		groups.Go(func() { w.sender.live(ctx, i, rand.New(rand.NewPCG(*seed, uint64(i)+1))) })
	}
	for _, f := range w.plan(rand.New(rand.NewPCG(*seed, 0))) {
		time.Sleep(time.Until(start.Add(f.at)))
		f.do()
	}

	deadline := time.Now().Add(settling)
	for unsettled := w.unsettled(); unsettled != ""; unsettled = w.unsettled() {
		if time.Now().After(deadline) {
			t.Errorf("%v after the last fault, %s", settling, unsettled)
			break
		}
		time.Sleep(250 * time.Millisecond)
	}
	w.report(time.Since(start))
}

func newWorld(t *testing.T, size scale) *world {
	w := &world{scale: size, t: t, redis: servers.RedisSentinel(t), pager: fake.NewPagerDuty(t), slack: fake.NewSlack(t)}
	w.sender.scale = size
	w.pager.SetFault(w.pagerFaults.hook)
	w.slack.SetFault(w.slackFaults.hook)
	// Nothing expires during a run, which would hide a lost resolve.
	config := fmt.Sprintf(`
store: {redis: {addresses: ["%s"], master_name: %s}}
route: {destinations: [pager, chat], resolve_after: %v, stale_after: 13h}
destinations:
  - name: pager
    pagerduty: {routing_key: %s, url: %q}
    rate_limit: &generous {per_minute: 600000, burst: 1000}
  - name: chat
    slack: {token: %s, channel: "#alerts", api_url: %q}
    rate_limit: *generous
`, strings.Join(w.redis.Addresses, `", "`), w.redis.MasterName, w.resolveAfter, fake.RoutingKey, w.pager.URL, fake.SlackToken, w.slack.APIURL)
	for range 3 {
		r := rig.Start(t, config)
		w.replicas, w.sender.urls = append(w.replicas, r), append(w.sender.urls, r.WebhookURL())
	}
	return w
}

// unsettled names something that is still going on, if anything is.
func (w *world) unsettled() string {
	if left := int64(w.incidents) - w.sender.finished.Load(); left > 0 {
		return fmt.Sprintf("%d resolves are not yet accepted", left)
	}
	for i, r := range w.replicas {
		if r.Metric("alertgate_store_up") == 0 || r.Metric("alertgate_journal_incidents") > 0 {
			return fmt.Sprintf("replica %d works from its journal", i)
		}
	}
	r := w.replicas[0]
	if active := r.Metric("alertgate_incidents", `state="open"`) + r.Metric("alertgate_incidents", `state="recovering"`) +
		r.Metric("alertgate_incidents", `state="held"`); active > 0 {
		return fmt.Sprintf("%v incidents are active", active)
	}
	if waiting := r.Metric("alertgate_outbox_depth"); waiting > 0 {
		return fmt.Sprintf("%v deliveries wait", waiting)
	}
	return ""
}

func (w *world) report(took time.Duration) {
	a := newAccount(w.incidents, w.pager.State(), w.slack.State())
	w.t.Logf(`seed %d, %v
incidents             %d
webhooks              %d accepted, %d failed and tried again
replicas killed       %d, down for %v at most
primary failovers     %d
PagerDuty outages     %d: %d requests refused, %d responses lost
Slack outages         %d: %d requests refused, %d responses lost
lost                  %d
doubled in PagerDuty  %d
left open             %d
Slack duplicates      %d, with %d responses to a post lost`,
		*seed, took.Round(time.Second), w.incidents, w.sender.accepted.Load(), w.sender.failed.Load(),
		w.kills, w.longestDowntime.Round(time.Millisecond), w.failovers,
		w.providerOutages, w.pagerFaults.refused.Load(), w.pagerFaults.lostResponses.Load(),
		w.providerOutages, w.slackFaults.refused.Load(), w.slackFaults.lostResponses.Load(),
		len(a.lost), len(a.doubled), len(a.leftOpen), a.slackDuplicates, w.slackFaults.lostPosts.Load())

	// A post is repeated if its answer was lost, or its replica died before recording it.
	if allowed := int(w.slackFaults.lostPosts.Load()) + w.kills*postsInFlight; a.slackDuplicates > allowed {
		w.t.Errorf("%d Slack duplicates, and the lost responses and the kills explain %d at most", a.slackDuplicates, allowed)
	}
	for problem, names := range map[string][]string{"lost": a.lost, "doubled": a.doubled, "left open": a.leftOpen} {
		for _, name := range names[:min(len(names), 5)] {
			w.t.Errorf("%s is %s\n%s", name, problem, w.history(name, a.keys[name]))
		}
	}
}

// history is what the providers and the store have of one incident.
func (w *world) history(name, key string) string {
	var text strings.Builder
	for _, e := range w.pager.State().Events {
		if e.DedupKey == key {
			fmt.Fprintf(&text, "PagerDuty: %s %s\n", e.Action, key)
		}
	}
	slack := w.slack.State()
	for _, post := range slack.Posts {
		if alertNames.FindString(post.Text) == name {
			fmt.Fprintf(&text, "Slack: %s\n", slack.Current[post.TS].Text)
		}
	}
	r := w.replicas[0]
	for _, listed := range r.Incidents("filter=alertname%3D" + name) {
		for _, entry := range r.Incident(listed.Fingerprint).Timeline {
			fmt.Fprintf(&text, "%s %s\n", entry.At, entry.Reason)
		}
	}
	return text.String()
}
