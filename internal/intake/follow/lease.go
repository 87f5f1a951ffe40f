package follow

import (
	"context"
	"encoding/json"
	"time"

	"github.com/alertgate/alertgate/internal/state/store"
)

// lease is the record by which one replica at a time polls an account.
type lease struct {
	Health
	Owner uint64    `json:"owner"`
	Until time.Time `json:"until"`
	// NotBefore keeps the rate limit across reloads and replicas.
	NotBefore time.Time `json:"not_before,omitzero"`
}

func (a *account) leaseKey() string { return "poll:" + a.destinations[0] }

func decodeLease(head []byte) (l lease) {
	_ = json.Unmarshal(head, &l) // one that is absent or damaged is free
	return l
}

func (l lease) freeFor(owner uint64, now time.Time) bool {
	return l.Owner == owner || !now.Before(l.Until)
}

func (f *Follower) readLease(ctx context.Context, a *account) (lease, error) {
	head, err := store.Get(ctx, f.opts.Stores.Ledger.Store, a.leaseKey())
	return decodeLease(head), err
}

// hold takes the lease and changes it, unless another replica has it.
func (f *Follower) hold(ctx context.Context, a *account, change func(*lease)) (held bool, err error) {
	err = store.Update(ctx, f.opts.Stores.Ledger.Store, a.leaseKey(), func(head []byte) ([]byte, error) {
		l := decodeLease(head)
		if held = l.freeFor(f.id, f.opts.Now()); !held {
			return nil, nil
		}
		l.Owner = f.id
		change(&l)
		return json.Marshal(l)
	})
	return held && err == nil, err
}
