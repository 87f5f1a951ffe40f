// Package chaos runs three replicas on Redis under Sentinel, kills them and the
// primary and breaks the providers, and then accounts for every episode.
//
// The seed fixes the incidents and the faults, but not how processes interleave.
package chaos

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

var (
	fullRun   = flag.Bool("chaos.full", false, "run at full scale")
	seed      = flag.Uint64("chaos.seed", 1, "seed of the incidents and the faults")
	incidents = flag.Int("chaos.incidents", 0, "number of incidents, if not that of the scale; more take longer")
	density   = flag.Int("chaos.density", 1, "times as many incidents a second as the scale has, with the same rate of faults")
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	replicaCount = 3
	// settling bounds the wait for calm after the last resolve. A storm notices that it has
	// lost one of its incidents at a roll call, within three of its windows.
	settling = 3 * time.Minute
	// lookEvery is the time between looks at whether something has closed.
	lookEvery = 250 * time.Millisecond
	// shownFindings is how many of each kind get their history printed.
	shownFindings = 30
)

// world is everything that runs.
type world struct {
	scale
	t            *testing.T
	redis        *servers.SentinelGroup
	replicas     []*rig.Replica
	sender       sender
	people       people
	records      []*record
	pager, slack *provider

	damage          damage
	primaries       atomic.Int64 // how often the primary has changed
	downSince       map[int]time.Time
	longestDowntime time.Duration
}

func TestEveryEpisodeWakesSomeoneAndCloses(t *testing.T) {
	size := short
	if *fullRun {
		size = full
	}
	size.incidents *= *density
	w := newWorld(t, size.with(cmp.Or(*incidents, size.incidents)))

	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() { w.watchFailovers(ctx) })

	start := time.Now()
	w.run(ctx)
	deadline := time.Now().Add(settling)
	for unsettled := w.unsettled(); unsettled != "" && pause(ctx, lookEvery); unsettled = w.unsettled() {
		if time.Now().After(deadline) {
			t.Errorf("%v after the last resolve, %s", settling, unsettled)
			break
		}
	}
	w.report(time.Since(start))
}

func newWorld(t *testing.T, size scale) *world {
	w := &world{
		scale: size, t: t, redis: servers.RedisSentinel(t),
		pager: newProvider(readEvent), slack: newProvider(readMessage), downSince: map[int]time.Time{},
	}
	pager, slack := fake.NewPagerDuty(t), fake.NewSlack(t)
	pager.SetFault(w.pager.hook)
	slack.SetFault(w.slack.hook)
	pager.Watch, slack.Watch = w.pager.accept, w.slack.accept
	for range replicaCount {
		w.replicas = append(w.replicas, rig.Start(t, w.config(pager.URL, slack.APIURL)))
	}
	w.sender.scale, w.sender.replicas, w.people.replicas = size, w.replicas, w.replicas
	return w
}

// config lets nothing expire during a run, which would hide a lost resolve. It holds
// back no warning that returns, since that would look like a lost page.
func (w *world) config(pagerURL, slackURL string) string {
	return fmt.Sprintf(`
store: {redis: {addresses: ["%s"], master_name: %s}}
route:
  destinations: [pager, chat]
  resolve_after: %v
  max_resolve_after: %v
  max_hold: 0s
  stale_after: 13h
  routes: [{matchers: ['zone=~".+"'], storm: {gather: 2s, window: 45s, by: [zone]}}]
destinations:
  - name: pager
    pagerduty: {routing_key: %s, url: %q}
    rate_limit: &generous {per_minute: 600000, burst: 1000}
  - name: chat
    slack: {token: %s, channel: "#alerts", api_url: %q}
    rate_limit: *generous
`, strings.Join(w.redis.Addresses, `", "`), w.redis.MasterName, w.resolveAfter, w.maxResolveAfter(), fake.RoutingKey, pagerURL, fake.SlackToken, slackURL)
}

// run returns after the last fault, once every resolve has been accepted.
func (w *world) run(ctx context.Context) {
	var living sync.WaitGroup
	defer living.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	faulty, endFaults := context.WithCancel(ctx)
	defer endFaults()

	start := time.Now()
	for i := range w.incidents {
		random := rand.New(rand.NewPCG(*seed, uint64(i)+1))
		r := &record{life: w.life(i, random)}
		w.records = append(w.records, r)
		living.Go(func() { w.live(ctx, faulty, r, random) })
	}
	for _, f := range w.plan(rand.New(rand.NewPCG(*seed, 0))) {
		time.Sleep(time.Until(start.Add(f.at)))
		f.do()
	}
	endFaults()
	defer time.AfterFunc(settling, func() {
		w.t.Errorf("%v after the last fault, webhooks are still refused", settling)
		cancel()
	}).Stop()
	living.Wait()
}

// live plays an incident's episodes. Each waits until people have seen the one before
// end, so that it cannot make up for that one. None does once faulty has ended.
func (w *world) live(ctx, faulty context.Context, r *record, random *rand.Rand) {
	var answering sync.WaitGroup
	defer answering.Wait()
	pause(ctx, r.begins)
	for i, s := range r.scripts {
		// Thousands may be waiting, and their looks must not outweigh the alerts.
		for wait := lookEvery; i > 0 && (ctx.Err() != nil || !w.seenToEnd(r, r.episodes[i-1]) || w.hasMoreToSend(ctx, r)); wait = min(2*wait, w.repeat) {
			if !pause(faulty, wait) {
				return
			}
		}
		person := rand.New(rand.NewPCG(*seed, random.Uint64()))
		w.sender.play(ctx, r, s.changes, random, func() {
			fingerprint := r.fingerprint
			answering.Go(func() {
				if s.acknowledged && pause(ctx, upTo(person, 2*w.repeat)) {
					w.people.acknowledge(ctx, person, fingerprint)
				}
			})
		})
	}
}

func (w *world) seenToEnd(r *record, e episode) bool {
	pages := pagesOf(w.pager.requests(r.fingerprint, span{from: e.began()}))
	return !slices.ContainsFunc(pages, page.open) &&
		slices.ContainsFunc(pages, func(p page) bool { return p.closedAt.After(e.ended) }) &&
		count(w.slack.requests(r.name, span{from: e.ended}), closed) > 0 &&
		// Until the longest hold is over, an open message may be one that the next alert would continue.
		(len(openMessages(w.slack.requests(r.name, span{from: e.began()}))) == 0 || time.Since(e.ended) > w.maxResolveAfter())
}

// hasMoreToSend finds the page of an alert that came back briefly, which the providers cannot foresee.
func (w *world) hasMoreToSend(ctx context.Context, r *record) bool {
	stored, err := w.replicas[rand.IntN(len(w.replicas))].FindIncident(ctx, r.fingerprint)
	more := err != nil || stored.State != "closed"
	for _, lane := range stored.Lanes {
		more = more || len(lane.Pending) > 0
	}
	return more
}

// unsettled names something that is still going on, if anything is.
func (w *world) unsettled() string {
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
	a := newAccount(w, w.replicas[0].Storms())
	w.t.Logf(`seed %d, %v
incidents             %d, in %d episodes, with %d rises and %d returns
webhooks              %d accepted, %d failed and tried again
storms paged          %d, for %d incidents
acknowledged          %d incidents and %d storms, %d attempts failed
replicas killed       %d, down for %v at most
primary failovers     %d, of which %d were planned
PagerDuty outages     %d: %d requests refused, %d responses lost
Slack outages         %d: %d requests refused, %d responses lost
lost                  %d
left open             %d, and %d posts in Slack whose receipt a fault took
duplicates            %d in PagerDuty and %d in Slack; no fault explains those of %d episodes`,
		*seed, took.Round(time.Second), w.incidents, a.episodes, a.rises, a.returns, w.sender.accepted.Load(), w.sender.failed.Load(),
		a.stormPages, a.folded, w.people.incidents.Load(), w.people.storms.Load(), w.people.refused.Load(),
		len(w.damage.kills), w.longestDowntime.Round(time.Millisecond), w.primaries.Load(), w.failovers,
		w.providerOutages, w.pager.refused.Load(), w.pager.lostResponses.Load(),
		w.providerOutages, w.slack.refused.Load(), w.slack.lostResponses.Load(),
		len(a.lost), len(a.leftOpen), a.withoutReceipt, a.pagerDuplicates, a.slackDuplicates, len(a.unexplained))

	if a.folded == 0 || a.rises == 0 || a.laterEpisodes == 0 || w.people.incidents.Load() == 0 {
		w.t.Error("the run proves too little: it needs a storm, a rise, a second episode and an acknowledgement")
	}
	for kind, findings := range map[string][]finding{"lost": a.lost, "left open": a.leftOpen, "doubled": a.unexplained} {
		for _, f := range findings[:min(len(findings), shownFindings)] {
			w.t.Errorf("%s: %s, %s\n%s", kind, f.subject, f.what, w.history(f.subject))
		}
	}
}
