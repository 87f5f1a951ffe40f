package journal

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/alertgate/alertgate/internal/store"
	"github.com/alertgate/alertgate/internal/wire"
)

// everything is the only index on disk. The others are kept with each record's
// head, and rebuilt in memory.
const everything store.Index = "records"

// entry is the bookkeeping for one record.
type entry struct {
	key        string
	placements []store.Placement
	head       []byte
	partSizes  map[string]int
	size       int
	deleted    bool

	behind       bool // the disk lacks its latest write
	unsavedParts map[string]struct{}
	savedSize    int
	savedVersion store.Version
}

func (e *entry) wire(c *wire.Codec) {
	head := string(e.head)
	if wire.String(c, &head); c.Reading() {
		e.head = []byte(head)
	}
	wire.Slice(c, &e.placements, func(p *store.Placement, c *wire.Codec) {
		wire.String(c, &p.Index)
		wire.Int(c, &p.Score)
	})
}

// account notes a write that memory has taken.
func (j *Journal) account(w *store.Write) *entry {
	e := j.entries[w.Key]
	if e == nil {
		e = j.undeleted[w.Key]
	}
	if e == nil {
		e = &entry{key: w.Key, partSizes: map[string]int{}, unsavedParts: map[string]struct{}{}}
	}
	j.bytes -= e.size
	if e.behind, e.deleted = true, w.Delete; w.Delete {
		e.update(&store.Write{Remove: slices.Collect(maps.Keys(e.partSizes))})
		e.placements = nil
		delete(j.entries, w.Key)
	} else {
		e.update(w)
		j.entries[w.Key] = e
	}
	if delete(j.undeleted, w.Key); w.Delete && j.disk != nil {
		j.undeleted[w.Key] = e
	}
	j.bytes += e.size
	j.records.Store(int64(len(j.entries)))
	return e
}

func (e *entry) update(w *store.Write) {
	e.size += len(w.Head) - len(e.head)
	e.head = w.Head
	for _, name := range w.Remove {
		e.size -= e.partSizes[name]
		delete(e.partSizes, name)
		e.unsavedParts[name] = struct{}{}
	}
	for _, part := range w.Put {
		size := len(part.Name) + len(part.Value)
		e.size += size - e.partSizes[part.Name]
		e.partSizes[part.Name], e.unsavedParts[part.Name] = size, struct{}{}
	}
	e.placements = append(slices.DeleteFunc(e.placements, func(old store.Placement) bool {
		return slices.Contains(w.Leave, old.Index) || slices.ContainsFunc(w.Enter, func(p store.Placement) bool { return p.Index == old.Index })
	}), w.Enter...)
}

// save copies to disk those of the entries that fit, and the deletions that it lacks.
func (j *Journal) save(ctx context.Context, changed []*entry) error {
	changed = slices.DeleteFunc(changed, func(e *entry) bool { return e.deleted })
	for _, key := range slices.Sorted(maps.Keys(j.undeleted)) {
		changed = slices.Insert(changed, 0, j.undeleted[key]) // they make room
	}
	refused, err := j.write(ctx, changed)
	if len(refused) > 0 && err == nil {
		_, err = j.write(ctx, refused)
	}
	return err
}

// write returns the entries that had another version on disk, ready to be written again.
func (j *Journal) write(ctx context.Context, changed []*entry) (refused []*entry, err error) {
	var fitting []*entry
	var writes []store.Write
	total := j.saved
	for _, e := range changed {
		growth := e.size - e.savedSize
		if growth > 0 && total+growth > int(j.limit.Load()) {
			continue
		}
		write, err := j.catchUp(ctx, e)
		if err != nil {
			return nil, err
		}
		total, fitting, writes = total+growth, append(fitting, e), append(writes, write)
	}

	applied, err := j.disk.Commit(ctx, writes)
	if err != nil {
		return nil, err
	}
	for i, e := range fitting {
		if applied[i] {
			j.markSaved(e, writes[i].Next)
			continue
		}
		// An earlier write only seemed to fail.
		onDisk, err := j.disk.Load(ctx, []store.Read{{Key: e.key, AllParts: true}})
		if err != nil {
			return nil, err
		}
		e.savedVersion, refused = onDisk[0].Version, append(refused, e)
		for name := range e.partSizes {
			e.unsavedParts[name] = struct{}{}
		}
		for _, part := range onDisk[0].Parts {
			e.unsavedParts[part.Name] = struct{}{}
		}
	}
	return refused, nil
}

func (j *Journal) markSaved(e *entry, version store.Version) {
	j.saved += e.size - e.savedSize
	e.behind, e.savedSize, e.savedVersion = false, e.size, version
	clear(e.unsavedParts)
	delete(j.undeleted, e.key)
}

// catchUp returns the write that brings the disk level with memory.
func (j *Journal) catchUp(ctx context.Context, e *entry) (store.Write, error) {
	write := store.Write{Key: e.key, Expect: e.savedVersion, Next: store.NewVersion()}
	if e.deleted {
		write.Delete, write.Leave = true, []store.Index{everything}
		return write, nil
	}
	write.Remove = slices.Collect(maps.Keys(e.unsavedParts)) // Put wins for those that exist
	records, err := j.Load(ctx, []store.Read{{Key: e.key, Parts: write.Remove}})
	if err != nil {
		return write, err
	}
	write.Head, write.Put, write.Enter = wire.Encode(e.wire), records[0].Parts, []store.Placement{{Index: everything}}
	return write, nil
}

func (j *Journal) restore(ctx context.Context) error {
	return store.Walk(ctx, j.disk, store.Query{Index: everything, Max: store.MaxScore, Limit: 256}, func(page []store.Entry) error {
		reads := make([]store.Read, len(page))
		for i := range page {
			reads[i] = store.Read{Key: page[i].Key, AllParts: true}
		}
		records, err := j.disk.Load(ctx, reads)
		if err != nil {
			return err
		}
		for i, record := range records {
			var saved entry
			err := wire.Decode(record.Head, saved.wire)
			write := store.Write{Key: page[i].Key, Next: record.Version, Head: saved.head, Put: record.Parts, Enter: saved.placements}
			if err := cmp.Or(record.Damaged, err, store.Validate([]store.Write{write})); err != nil {
				j.logger.Error("Skipping an unreadable record of the journal", "key", page[i].Key, "err", err)
				continue
			}
			if _, err := j.Store.Commit(ctx, []store.Write{write}); err != nil {
				return err
			}
			j.markSaved(j.account(&write), record.Version)
		}
		return nil
	})
}
