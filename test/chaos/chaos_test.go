// Package chaos runs three replicas on Redis under Sentinel, kills them and the
// primary and breaks the providers, and then accounts for every incident.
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
	previous  = flag.String("chaos.previous", "", "absolute path of the previous release's binary, which one replica runs in a first phase")
)

func TestMain(m *testing.M) { rig.Main(m) }

// settling bounds the wait for calm after the last fault.
const settling = 3 * time.Minute

// postsInFlight is how many attempts a queue makes at once at one destination.
const postsInFlight = 32

// shownProblems is how many of each kind get their history printed.
const shownProblems = 10

// world is everything that runs.
type world struct {
	scale    // the sum of the phases so far
	t        *testing.T
	redis    *servers.SentinelGroup
	replicas []*rig.Replica
	sender   sender
	people   people
	running  sync.WaitGroup // the sender's groups, and the people
	pager    *fake.PagerDuty
	slack    *fake.Slack

	pagerFaults, slackFaults provider
	longestDowntime          time.Duration
	killed                   *rig.Replica // nil while all run
}

func TestEveryIncidentPagesOnceAndCloses(t *testing.T) {
	size := short
	if *fullRun {
		size = full
	}
	size.incidents *= *density
	w := newWorld(t, size.resolveAfter)

	ctx, cancel := context.WithCancel(t.Context())
	defer w.running.Wait()
	defer cancel()
	start, faults := time.Now(), rand.New(rand.NewPCG(*seed, 0))
	for _, p := range size.phases(cmp.Or(*incidents, size.incidents), *previous != "") {
		w.run(ctx, p, faults)
		if p.mixed {
			w.upgrade()
		}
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

// After only a second, busy Sentinels also depose a live primary unasked, and the
// next kill would not wait for the merge as it does after depose.
var patientSentinels = servers.RedisSetup{SentinelConfig: []string{"sentinel down-after-milliseconds " + servers.MasterName + " 3000"}}

func newWorld(t *testing.T, resolveAfter time.Duration) *world {
	w := &world{t: t, redis: patientSentinels.Sentinel(t), pager: fake.NewPagerDuty(t), slack: fake.NewSlack(t)}
	w.resolveAfter = resolveAfter
	w.pager.SetFault(w.pagerFaults.hook)
	w.slack.SetFault(w.slackFaults.hook)
	config := w.config(stormRoute)
	if *previous != "" {
		config = w.config("")
	}
	current := rig.Binary(t)
	for _, binary := range []string{cmp.Or(*previous, current), current, current} {
		w.replicas = append(w.replicas, rig.StartBinary(t, binary, config))
	}
	w.sender.replicas, w.people.replicas = w.replicas, w.replicas
	return w
}

// A storm notices that a failover has lost one of its incidents at a roll call,
// within three of these windows, and so within settling.
const stormRoute = `{matchers: ['zone=~".+"'], storm: {gather: 2s, window: 45s, by: [zone]}}`

// config lets nothing expire during a run, which would hide a lost resolve.
func (w *world) config(routes string) string {
	return fmt.Sprintf(`
store: {redis: {addresses: ["%s"], master_name: %s}}
route: {destinations: [pager, chat], resolve_after: %v, stale_after: 13h, routes: [%s]}
destinations:
  - name: pager
    pagerduty: {routing_key: %s, url: %q}
    rate_limit: &generous {per_minute: 600000, burst: 1000}
  - name: chat
    slack: {token: %s, channel: "#alerts", api_url: %q}
    rate_limit: *generous
`, strings.Join(w.redis.Addresses, `", "`), w.redis.MasterName, w.resolveAfter, routes, fake.RoutingKey, w.pager.URL, fake.SlackToken, w.slack.APIURL)
}

// run returns after the phase's last fault. Its incidents go on.
func (w *world) run(ctx context.Context, p phase, faults *rand.Rand) {
	start := time.Now()
	for i := range p.incidents {
		random := rand.New(rand.NewPCG(*seed, uint64(p.first+i)+1))
		l, person := p.life(i, random), rand.New(rand.NewPCG(*seed, random.Uint64()))
		opened := func(fingerprint string) {
			w.running.Go(func() {
				if l.acknowledged && pause(ctx, upTo(person, 2*l.repeat)) {
					w.people.acknowledge(ctx, person, fingerprint)
				}
			})
		}
		w.running.Go(func() { w.sender.live(ctx, l, random, opened) })
	}
	for _, f := range w.plan(p, faults) {
		time.Sleep(time.Until(start.Add(f.at)))
		f.do()
	}
	w.incidents += p.incidents
	w.kills += p.kills
	w.failovers += p.failovers
	w.providerOutages += p.providerOutages
}

// upgrade replaces the previous release, and only then turns storms on, as docs/operations.md says.
func (w *world) upgrade() {
	w.t.Logf("%s replace the previous release", clock())
	old := w.replicas[0]
	old.Stop()
	old.Binary = rig.Binary(w.t)
	old.Start()
	for i, r := range w.replicas {
		if !r.Reload(w.config(stormRoute)) {
			w.t.Fatalf("replica %d refused the config with storms", i)
		}
	}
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
	a := newAccount(w.incidents, w.pager.State(), w.slack.State(), w.replicas[0].Storms())
	w.t.Logf(`seed %d, %v
incidents             %d
webhooks              %d accepted, %d failed and tried again
storms paged          %d, for %d incidents, of which %d also paged themselves
acknowledged          %d incidents and %d storms, %d attempts failed
replicas killed       %d, down for %v at most
primary failovers     %d
PagerDuty outages     %d: %d requests refused, %d responses lost
Slack outages         %d: %d requests refused, %d responses lost
lost                  %d
doubled in PagerDuty  %d
left open             %d
Slack duplicates      %d, with %d responses to a post lost`,
		*seed, took.Round(time.Second), w.incidents, w.sender.accepted.Load(), w.sender.failed.Load(),
		a.storms, a.folded, a.foldedAndPaged, w.people.incidents.Load(), w.people.storms.Load(), w.people.refused.Load(),
		w.kills, w.longestDowntime.Round(time.Millisecond), w.failovers,
		w.providerOutages, w.pagerFaults.refused.Load(), w.pagerFaults.lostResponses.Load(),
		w.providerOutages, w.slackFaults.refused.Load(), w.slackFaults.lostResponses.Load(),
		len(a.lost), len(a.doubled), len(a.leftOpen), a.slackDuplicates, w.slackFaults.lostPosts.Load())

	if a.folded == 0 || w.people.incidents.Load() == 0 {
		w.t.Error("the run proves too little: it needs both a storm and an acknowledgement")
	}
	// A post is repeated if its answer was lost, or its replica died before recording it.
	if allowed := int(w.slackFaults.lostPosts.Load()) + w.kills*postsInFlight; a.slackDuplicates > allowed {
		w.t.Errorf("%d Slack duplicates, and the lost responses and the kills explain %d at most", a.slackDuplicates, allowed)
	}
	// The storm speaks for a post from a journal whose receipt never came, so that is not tried again.
	unexplained := slices.DeleteFunc(slices.Clone(a.strays), func(name string) bool {
		_, lost := w.slackFaults.lostPostsOf.Load(name)
		return lost
	})
	w.t.Logf("%d incidents of a storm have an open duplicate in Slack, %d of them with no response lost", len(a.strays), len(unexplained))
	if len(unexplained) > w.kills {
		w.t.Errorf("the kills do not explain the open duplicates of %v", unexplained)
	}
	for problem, names := range map[string][]string{"lost": a.lost, "doubled": a.doubled, "left open": a.leftOpen} {
		for _, name := range names[:min(len(names), shownProblems)] {
			w.t.Errorf("%s is %s\n%s", name, problem, w.history(name))
		}
	}
}
