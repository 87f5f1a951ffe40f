package report

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
)

// These names are stored.
const (
	// hours lists the records by the time of their latest row, which is also their head.
	hours store.Index = "report"

	rowPart    = 'r' // with the row's ID
	labelsPart = 'l' // with the hash of a label set, which the hour's rows share
	nameBytes  = 9
)

const hoursPerRead = 32

// archive has one record for each hour, with the rows that were finished in it as parts.
type archive struct{ store store.Store }

func partName(kind byte, id uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte{kind}, id))
}

func wireRow(row *incident.Episode, labels *uint64) func(*wire.Fields) {
	return func(x *wire.Fields) {
		wire.Number(x, 1, labels)
		row.Wire(x)
	}
}

func readRow(value []byte, row *incident.Episode, labels *uint64) error {
	if !wire.IsPositional(value) {
		return wire.Unmarshal(value, wireRow(row, labels))
	}
	return wire.Decode(value, func(c *wire.Codec) {
		wire.Int(c, labels)
		row.ReadPositional(c)
	})
}

// hour is what is to be added to one record.
type hour struct {
	latest time.Time
	parts  map[string][]byte
}

func (h *hour) add(row *incident.Episode) {
	labels := xxhash.Sum64String(string(row.Labels))
	h.parts[partName(rowPart, row.ID)] = wire.Marshal(wireRow(row, &labels))
	if row.Labels != "" {
		h.parts[partName(labelsPart, labels)] = []byte(row.Labels)
	}
	h.latest = when.Latest(h.latest, row.Latest())
}

func (h *hour) write(key string, record store.Record) store.Write {
	var latest time.Time
	head := func(c *wire.Codec) { c.Times(&latest) }
	if wire.Decode(record.Head, head) != nil || h.latest.After(latest) {
		latest = h.latest
	}
	w := store.Write{
		Key: key, Expect: record.Version, Next: store.NewVersion(), Head: wire.Encode(head),
		Enter: []store.Placement{{Index: hours, Score: ledger.ScoreOf(latest)}},
	}
	for _, name := range slices.Sorted(maps.Keys(h.parts)) {
		w.Put = append(w.Put, store.Part{Name: name, Value: h.parts[name]})
	}
	return w
}

func (a archive) put(ctx context.Context, rows []incident.Episode) error {
	pending := map[string]*hour{}
	for i := range rows {
		key := "report/" + strconv.FormatInt(rows[i].Latest().Unix()/3600, 10)
		if pending[key] == nil {
			pending[key] = &hour{parts: map[string][]byte{}}
		}
		pending[key].add(&rows[i])
	}
	for len(pending) > 0 && ctx.Err() == nil {
		var reads []store.Read
		for _, key := range slices.Sorted(maps.Keys(pending)) {
			reads = append(reads, store.Read{Key: key})
		}
		err := a.rewrite(ctx, reads, func(key string, record store.Record) store.Write { return pending[key].write(key, record) },
			func(key string) { delete(pending, key) })
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// rewrite tries one write to each record, and calls done for those that took effect.
func (a archive) rewrite(ctx context.Context, reads []store.Read, write func(string, store.Record) store.Write, done func(key string)) error {
	records, err := a.store.Load(ctx, reads)
	if err != nil {
		return err
	}
	writes := make([]store.Write, len(reads))
	for i := range reads {
		writes[i] = write(reads[i].Key, records[i])
	}
	applied, err := a.store.Commit(ctx, writes)
	for i := range applied {
		if applied[i] {
			done(reads[i].Key)
		}
	}
	return err
}

func readsOf(entries []store.Entry, allParts bool) []store.Read {
	reads := make([]store.Read, len(entries))
	for i, entry := range entries {
		reads[i] = store.Read{Key: entry.Key, AllParts: allParts}
	}
	return reads
}

// expire deletes the hours whose rows are all older than before.
func (a archive) expire(ctx context.Context, before time.Time) error {
	return store.Walk(ctx, a.store, store.Query{Index: hours, Max: ledger.ScoreOf(before), Limit: hoursPerRead}, func(entries []store.Entry) error {
		return a.rewrite(ctx, readsOf(entries, false), func(key string, record store.Record) store.Write {
			return store.Write{Key: key, Expect: record.Version, Delete: true, Leave: []store.Index{hours}}
		}, func(string) {})
	})
}

// each visits at least the rows with anything from since on. intact is false if one could not be read.
func (a archive) each(ctx context.Context, since time.Time, visit func(*incident.Episode)) (intact bool, err error) {
	intact = true
	query := store.Query{Index: hours, Min: ledger.ScoreOf(since), Max: store.MaxScore, Limit: hoursPerRead}
	err = store.Walk(ctx, a.store, query, func(entries []store.Entry) error {
		records, err := a.store.Load(ctx, readsOf(entries, true))
		for _, record := range records {
			intact = visitRows(record.Parts, visit) && record.Damaged == nil && intact
		}
		return err
	})
	return intact, err
}

func visitRows(parts []store.Part, visit func(*incident.Episode)) (intact bool) {
	labels := map[uint64]members.Labels{}
	for _, part := range parts {
		if id, ok := idIn(part, labelsPart); ok {
			labels[id] = members.Labels(part.Value)
		}
	}
	intact = true
	for _, part := range parts {
		id, ok := idIn(part, rowPart)
		if !ok {
			continue
		}
		row, hash := incident.Episode{ID: id}, uint64(0)
		if readRow(part.Value, &row, &hash) != nil {
			intact = false
			continue
		}
		row.Labels = labels[hash]
		visit(&row)
	}
	return intact
}

func idIn(part store.Part, kind byte) (uint64, bool) {
	if len(part.Name) != nameBytes || part.Name[0] != kind {
		return 0, false
	}
	return binary.BigEndian.Uint64([]byte(part.Name[1:])), true
}
