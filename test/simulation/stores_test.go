package simulation

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/store"
)

// sharedStore stands for Redis. It remembers what was ever written, to tell
// whether it ends up empty.
type sharedStore struct {
	store.Store
	world   *world
	keys    []string
	indexes []store.Index
}

func (s *sharedStore) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	w := s.world
	// Another replica may get in between a load and its commit.
	if w.chance(0.1) {
		pick(w, w.replicas...).poll()
	}
	for _, write := range writes {
		s.keys = including(s.keys, write.Key)
		for _, placement := range write.Enter {
			s.indexes = including(s.indexes, placement.Index)
		}
	}
	for _, r := range w.replicas {
		r.pollWithin(w.between(time.Millisecond, ledger.PollInterval))
	}
	applied, err := s.Store.Commit(ctx, w.bug.tamper(writes))
	for i := range applied {
		if applied[i] && w.people {
			s.noteAcknowledgement(writes[i])
		}
	}
	return applied, err
}

func (s *sharedStore) noteAcknowledgement(write store.Write) {
	fp := fingerprint.Fingerprint(write.Key)
	if p := s.world.owners[fp]; p != nil {
		if inc, err := incident.Decode(fp, write.Head); err == nil {
			p.fingerprint, p.acknowledged = fp, inc.Acknowledged.Acknowledgement
		}
	}
}

// garbage is in no format of any release.
var garbage = []byte{0}

func (s *sharedStore) damageOne() {
	w := s.world
	keys := slices.DeleteFunc(slices.Clone(s.keys), func(key string) bool { return w.owners[fingerprint.Fingerprint(key)] == nil })
	if len(keys) == 0 {
		return
	}
	key := pick(w, keys...)
	err := store.Update(ctx, s.Store, key, func(head []byte) ([]byte, error) {
		if head == nil {
			return nil, nil
		}
		w.forget(w.owners[fingerprint.Fingerprint(key)])
		return garbage, nil
	})
	if err != nil {
		panic(err)
	}
}

func (s *sharedStore) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	records, err := s.Store.Load(ctx, reads)
	if s.world.bug == damageIsAnOutage && slices.ContainsFunc(records, func(r store.Record) bool { return bytes.Equal(r.Head, garbage) }) {
		return nil, errors.New("a record is damaged")
	}
	return records, err
}

func including[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

var errCrashed = errors.New("the process has crashed")

// mortal is a process's way to the store or to its disk. The process may crash
// before a call or after it, and from then on has no effect.
type mortal struct {
	store.Store
	process *process
}

func (m mortal) Load(ctx context.Context, reads []store.Read) ([]store.Record, error) {
	if !m.process.survives() {
		return nil, errCrashed
	}
	return m.Store.Load(ctx, reads)
}

func (m mortal) Commit(ctx context.Context, writes []store.Write) ([]bool, error) {
	if !m.process.survives() {
		return nil, errCrashed
	}
	applied, err := m.Store.Commit(ctx, writes)
	if !m.process.survives() {
		return nil, errCrashed
	}
	return applied, err
}
