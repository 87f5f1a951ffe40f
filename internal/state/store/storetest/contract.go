package storetest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/alertgate/alertgate/internal/state/store"
)

func testVersions(t *testing.T, s Subject) {
	const top = store.Version(math.MaxUint64) // a float64 cannot tell it from top-1
	equal(t, "written", []bool{false, true, false, false, false, true}, commit(t, s,
		store.Write{Key: "a", Expect: 1, Next: 2},
		store.Write{Key: "a", Next: top, Head: []byte("first")},
		store.Write{Key: "a", Next: 3, Head: []byte("second")},
		store.Write{Key: "a", Expect: top - 1, Next: 3, Enter: []store.Placement{{Index: "due"}}},
		store.Write{Key: "a", Expect: 1, Delete: true},
		store.Write{Key: "absent", Expect: 1, Delete: true},
	))
	WantRecord(t, s, "a", store.Record{Version: top, Head: []byte("first")})
	WantRecord(t, s, "absent", store.Record{})
	WantIndex(t, s, "due")
}

func testRetry(t *testing.T, s Subject) {
	first := store.Write{Key: "a", Next: 1, Head: []byte("first"), Enter: []store.Placement{{Index: "outbox", Score: 5}}}
	MustCommit(t, s, first)
	MustCommit(t, s, first)
	WantIndex(t, s, "outbox", store.Entry{Key: "a", Score: 5})

	MustCommit(t, s, store.Write{Key: "a", Expect: 1, Next: 2, Head: []byte("sent"), Leave: []store.Index{"outbox"}})
	equal(t, "a retry that was overtaken", []bool{false}, commit(t, s, first))
	WantRecord(t, s, "a", store.Record{Version: 2, Head: []byte("sent")})
	WantIndex(t, s, "outbox")
}

func testAppend(t *testing.T, s Subject) {
	const start = store.Version(7)
	parts := []store.Part{{Name: "part", Value: []byte("kept")}}
	MustCommit(t, s, store.Write{Key: "a", Next: start, Head: []byte("head"), Put: parts})
	first := store.Append("a", start, []byte("\x00one"))
	equal(t, "an append, its retry, a rival, one to no record, and the next", []bool{true, true, false, false, true}, commit(t, s,
		first, first, store.Append("a", start, []byte("rival")), store.Append("b", start, []byte("lost")), store.Append("a", first.Next, []byte("two")),
	))
	WantRecord(t, s, "a", store.Record{Version: start.After([]byte("\x00onetwo")), Head: []byte("head\x00onetwo"), Parts: parts})
	WantRecord(t, s, "b", store.Record{})
}

// testAtomicity has writers race to raise a counter that is kept in four places.
func testAtomicity(t *testing.T, s Subject) {
	const writers, wins = 4, 25
	var group errgroup.Group
	for writer := range writers {
		group.Go(func() error {
			for won := 0; won < wins; {
				ok, err := increment(t.Context(), s, store.Version(1+writer*wins+won))
				if err != nil {
					return err
				}
				if ok {
					won++
				}
			}
			return nil
		})
	}
	check(t, group.Wait())
	equal(t, "counter", writers*wins, len(load(t, s, store.Read{Key: "counter"})[0].Head))
	WantIndex(t, s, "counters", store.Entry{Key: "counter", Score: writers * wins})
}

func increment(ctx context.Context, s store.Store, next store.Version) (bool, error) {
	records, err := s.Load(ctx, []store.Read{{Key: "counter", Parts: []string{"left", "right"}}})
	if err != nil {
		return false, err
	}
	n := len(records[0].Head)
	for _, part := range records[0].Parts {
		if string(part.Value) != strconv.Itoa(n) {
			return false, fmt.Errorf("torn read: the head is at %d and part %s at %s", n, part.Name, part.Value)
		}
	}
	value := []byte(strconv.Itoa(n + 1))
	written, err := s.Commit(ctx, []store.Write{{
		Key: "counter", Expect: records[0].Version, Next: next,
		Head:  make([]byte, n+1),
		Put:   []store.Part{{Name: "left", Value: value}, {Name: "right", Value: value}},
		Enter: []store.Placement{{Index: "counters", Score: store.Score(n + 1)}},
	}})
	return err == nil && written[0], err
}

func testBigRecord(t *testing.T, s Subject) {
	parts := numberedParts(20_000)
	names := partNames(parts)
	MustCommit(t, s, store.Write{Key: "big", Next: 1, Put: parts})
	WantRecord(t, s, "big", store.Record{Version: 1, Parts: parts})
	equal(t, "named parts", []store.Record{{Version: 1, Parts: parts}}, load(t, s, store.Read{Key: "big", Parts: names}))

	MustCommit(t, s, store.Write{Key: "big", Expect: 1, Next: 2, Remove: names[:19_999]})
	WantRecord(t, s, "big", store.Record{Version: 2, Parts: parts[19_999:]})
}

func testPaging(t *testing.T, s Subject) {
	var writes []store.Write
	var entries []store.Entry
	for i := range 1500 {
		e := store.Entry{Key: numberedKey(i), Score: store.MaxScore - 1 + store.Score(i/1000)}
		entries = append(entries, e)
		writes = append(writes, store.Write{Key: e.Key, Next: 1, Enter: []store.Placement{{Index: "open", Score: e.Score}}})
	}
	MustCommit(t, s, writes...)
	for _, descending := range []bool{false, true} {
		q := store.Query{Index: "open", Max: store.MaxScore, Limit: 97, Descending: descending}
		for want := range slices.Chunk(entries, q.Limit) {
			equal(t, "page", want, list(t, s, q)[0])
			q.After = &want[len(want)-1]
		}
		equal(t, "past the end", nil, list(t, s, q)[0])
		slices.Reverse(entries)
	}
}

func testDeletion(t *testing.T, s Subject) {
	empty := s.Stored()
	var creations, deletions []store.Write
	for i := range 50 {
		own := store.Index("own " + strconv.Itoa(i))
		creations = append(creations, store.Write{
			Key: numberedKey(i), Next: 1, Head: []byte("head"), Put: numberedParts(4 * i),
			Enter: []store.Placement{{Index: "shared", Score: 1}, {Index: own, Score: 2}},
		})
		deletions = append(deletions, store.Write{Key: numberedKey(i), Expect: 1, Delete: true, Leave: []store.Index{"shared", own}})
	}
	MustCommit(t, s, creations...)
	if s.Stored() <= empty {
		t.Fatal("Stored does not see the records")
	}
	MustCommit(t, s, deletions...)
	equal(t, "stored", empty, s.Stored())
}

func testDamage(t *testing.T, s Subject) {
	old, fresh := numberedParts(2)[:1], numberedParts(2)[1:]
	for name, damage := range s.Damages {
		replaced, deleted, sound := name+" replaced", name+" deleted", name+" sound"
		for _, key := range []string{replaced, deleted, sound} {
			MustCommit(t, s, store.Write{Key: key, Next: 1, Head: []byte("old"), Put: old, Enter: []store.Placement{{Index: store.Index(name)}}})
		}
		damage(replaced)
		damage(deleted)

		records := load(t, s, store.Read{Key: replaced, AllParts: true}, store.Read{Key: deleted, Parts: partNames(old)}, store.Read{Key: sound})
		for _, r := range records[:2] {
			if r.Damaged == nil || r.Version != store.Unreadable || len(r.Head)+len(r.Parts) > 0 {
				t.Fatalf("%s: loaded %+v", name, r)
			}
		}
		equal(t, name+": its neighbour", store.Record{Version: 1, Head: []byte("old")}, records[2])

		leave := []store.Index{store.Index(name)}
		equal(t, name+": written", []bool{false, true, true, true, false}, commit(t, s,
			store.Write{Key: replaced, Expect: 1, Next: 2},
			store.Write{Key: replaced, Expect: store.Unreadable, Next: 3, Head: []byte("new"), Put: fresh},
			store.Write{Key: deleted, Expect: store.Unreadable, Delete: true, Leave: leave},
			store.Write{Key: sound, Expect: 1, Next: 2, Leave: leave},
			store.Write{Key: replaced, Expect: store.Unreadable, Next: 4},
		))
		WantRecord(t, s, replaced, store.Record{Version: 3, Head: []byte("new"), Parts: fresh})
		WantRecord(t, s, deleted, store.Record{})
		WantIndex(t, s, store.Index(name), store.Entry{Key: replaced})
	}
}

func testInvalidWrites(t *testing.T, s Subject) {
	for name, bad := range map[string]store.Write{
		"no key":            {Next: 1},
		"no next version":   {Key: "b"},
		"reserved version":  {Key: "b", Next: store.Unreadable},
		"append to nothing": {Key: "b", Next: 1, Append: true},
		"short part name":   {Key: "b", Next: 1, Put: []store.Part{{Name: "v", Value: []byte("1")}}},
		"short removal":     {Key: "b", Next: 1, Remove: []string{"v"}},
		"empty part":        {Key: "b", Next: 1, Put: []store.Part{{Name: "part"}}},
		"unnamed index":     {Key: "b", Next: 1, Enter: []store.Placement{{}}},
		"negative score":    {Key: "b", Next: 1, Enter: []store.Placement{{Index: "due", Score: -1}}},
		"inexact score":     {Key: "b", Next: 1, Enter: []store.Placement{{Index: "due", Score: store.MaxScore + 1}}},
	} {
		if _, err := s.Commit(t.Context(), []store.Write{{Key: "a", Next: 1}, bad}); !errors.Is(err, store.ErrInvalidWrite) {
			t.Errorf("%s: got error %v", name, err)
		}
	}
	WantRecord(t, s, "a", store.Record{})
}

func testCancelled(t *testing.T, s Subject) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, loadErr := s.Load(ctx, []store.Read{{Key: "a"}})
	_, commitErr := s.Commit(ctx, []store.Write{{Key: "a", Next: 1}})
	_, rangeErr := s.Range(ctx, []store.Query{{Index: "due", Limit: 1}})
	_, countErr := s.Count(ctx, []store.Index{"due"})
	for i, err := range []error{loadErr, commitErr, rangeErr, countErr} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("call %d: got error %v", i, err)
		}
	}
}

func testQueues(t *testing.T, s Subject) {
	const one, other = store.QueuePrefix + "one", store.QueuePrefix + "other"
	want := func(names ...store.Index) {
		t.Helper()
		if got, err := s.Queues(t.Context()); err != nil || !slices.Equal(got, names) {
			t.Errorf("got queues %q and error %v, want %q", got, err, names)
		}
	}
	want()
	MustCommit(t, s,
		store.Write{Key: "a", Next: 1, Enter: []store.Placement{{Index: one}, {Index: other}, {Index: "timers"}}},
		store.Write{Key: "b", Next: 1, Enter: []store.Placement{{Index: one}}})
	want(one, other)
	MustCommit(t, s, store.Write{Key: "a", Expect: 1, Next: 2, Leave: []store.Index{one, other}})
	want(one)
	MustCommit(t, s, store.Write{Key: "b", Expect: 1, Delete: true, Leave: []store.Index{one}})
	want()
}
