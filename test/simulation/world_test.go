package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/store/memory"
)

// The timers keep the proportions that the manual asks for, at a smaller scale.
const (
	groupInterval  = 10 * time.Second
	repeatInterval = time.Minute
	resolveAfter   = 30 * time.Second
	cooldown       = 2 * time.Minute
	maxHold        = 30 * time.Second
	staleAfter     = 10 * time.Minute
	retention      = 20 * time.Minute

	maxSkew = 3 * time.Second // either way
	// Alerts fire and faults begin within busyTime. By settled, even expiry has run.
	busyTime    = 5 * time.Minute
	settled     = busyTime + staleAfter + 8*time.Minute
	flappingEnd = busyTime + 6*time.Minute

	// plainRoute turns off what the quiet seeds are about.
	plainRoute = `
  max_resolve_after: 0s
  news_after: 2m
  spread: false`

	maxUnsent = 8 // pages that a replica keeps for an outage
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// world is one run. All of it happens on one goroutine, in the order of agenda.
type world struct {
	seed   uint64
	random *rand.Rand
	now    time.Time
	agenda []appointment
	trace  []string // nil unless it is kept

	setup
	bug      bug
	store    *sharedStore
	replicas []*replica
	problems []*problem
	storms   []*problem // also among the problems
	site     *site      // nil unless the run is quiet
	actions  int        // that people have taken
	owners   map[fingerprint.Fingerprint]*problem

	faults     faultSet
	injected   [faultKinds]int
	linkBackAt time.Time
	stalledAt  []time.Time // when watch found every replica down or paused
	// These count the faults under way.
	longCuts, crowd                 int
	providersFailing, responsesLost int
	webhooksLate                    int

	findings []finding
	caught   bool // the planted bug has shown, which ends the run
}

type appointment struct {
	at time.Time
	do func()
}

// setup is what the configuration of a run varies in.
type setup struct {
	escalation     string
	pagerFrom      string
	journalBytes   int
	pagerPerMinute int
	quiet, people  bool
	pagerWaits     bool
}

func (s setup) config(version int) *config.Config {
	from := map[int]string{1: "alertname", 2: "[alertname, team]"}[version]
	route, heartbeats := plainRoute, "\nheartbeats: []"
	if s.quiet {
		route = quietRoute
	}
	if s.heartbeats() {
		heartbeats = quietHeartbeats
	}
	if s.people {
		route += peopleRoute
	}
	routes := fmt.Sprintf("{min_severity: %s, destinations: [pager, bot, hook]}", s.pagerFrom)
	if s.pagerWaits {
		routes = fmt.Sprintf("{destinations: [bot, hook], continue: true}, {min_severity: %s, destinations: [pager], wait: %s}", s.pagerFrom, pagerWait)
	}
	cfg, err := config.Parse(fmt.Appendf(nil, `
fingerprint: {version: %d, fields: [{name: rule, from: [%s]}]}
route:
  destinations: [bot, hook]
  cooldown: %s
  remind_every: 3m
  max_hold: %s
  resolve_after: %s
  stale_after: %s
  escalation: %s%s
  routes: [%s]
destinations:
  - {name: pager, pagerduty: {routing_key: 0123456789abcdef0123456789abcdef, url: "http://127.0.0.1:1"}, rate_limit: {per_minute: %d, burst: 5}}
  - {name: bot, slack: {token: xoxb-1, channel: "#alerts", api_url: "http://127.0.0.1:1/"}, rate_limit: &generous {per_minute: 6000, burst: 100}}
  - {name: hook, slack: {webhook_url: "http://127.0.0.1:1"}, rate_limit: *generous}
store: {retention: %s, report_retention: 5m}
limits: {max_journal_bytes: %d}%s
`, version, from, cooldown, maxHold, resolveAfter, staleAfter, s.escalation, route, routes, s.pagerPerMinute, retention, s.journalBytes, heartbeats), "simulation.yml", "")
	if err != nil {
		panic(err)
	}
	return cfg
}

func newWorld(seed uint64) *world {
	w := &world{seed: seed, random: rand.New(rand.NewPCG(seed, 0)), now: epoch, owners: map[fingerprint.Fingerprint]*problem{}}
	w.store = &sharedStore{Store: memory.New(), world: w}
	w.quiet, w.people = seed >= firstQuietSeed, seed >= firstPeopleSeed
	w.chooseFaults()
	return w
}

// simulate plays a seed to its end.
func simulate(seed uint64, planted bug, traced bool) *world {
	w := newWorld(seed)
	if w.bug = planted; traced {
		w.trace = []string{}
	}
	w.setup = setup{pick(w, "update", "reopen"), pick(w, "warning", "critical"), 1 << 20, 6000, w.quiet, w.people, w.people && w.chance(0.5)}
	if w.faults.has(backlog) {
		w.pagerPerMinute = 15
	}
	if w.faults.has(fullJournal) {
		w.journalBytes = pick(w, 1, 1000)
	}
	w.logf("faults: %v; setup: %+v", w.faults, w.setup)

	for i := range pick(w, 2, 3) {
		w.replicas = append(w.replicas, newReplica(w, i))
	}
	if w.quiet {
		w.addQuietProblems()
	} else {
		w.addFlappingProblem()
		w.addFlappingProblem()
	}
	if w.people {
		w.addPeople()
	}
	for _, r := range w.replicas {
		r.start()
	}
	w.scheduleFaults()
	w.watch()

	if symptoms[planted] == closedLate {
		w.runUntil(epoch.Add(flappingEnd)) // only watch finds that
		return w
	}
	w.runUntil(epoch.Add(settled))
	w.checkSettled()
	if planted != noBug && symptoms[planted] != residue {
		return w
	}
	w.runUntil(epoch.Add(settled + 2*retention)) // damage that is found late starts retention afresh
	w.checkStoreIsEmpty()
	return w
}

func (w *world) after(delay time.Duration, do func()) {
	at := w.now.Add(delay)
	i := sort.Search(len(w.agenda), func(i int) bool { return !w.agenda[i].at.After(at) })
	w.agenda = slices.Insert(w.agenda, i, appointment{at, do}) // the next one is last
}

func (w *world) runUntil(end time.Time) {
	for n := len(w.agenda); n > 0 && !w.caught && w.agenda[n-1].at.Before(end); n = len(w.agenda) {
		next := w.agenda[n-1]
		w.now, w.agenda = next.at, w.agenda[:n-1]
		next.do()
	}
	w.now = end
}

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		w.trace = append(w.trace, fmt.Sprintf("%8.3f ", w.now.Sub(epoch).Seconds())+fmt.Sprintf(format, args...))
	}
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func (w *world) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(w.random.Int64N(int64(most-least)))).Truncate(time.Millisecond)
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }
