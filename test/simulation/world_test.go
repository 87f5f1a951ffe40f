package simulation

import (
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
)

// A moment is the time since a run began.
type moment = time.Duration

const (
	// Problems and faults begin within busyTime, and all are over by calmAt. By
	// settledAt, even what can only expire has closed.
	busyTime  = 5 * time.Minute
	calmAt    = 12 * time.Minute
	settledAt = calmAt + staleAfter + 8*time.Minute
	never     = 1000 * time.Hour

	maxReplicas = 3
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// world is one run. All of it happens on one goroutine, in the order of agenda.
type world struct {
	setup
	seed   uint64
	bug    bug
	random *rand.Rand
	now    moment
	agenda []appointment
	story  []line // nil unless it is kept

	store        *sharedStore
	replicas     []*replica
	destinations []*provider
	problems     []*problem
	owners       map[fingerprint.Fingerprint]*problem // a storm has none
	zone         []*problem                           // those that began in one burst
	cause        *problem                             // of those in the zone; nil if there is none
	site         *site                                // nil without heartbeats
	answers      []*answer
	actions      int

	injected     [faultKinds]int
	ambushes     []func(*replica) // faults that wait for the next news to be answered 200
	webhooksLate periods
	backlogged   periods
	mishaps      []mishap

	findings []finding
}

type appointment struct {
	at moment
	do func()
}

// newWorld chooses the setup and the faults, which is cheap.
func newWorld(seed uint64) *world {
	w := &world{seed: seed, random: rand.New(rand.NewPCG(seed, 0)), owners: map[fingerprint.Fingerprint]*problem{}}
	w.chooseSetup()
	w.chooseFaults()
	return w
}

// simulate plays a seed to its end, and judges it.
func simulate(seed uint64, planted bug, keepStory bool) *world {
	w := newWorld(seed)
	if w.bug = planted; keepStory {
		w.story = []line{}
	}
	w.store = newSharedStore(w)
	w.addProviders()
	for i := range pick(w, 2, maxReplicas) {
		w.replicas = append(w.replicas, newReplica(w, i))
	}
	for _, r := range w.replicas {
		r.start()
	}
	w.addProblems()
	w.addPeople()
	w.scheduleFaults()

	w.runUntil(settledAt)
	w.findings = judge(w)
	w.runUntil(settledAt + 2*retention) // damage that is found late starts retention afresh
	if len(w.leftovers()) > 0 {
		w.runUntil(w.now + time.Hour) // a storm's count is kept while a cause's page can take symptoms
	}
	for _, what := range w.leftovers() {
		w.findings = append(w.findings, finding{kind: residue, at: w.now, detail: what})
	}
	return w
}

func (w *world) after(delay time.Duration, do func()) {
	at := w.now + delay
	i := sort.Search(len(w.agenda), func(i int) bool { return w.agenda[i].at <= at })
	w.agenda = slices.Insert(w.agenda, i, appointment{at, do}) // the next one is last
}

func (w *world) runUntil(end moment) {
	for n := len(w.agenda); n > 0 && w.agenda[n-1].at < end; n = len(w.agenda) {
		next := w.agenda[n-1]
		w.now, w.agenda = next.at, w.agenda[:n-1]
		next.do()
	}
	w.now = end
}

func (w *world) chance(p float64) bool { return w.random.Float64() < p }

func (w *world) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(w.random.Int64N(int64(most-least)))).Truncate(time.Millisecond)
}

func pick[T any](w *world, choices ...T) T { return choices[w.random.IntN(len(choices))] }

func including[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
