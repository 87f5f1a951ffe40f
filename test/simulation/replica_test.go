package simulation

// This is the only file that knows how alertgate is wired, and what it keeps in its stores.

import (
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/internal/output/delivery"
	"github.com/alertgate/alertgate/internal/server/engine"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

var (
	silent          = slog.New(slog.DiscardHandler)
	deliveryMetrics = delivery.NewMetrics(nil)
)

type wiring struct {
	engine  *engine.Engine
	journal *journal.Journal
	// senders has each destination's health, as each queue has seen it.
	senders delivery.Destinations
}

// boot follows app.Run.
func (p *process) boot() {
	var err error
	if p.journal, err = journal.Open(disk{p.volume, p}, silent); err != nil {
		return // it has crashed again
	}
	p.engine = engine.New(engine.Options{
		Config: p.config(p.version), Store: p.client, Journal: p.journal, Now: p.clock, Logger: silent,
		Losses: func() uint64 { return p.client.losses },
	})
	p.engine.Versions.Observe(p.places())
	if p.story != nil {
		p.engine.Watch(p.tellReasons)
	}
	p.engine.Start(ctx)

	for i, queue := range p.engine.Queues() {
		p.addQueues(queue, i > 0)
	}
}

func (p *process) addQueues(opts delivery.Options, forOutage bool) {
	opts.Metrics, opts.Logger, opts.Random = deliveryMetrics, silent, p.random.Uint64
	for i, d := range p.config(p.version).Destinations {
		q := &queue{process: p, to: p.destinations[i], forOutage: forOutage}
		sender := delivery.NewDestination(d, q)
		q.worker, p.senders = delivery.NewWorker(opts, sender), append(p.senders, sender)
		p.queues = append(p.queues, q)
		opts.Ledger.OnOffer(q.take)
	}
}

// catchingUp reports whether the process has work of an outage in hand. Its loops
// then go on turning, and only then can a queue that is for outages have work.
func (p *process) catchingUp() bool { return p.engine.Stores.CatchingUp() }

func (p *process) places() map[string]inforce.DestinationState {
	places := map[string]inforce.DestinationState{}
	for _, d := range p.destinations {
		places[d.name] = inforce.DestinationState{Place: d.name}
	}
	for _, status := range p.senders.Statuses() {
		places[status.Name] = inforce.DestinationState{Place: status.Name, FailingSince: when.Earliest(places[status.Name].FailingSince, status.FailingSince)}
	}
	return places
}

// observe follows the loop of package app that shows the engine which destinations fail.
func (p *process) observe() {
	if p.fallback {
		p.engine.Versions.Observe(p.places())
	}
}

func (p *process) reload() {
	if err := p.engine.Versions.Configure(ctx, p.config(p.version), p.places()); err != nil {
		panic(err)
	}
}

// poll follows a turn of package follow.
func (p *process) poll() {
	f := p.engine.Stores
	if !f.StoreUp() {
		return
	}
	var incidents []*incident.Incident
	for _, index := range append(ledger.ActiveIndexes(p.engine.Rules.Load().ActiveVersions()), ledger.Resolving) {
		err := f.Ledger.Each(ctx, index, func(entries []store.Entry) error {
			read, err := f.Ledger.ReadEntries(ctx, entries, incident.Needs{})
			for _, inc := range read {
				if !slices.ContainsFunc(incidents, func(seen *incident.Incident) bool { return seen.Fingerprint == inc.Fingerprint }) {
					incidents = append(incidents, inc)
				}
			}
			return err
		})
		if err != nil {
			return
		}
	}
	var ops []ledger.Op
	for _, inc := range incidents {
		for _, d := range p.destinations {
			if !d.isPager() {
				continue
			}
			for _, q := range inc.Questions(d.name) {
				remote, answered := d.lookUp(q.Key)
				e := incident.Observed{Remote: remote, Destination: d.name, Key: q.Key, AskedAt: p.clock()}
				if !answered || e.Stale(inc) {
					continue
				}
				if action, ok := e.Action(inc); ok && p.act(inc.Fingerprint, action) != nil {
					continue
				}
				if resolved, ok := e.StormResolved(inc); ok && p.engine.Gate.ShareResolve(ctx, inc.Fingerprint, resolved) != nil {
					continue
				}
				ops = append(ops, ledger.Op{Fingerprint: inc.Fingerprint, Event: e})
			}
		}
	}
	if len(ops) > 0 && f.StoreUp() {
		_, _ = f.Ledger.Apply(ctx, ops...) // the next poll asks again
	}
}

// tellReasons puts the timeline in the whole story. The judge does not read it.
func (p *process) tellReasons(change *ledger.Change) {
	owner := p.owners[change.Incident.Fingerprint]
	for _, e := range change.Incident.Timeline() {
		if e.At.Equal(p.clock()) && e.Event() != "delivered" {
			p.tell(line{problem: owner, routine: true}, "        %s, %s, at %T: %s", p.name, owner, change.Steps[0].Event, e.Reason())
		}
	}
}

func missingHeartbeat(cluster string) fingerprint.Fingerprint {
	return heartbeat.FingerprintOf(incident.BeatSource(fmt.Sprintf("prometheus{cluster=%q}", cluster)))
}

var keptForGood = regexp.MustCompile("^(settings$|probe$|checkpoints/$|quota/|noise/|heartbeats/|" + ledger.DamagedPrefix + ")")

// leftovers lists what the store and the journals still hold after retention.
func (w *world) leftovers() (found []string) {
	for _, r := range w.replicas {
		if p := r.process; p != nil && p.catchingUp() {
			found = append(found, fmt.Sprint(r.name, "'s journal: ", p.journal.Keys()))
		}
	}
	keys, indexes := map[string]bool{}, map[store.Index]bool{}
	for _, write := range w.store.log {
		if !keys[write.Key] {
			keys[write.Key] = true
			if head, _ := store.Get(ctx, w.store, write.Key); head != nil && !keptForGood.MatchString(write.Key) {
				found = append(found, write.Key)
			}
		}
		for _, placement := range write.Enter {
			if !indexes[placement.Index] {
				indexes[placement.Index] = true
				if count, _ := store.CountOne(ctx, w.store, placement.Index); count > 0 {
					found = append(found, string(placement.Index))
				}
			}
		}
	}
	return found
}

// tamper plants the bugs that are in what is written.
func (b bug) tamper(writes []store.Write) []store.Write {
	if b == noBug {
		return writes
	}
	writes = slices.Clone(writes)
	for i := range writes {
		write := &writes[i]
		write.Enter = slices.Clone(write.Enter)
		stayOutOf := func(prefix string) {
			write.Enter = slices.DeleteFunc(write.Enter, func(p store.Placement) bool { return strings.HasPrefix(string(p.Index), prefix) })
		}
		switch b {
		case neverQueued:
			stayOutOf(store.QueuePrefix)
		case timersLost:
			stayOutOf("timers")
		case oldestFirst:
			for i, p := range write.Enter {
				write.Enter[i].Score = ledger.ScoreOf(ledger.TimeOf(p.Score)) // without its urgency
			}
		case beatsNotShared:
			if strings.HasPrefix(write.Key, "heartbeats/") {
				write.Head = []byte(`{"sources":{}}`)
			}
		case neverDeleted:
			if write.Delete {
				write.Delete, write.Head = false, []byte("deleted")
			}
		default:
		}
	}
	return writes
}
