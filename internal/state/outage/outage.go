// Package outage keeps people paged when the store is away, or has lost writes.
//
// While the store is up, a replica commits there. It then writes each step's facts to its
// journal, and keeps a copy of the active incidents in memory (copies.go).
//
// The first call to the store that fails starts an outage. The same steps then run on a
// scratch store in memory, which takes each incident from its copy when it is first needed
// (scratch.go). Storms, waits and snoozes go on there, and nothing is closed. Its facts
// are pending in the journal, and are synced before a webhook is answered.
//
// When the store is back, the pending facts are replayed there, and the scratch incidents
// are thrown away with all that they decided (handback.go). The recent facts are replayed
// too, as they are at the start and whenever the store has lost writes, from the place that
// the store says it has reached (checkpoints.go). A replay only merges, so it does not
// matter how often it runs, or which replica's comes first.
package outage

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

// Options configures Stores.
type Options struct {
	Store store.Store
	// Journal may be nil. A failing store then fails the payload.
	Journal *journal.Journal
	// Losses changes whenever Store may have lost writes. It is nil for a store that never does.
	Losses func() uint64
	// KeyInEachShard is nil unless parts of Store can lose their latest writes each on its own.
	KeyInEachShard func(prefix string) []string

	// ShareOutageEnd tells the other replicas that this one has facts to replay. Unless loss
	// is zero they replay theirs too: one replica's facts alone may show a problem without its end.
	ShareOutageEnd func(ctx context.Context, loss time.Time) error
	// Topics has, for each Topic, what replays the facts that were given to Note.
	Topics map[Topic]func(context.Context, fact.List) error
	// Outdated reports whether the replica has fallen behind on what the others know,
	// as after a pause. It then puts closings off, as in an outage.
	Outdated func() bool

	Rules      *inforce.Holder
	Now        func() time.Time
	Logger     *slog.Logger
	Registerer prometheus.Registerer
}

// Stores is the shared store and this replica's scratch one. It is safe for concurrent use.
type Stores struct {
	// Ledger has the incidents in the store. Scratch is nil without a journal.
	Ledger, Scratch *ledger.Ledger
	// View reads the store for those who only look. Its failures start no outage.
	View *ledger.Ledger

	opts        Options
	outages     prometheus.Counter
	copies      *copies
	checkpoints *checkpoints
	scratch     *scratchStore
	recalled    recalled
	wanted      wanted
	onCaughtUp  func()

	down       atomic.Bool
	downSince  atomic.Int64  // Unix milliseconds
	forgotAt   atomic.Int64  // Unix milliseconds, of forgetDelivered
	damaged    atomic.Uint64 // records that were set aside
	lossesSeen atomic.Uint64 // of losses, by recallIfLost
	// sharedLoss is the Rules.WritesLostAt that has been acted on, and ownLoss the one that this replica last shared.
	sharedLoss, ownLoss time.Time
	// awaySince is the first downSince after a replay last finished, so that a store
	// that keeps coming and going does not put the rescue off.
	awaySince time.Time
	// committing and scratching are held for reading by each commit of Ledger and of Scratch,
	// until its facts are in the journal.
	committing, scratching sync.RWMutex
	// choosing is held for reading from choosing the scratch store for an event until its step
	// is done. Otherwise the step could find the incident gone, and open it afresh. See lockScratch.
	choosing sync.RWMutex
}

// New returns Stores that take the store to be up.
func New(opts Options) *Stores {
	if opts.Losses == nil {
		opts.Losses = func() uint64 { return 0 }
	}
	s := &Stores{opts: opts, onCaughtUp: func() {}}
	s.lossesSeen.Store(opts.Losses())
	newLedger := func(on store.Store, env func() *incident.Env, guard sync.Locker) *ledger.Ledger {
		return ledger.New(ledger.Options{Store: on, Env: env, Now: opts.Now, Logger: opts.Logger, Guard: guard})
	}
	s.View = newLedger(opts.Store, opts.Rules.Env, nil)
	s.registerMetrics(promauto.With(opts.Registerer))
	if opts.Journal == nil {
		s.Ledger = newLedger(opts.Store, s.env, nil)
		return s
	}

	s.copies = newCopies(s.View, opts.Journal.Durable())
	s.Ledger = newLedger(watched{opts.Store, s}, s.env, s.committing.RLocker())
	s.checkpoints = newCheckpoints(s.Ledger.Store, opts.Journal, opts.checkpointKeys())
	s.Ledger.BeforeSetAside = s.checkpoints.clear
	s.Ledger.Flush = opts.Journal.WriteGathered
	s.Ledger.Added = s.copies.seeAddition
	s.Ledger.Watch(func(change *ledger.Change) {
		eachFacts(change, opts.Journal.Gather)
		if s.copies.see(change) {
			opts.Journal.Gather(string(change.Incident.Fingerprint), change.Incident.Facts(opts.Now()))
		}
		if _, damaged := change.Steps[len(change.Steps)-1].Event.(incident.Damaged); damaged {
			s.damaged.Add(1)
		}
	})
	s.scratch = newScratchStore(s.seed)
	s.Scratch = newLedger(s.scratch, func() *incident.Env { return opts.Rules.Load().ScratchEnv }, s.scratching.RLocker())
	s.Scratch.Watch(func(change *ledger.Change) { eachFacts(change, opts.Journal.AddPending) })
	opts.Rules.Watch(func(r *inforce.Rules) { opts.Journal.SetLimit(r.Config.Limits.MaxJournalBytes) })
	return s
}

func (o Options) checkpointKeys() []string {
	const prefix = "checkpoints/"
	switch {
	case !o.Journal.Durable():
		return nil
	case o.KeyInEachShard == nil:
		return []string{prefix}
	}
	return o.KeyInEachShard(prefix)
}

func eachFacts(change *ledger.Change, write func(key string, facts fact.List)) {
	for i := range change.Steps {
		write(string(change.Incident.Fingerprint), change.Steps[i].Facts)
	}
}

// losses changes whenever this replica finds that the store may have lost something.
func (s *Stores) losses() uint64 { return s.opts.Losses() + s.damaged.Load() }

// env puts closings off for as long as the store may lack facts that this replica has.
func (s *Stores) env() *incident.Env {
	r := s.opts.Rules.Load()
	if !r.InOutage && !s.opts.Outdated() && s.lossesSeen.Load() == s.losses() {
		return r.Env
	}
	unsure := *r.Env
	unsure.UnsureUntil = s.opts.Now()
	return &unsure
}

// Ledgers returns those that have timers to fire and notifications to deliver.
func (s *Stores) Ledgers() []*ledger.Ledger {
	if s.Scratch == nil {
		return []*ledger.Ledger{s.Ledger}
	}
	return []*ledger.Ledger{s.Ledger, s.Scratch}
}

// StoreUp reports whether the store answers, as far as this replica knows.
func (s *Stores) StoreUp() bool { return !s.down.Load() }

// InScratch reports whether an incident runs on the scratch store. It does so until its facts
// have been replayed, so that the store does not announce it a second time.
func (s *Stores) InScratch(fp fingerprint.Fingerprint) bool {
	return s.scratch != nil && s.scratch.has(fp)
}

// Topic is the journal's key for facts that are about no incident.
type Topic string

// The topics.
const (
	Heartbeats Topic = "heartbeats"
	Versions   Topic = "versions"
)

// Note journals facts that the store either has, or has yet to get.
func (s *Stores) Note(topic Topic, facts fact.List, stored bool) {
	switch j := s.opts.Journal; {
	case j == nil || facts.Empty():
	case stored:
		j.AddStored(string(topic), facts)
	default:
		j.AddPending(string(topic), facts)
		_ = j.Sync() // it logs its failures, and the facts wait in memory too
	}
}

// TendJournal syncs the journal, and lets it forget. Call it once a second.
func (s *Stores) TendJournal(context.Context) {
	if s.opts.Journal != nil {
		s.opts.Journal.Tend(s.opts.Now(), !s.opts.Rules.Load().InOutage)
	}
}

func (s *Stores) registerMetrics(with promauto.Factory) {
	s.outages = with.NewCounter(prometheus.CounterOpts{Name: "alertgate_store_outages_total", Help: "Times that this replica lost the store."})
	gauge := func(name, help string, value func() int) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	gauge("alertgate_store_up", "Whether this replica is working from the store.", func() int {
		if s.StoreUp() {
			return 1
		}
		return 0
	})
	if j := s.opts.Journal; j != nil {
		gauge("alertgate_journal_incidents", "Incidents with facts in the journal that the store has yet to get.", func() int {
			keys, _, _ := j.Usage()
			if j.Has(string(Heartbeats)) {
				return keys - 1
			}
			return keys
		})
		gauge("alertgate_journal_bytes", "Size of those facts.", func() int {
			_, bytes, _ := j.Usage()
			return bytes
		})
		gauge("alertgate_journal_unsaved_bytes", "Size of those that are in memory alone, because the disk has failed or has no room.", func() int {
			_, _, unsaved := j.Usage()
			return unsaved
		})
	}
}
