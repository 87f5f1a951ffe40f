package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/record"
	"github.com/alertgate/alertgate/internal/state/store"
)

// Lookup names an incident, and the members to load with it.
type Lookup struct {
	Fingerprint fingerprint.Fingerprint
	incident.Needs
}

// Read is what the store is asked for.
func (l Lookup) Read() store.Read {
	return store.Read{Key: string(l.Fingerprint), Parts: record.PartNames(l.Members), AllParts: l.All, Large: l.Large}
}

// Read loads incidents without changing them. An absent one comes back as from
// incident.New, and so does one that cannot be read.
func (l *Ledger) Read(ctx context.Context, lookups ...Lookup) ([]*incident.Incident, error) {
	incidents := make([]*incident.Incident, 0, len(lookups))
	for chunk := range slices.Chunk(lookups, maxBatch) {
		reads := make([]store.Read, len(chunk))
		for i, lookup := range chunk {
			reads[i] = lookup.Read()
		}
		records, err := l.Store.Load(ctx, reads)
		if err != nil {
			return nil, err
		}
		for i, record := range records {
			inc, _ := l.Decode(chunk[i].Fingerprint, record)
			incidents = append(incidents, inc)
		}
	}
	return incidents, nil
}

// IsNewer reports whether a record is known to be one that only a later release can read.
func (l *Ledger) IsNewer(ctx context.Context, fp fingerprint.Fingerprint) bool {
	head, _ := store.Get(ctx, l.Store, string(fp))
	_, err := record.Decode(fp, head)
	return errors.Is(err, wire.ErrNewer)
}

// ReadEntries loads the incidents that index entries name.
func (l *Ledger) ReadEntries(ctx context.Context, entries []store.Entry, needs incident.Needs) ([]*incident.Incident, error) {
	lookups := make([]Lookup, len(entries))
	for i, entry := range entries {
		lookups[i] = Lookup{fingerprint.Fingerprint(entry.Key), needs}
	}
	return l.Read(ctx, lookups...)
}

// Newest returns up to limit entries from several indexes, the highest score
// first, that follow after.
func (l *Ledger) Newest(ctx context.Context, indexes []store.Index, after *store.Entry, limit int) ([]store.Entry, error) {
	queries := make([]store.Query, len(indexes))
	for i, index := range indexes {
		queries[i] = store.Query{Index: index, Max: store.MaxScore, Limit: limit, Descending: true, After: after}
	}
	pages, err := l.Store.Range(ctx, queries)
	if err != nil {
		return nil, err
	}
	entries := slices.Concat(pages...)
	slices.SortFunc(entries, func(a, b store.Entry) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(b.Key, a.Key))
	})
	entries = slices.Compact(entries)
	return entries[:min(len(entries), limit)], nil
}

// Each calls visit with every page of an index.
func (l *Ledger) Each(ctx context.Context, index store.Index, visit func([]store.Entry) error) error {
	return store.Walk(ctx, l.Store, store.Query{Index: index, Max: store.MaxScore, Limit: maxBatch}, visit)
}

// DueLane is an incident in a destination's outbox.
type DueLane struct {
	Fingerprint fingerprint.Fingerprint
	Urgency     incident.Urgency
}

// DueLanes returns about limit lanes to a destination that are due and not skipped,
// the most urgent first. If there are fewer, next is when another falls due.
func (l *Ledger) DueLanes(ctx context.Context, destination string, limit int, skip func(fingerprint.Fingerprint) bool) (due []DueLane, next time.Time, err error) {
	now := l.Now()
	query := store.Query{Index: Outbox(destination), Max: store.MaxScore, Limit: limit}
	for len(due) < limit {
		pages, err := l.Store.Range(ctx, []store.Query{query})
		if err != nil {
			return nil, time.Time{}, err
		}
		for _, entry := range pages[0] {
			query.After = &entry
			at := TimeOf(entry.Score)
			if !at.After(now) {
				if fp := fingerprint.Fingerprint(entry.Key); !skip(fp) {
					due = append(due, DueLane{fp, incident.Urgency(entry.Score >> urgencyShift)})
				}
				continue
			}
			if next.IsZero() || at.Before(next) {
				next = at
			}
			query.Min = (entry.Score | maxTimeScore) + 1 // the rest of its band is due later still
		}
		if len(pages[0]) < limit {
			break
		}
	}
	return due, next, nil
}

// sharedReads has the workers that ask while one read is under way share the next.
type sharedReads struct {
	turn chan struct{} // holds a token during a read
	mu   sync.Mutex
	next *sharedRead
}

type sharedRead struct {
	lookups   []Lookup
	incidents []*incident.Incident
	err       error
	done      chan struct{}
}

// ReadWhole loads one incident with all its members and its timeline.
func (l *Ledger) ReadWhole(ctx context.Context, fp fingerprint.Fingerprint) (*incident.Incident, error) {
	header, err := l.readOne(ctx, Lookup{Fingerprint: fp})
	if err != nil {
		return nil, err
	}
	return l.readOne(ctx, Lookup{fp, header.Whole()})
}

// ReadFor loads an incident with enough members for a job's message.
func (l *Ledger) ReadFor(ctx context.Context, fp fingerprint.Fingerprint, job *incident.Job) (*incident.Incident, error) {
	return l.ReadEnough(ctx, Lookup{fp, job.Needs}, func(inc *incident.Incident) (incident.Needs, bool) {
		return inc.NeedsFor(job, l.Env()), inc.CanShow(job)
	})
}

// ReadEnough reads an incident until judge finds its members enough, each time with
// those that judge names. One that keeps changing meanwhile is read whole.
func (l *Ledger) ReadEnough(ctx context.Context, lookup Lookup, judge func(*incident.Incident) (needs incident.Needs, enough bool)) (*incident.Incident, error) {
	const tries = 3
	for try := 1; ; try++ {
		inc, err := l.readOne(ctx, lookup)
		if err != nil || lookup.All {
			return inc, err
		}
		needs, enough := judge(inc)
		if enough {
			return inc, nil
		}
		lookup.Needs = needs
		if try == tries {
			lookup.Needs = inc.Whole()
		}
	}
}

// readOne shares a call to the store with other callers, unless it would hold them up.
func (l *Ledger) readOne(ctx context.Context, lookup Lookup) (*incident.Incident, error) {
	if lookup.Large {
		incidents, err := l.Read(ctx, lookup)
		if err != nil {
			return nil, err
		}
		return incidents[0], nil
	}
	w := &l.sharedReads
	w.mu.Lock()
	if w.next == nil {
		w.next = &sharedRead{done: make(chan struct{})}
	}
	read, i := w.next, len(w.next.lookups)
	read.lookups = append(read.lookups, lookup)
	w.mu.Unlock()

	if i == 0 {
		w.turn <- struct{}{}
		w.mu.Lock()
		w.next = nil
		w.mu.Unlock()
		read.incidents, read.err = l.Read(context.WithoutCancel(ctx), read.lookups...)
		<-w.turn
		close(read.done)
	}
	<-read.done
	if read.err != nil {
		return nil, read.err
	}
	return read.incidents[i], nil
}

// Waiting returns the destinations whose outboxes hold anything. See store.Store.Queues.
func (l *Ledger) Waiting(ctx context.Context) ([]string, error) {
	queues, err := l.Store.Queues(ctx)
	names := make([]string, len(queues))
	for i, queue := range queues {
		names[i] = strings.TrimPrefix(string(queue), store.QueuePrefix)
	}
	return names, err
}
