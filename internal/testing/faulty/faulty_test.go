package faulty_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
)

type fate struct{ failed, reported, stored bool }

func fates(t *testing.T, seed uint64) (all []fate) {
	inner := memory.New()
	s := faulty.New(inner, seed)
	s.Set(faulty.Faults{Fail: 0.2, LoseReply: 0.2, Conflict: 0.2})
	for i := range 200 {
		key := strconv.Itoa(i)
		applied, err := s.Commit(t.Context(), []store.Write{{Key: key, Next: 1, Head: []byte("x")}})
		head, _ := store.Get(t.Context(), inner, key)
		all = append(all, fate{failed: err != nil, reported: err == nil && applied[0], stored: head != nil})
	}
	return all
}

func TestEveryFaultHappensAndNoReplyLies(t *testing.T) {
	seen := map[fate]bool{}
	for _, f := range fates(t, 1) {
		seen[f] = true
	}
	for _, f := range []fate{{failed: true}, {failed: true, stored: true}, {}, {reported: true, stored: true}} {
		if !seen[f] {
			t.Errorf("no write ended as %+v", f)
		}
		delete(seen, f)
	}
	if len(seen) > 0 {
		t.Errorf("impossible ends: %+v", seen)
	}
}

func TestTheSeedDecidesTheFaults(t *testing.T) {
	first := fates(t, 1)
	if !slices.Equal(first, fates(t, 1)) || slices.Equal(first, fates(t, 2)) {
		t.Error("want the same faults from one seed, and others from another")
	}
}
