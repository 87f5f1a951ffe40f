package outage

import (
	"context"
	"errors"

	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/state/store"
)

// watched starts an outage when any call through Ledger fails, whoever made it.
type watched struct {
	store.Store
	stores *Stores
}

func (w watched) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	records, err := w.Store.Load(ctx, reads)
	return records, w.stores.noticeFailure(ctx, err)
}

func (w watched) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	defer w.stores.checkpoints.hold()()
	applied, err := w.Store.Commit(ctx, writes)
	return applied, w.stores.noticeFailure(ctx, err)
}

func (w watched) Range(ctx context.Context, queries []store.Query) ([][]store.Entry, error) {
	pages, err := w.Store.Range(ctx, queries)
	return pages, w.stores.noticeFailure(ctx, err)
}

func (w watched) Count(ctx context.Context, indexes []store.Index) ([]int, error) {
	counts, err := w.Store.Count(ctx, indexes)
	return counts, w.stores.noticeFailure(ctx, err)
}

func (w watched) Queues(ctx context.Context) ([]store.Index, error) {
	queues, err := w.Store.Queues(ctx)
	return queues, w.stores.noticeFailure(ctx, err)
}

func (s *Stores) noticeFailure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, store.ErrInvalidWrite) {
		return err
	}
	if s.StoreUp() {
		s.downSince.Store(s.opts.Now().UnixMilli()) // before down, since rescue reads it as soon as that is set
	}
	if !s.down.Swap(true) {
		s.opts.Rules.Change(func(r *inforce.Rules) { r.InOutage = true })
		s.outages.Inc()
		s.opts.Logger.Error("The store is unavailable; paging from the journal", "err", err)
	}
	return err
}

// becomeUp waits for the events that chose the scratch store, which need seed to give them their copies.
func (s *Stores) becomeUp() {
	s.choosing.Lock()
	defer s.choosing.Unlock()
	s.down.Store(false)
}

// probe writes, because a full or read-only Redis still answers reads, and
// asks every shard.
func (s *Stores) probe(ctx context.Context) error {
	if _, err := s.Ledger.Waiting(ctx); err != nil {
		return err
	}
	return store.Update(ctx, s.Ledger.Store, "probe", func([]byte) ([]byte, error) { return []byte("probe"), nil })
}
