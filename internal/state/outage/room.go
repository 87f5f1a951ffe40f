package outage

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/members"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/routing"
)

const (
	// maxUnsavedBytes bounds the facts that are held in memory alone, once the journal is full.
	maxUnsavedBytes = 32 << 20
	// maxCriticalUnsavedBytes keeps a flood of lesser alerts from shutting a critical out.
	maxCriticalUnsavedBytes = 2 * maxUnsavedBytes
	// forgetInterval limits forgetDelivered, which stops all steps while it reads the scratch store.
	forgetInterval = time.Second
)

var errExhausted = errors.New("the store is unavailable, and the journal is full of undelivered notifications")

// makeRoom returns errExhausted if memory has no room for the facts of a payload.
func (s *Stores) makeRoom(ctx context.Context, ops []ledger.Op) error {
	if s.unsavedBytes() < maxUnsavedBytes {
		return nil
	}
	now, last := s.opts.Now().UnixMilli(), s.forgotAt.Load()
	due := now < last || now-last >= forgetInterval.Milliseconds() // the clock may be set back
	if due && s.forgotAt.CompareAndSwap(last, now) {
		if err := s.forgetDelivered(ctx); err != nil {
			return err
		}
	}
	limit := maxUnsavedBytes
	if slices.ContainsFunc(ops, firesCritical) {
		limit = maxCriticalUnsavedBytes
	}
	if s.unsavedBytes() >= limit {
		return errExhausted
	}
	return nil
}

func (s *Stores) unsavedBytes() int {
	_, _, unsaved := s.opts.Journal.Usage()
	return unsaved
}

func firesCritical(op ledger.Op) bool {
	event, _ := op.Event.(incident.Alerts)
	return slices.ContainsFunc(event.Alerts, func(a members.Alert) bool { return !a.Resolved && a.Level >= routing.Critical })
}

// forgetDelivered drops each incident that has unsaved facts and no page ahead, to make room
// for new pages. All its pending facts go: also its tickets, and those that were saved and
// answered 200. So an alert that repeats pages again, and a page may be left without its resolve.
func (s *Stores) forgetDelivered(ctx context.Context) error {
	j := s.opts.Journal
	s.lockScratch()
	defer s.unlockScratch()
	for _, fp := range s.scratch.list() {
		if j.Saved(string(fp)) {
			continue
		}
		inc, err := s.readScratch(ctx, fp)
		if err != nil {
			return err
		}
		if at, _ := inc.NextPage(); !at.IsZero() {
			continue
		}
		j.Forget(j.Pending(string(fp)))
		if _, err := s.scratch.Commit(ctx, []store.Write{inc.removal}); err != nil {
			return err
		}
	}
	return nil
}
