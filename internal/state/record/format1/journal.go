package format1

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"log/slog"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/core/when"
	"github.com/alertgate/alertgate/internal/core/wire"
	"github.com/alertgate/alertgate/internal/state/journal"
	"github.com/alertgate/alertgate/internal/state/store"
)

// TakeOver adds the incidents of a format 1 journal as pending facts. Once it
// returns nil they are on disk, and the old journal can be deleted.
func TakeOver(ctx context.Context, j *journal.Journal, old store.Store, logger *slog.Logger) error {
	saved := true
	err := store.Walk(ctx, old, store.Query{Index: "records", Max: store.MaxScore, Limit: 256}, func(page []store.Entry) error {
		reads := make([]store.Read, len(page))
		for i := range page {
			reads[i] = store.Read{Key: page[i].Key, AllParts: true}
		}
		records, err := old.Load(ctx, reads)
		for i, record := range records {
			facts, err := journalFacts(page[i].Key, record)
			if err != nil {
				logger.Error("Skipping an unreadable record of the old journal", "key", page[i].Key, "err", err)
				continue
			}
			j.AddPending(page[i].Key, facts)
			saved = saved && j.Saved(page[i].Key)
		}
		return err
	})
	if err == nil && !saved {
		err = errors.New("its facts could not be written")
	}
	return errors.Join(err, j.Sync())
}

// journalFacts reads a head that holds the incident's header, and then index entries that are of no use here.
func journalFacts(key string, record store.Record) (fact.List, error) {
	var header string
	inc := incident.New(fingerprint.Fingerprint(key))
	err := cmp.Or(record.Damaged, wire.Decode(record.Head, func(c *wire.Codec) { wire.String(c, &header) }))
	err = cmp.Or(err, Kind((*reader).journalHeader).Read([]byte(header), func(value []byte) error { return wire.Unmarshal(value, inc.Wire) }))
	for _, part := range record.Parts {
		if name := []byte(part.Name); len(name) == 9 && name[0] == 'm' {
			id := members.ID(binary.BigEndian.Uint64(name[1:]))
			err = cmp.Or(err, Member.Read(part.Value, func(value []byte) error { return inc.ReadMember(id, value) }))
		} else if len(name) == 2 && name[0] == 't' {
			err = cmp.Or(err, Entry.Read(part.Value, inc.ReadEntry))
		}
	}
	if err != nil {
		return fact.List{}, err
	}
	asOf := inc.HeardAt
	if entries := inc.Timeline(); len(entries) > 0 {
		asOf = when.Latest(asOf, entries[len(entries)-1].Last)
	}
	return inc.Facts(asOf), nil
}

// journalHeader gives the timeline an origin, as a scratch copy's has, since the store has never seen it.
func (r *reader) journalHeader() fields {
	const tagOrigin, tagAt = 85, 4
	h := r.header()
	rest := h
	return join(number(tagOrigin, cmp.Or(h.number(tagFirstSeen), rest.take(tagLatestEntry).number(tagAt))), h)
}
