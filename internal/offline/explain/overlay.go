package explain

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
)

// overlay is the store of one trial, which makes one call at a time. It copies each
// record from base when first used, and keeps all writes in memory, where later calls see them.
type overlay struct {
	*memory.Store
	base     store.Store
	original map[string]store.Record
	// changed has, for each index, the keys whose entry in base is out of date.
	changed map[store.Index]map[string]bool
	// failed is kept because Ingest goes on after some failures, and would answer with a guess.
	failed bool
}

func newOverlay(base store.Store) *overlay {
	return &overlay{Store: memory.New(), base: base, original: map[string]store.Record{}, changed: map[store.Index]map[string]bool{}}
}

func (o *overlay) copyRecord(ctx context.Context, key string) error {
	if _, copied := o.original[key]; copied {
		return nil
	}
	loaded, err := o.base.Load(ctx, []store.Read{{Key: key, AllParts: true}})
	if err != nil {
		return o.note(err)
	}
	r := loaded[0]
	if o.original[key] = r; r.Version != store.Absent && r.Damaged == nil { // the ledger would start a damaged one afresh
		_, err = o.Store.Commit(ctx, []store.Write{{Key: key, Next: r.Version, Head: r.Head, Put: r.Parts}})
	}
	return o.note(err)
}

// Load gives each record whole, as a message needs it.
func (o *overlay) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	whole := make([]store.Read, len(reads))
	for i, read := range reads {
		if err := o.copyRecord(ctx, read.Key); err != nil {
			return nil, err
		}
		whole[i] = store.Read{Key: read.Key, AllParts: true}
	}
	return o.Store.Load(ctx, whole)
}

func (o *overlay) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	for i := range writes {
		if err := o.copyRecord(ctx, writes[i].Key); err != nil {
			return nil, err
		}
	}
	applied, err := o.Store.Commit(ctx, writes)
	for i := range applied {
		if !applied[i] {
			continue
		}
		indexes := slices.Clone(writes[i].Leave)
		for _, placement := range writes[i].Enter {
			indexes = append(indexes, placement.Index)
		}
		for _, index := range indexes {
			if o.changed[index] == nil {
				o.changed[index] = map[string]bool{}
			}
			o.changed[index][writes[i].Key] = true
		}
	}
	return applied, err
}

func (o *overlay) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	pages, err := o.Store.Range(ctx, queries)
	for i := range pages {
		query, changed := queries[i], o.changed[queries[i].Index]
		query.Limit += len(changed)
		below, err := o.base.Range(ctx, []store.Query{query})
		if err != nil {
			return nil, o.note(err)
		}
		page := append(pages[i], slices.DeleteFunc(below[0], func(e store.Entry) bool { return changed[e.Key] })...)
		slices.SortFunc(page, func(a, b store.Entry) int { return cmp.Or(cmp.Compare(a.Score, b.Score), cmp.Compare(a.Key, b.Key)) })
		if query.Descending {
			slices.Reverse(page)
		}
		pages[i] = page[:min(len(page), queries[i].Limit)]
	}
	return pages, err
}

func (o *overlay) Count(ctx context.Context, indexes []store.Index) ([]int, error) {
	counts, err := o.base.Count(ctx, indexes)
	for i := 0; i < len(indexes) && err == nil; i++ {
		var entered int
		entered, err = store.CountOne(ctx, o.Store, indexes[i])
		counts[i] += entered
		// Only a walk tells whether base lists a key. A new record, the usual case, needs none.
		changed := o.changed[indexes[i]]
		if err == nil && slices.ContainsFunc(slices.Collect(maps.Keys(changed)), func(key string) bool { return o.original[key].Version != store.Absent }) {
			err = store.Walk(ctx, o.base, store.Query{Index: indexes[i], Max: store.MaxScore, Limit: 1000}, func(page []store.Entry) error {
				counts[i] -= len(slices.DeleteFunc(slices.Clone(page), func(e store.Entry) bool { return !changed[e.Key] }))
				return nil
			})
		}
	}
	return counts, o.note(err)
}

func (o *overlay) note(err error) error {
	o.failed = o.failed || err != nil
	return err
}
