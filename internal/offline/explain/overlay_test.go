package explain

import (
	"fmt"
	"testing"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
)

func TestAnOverlayReadsItsWritesBackAndLeavesItsBaseAlone(t *testing.T) {
	base := memory.New()
	put := func(s store.Store, key string, expect, next store.Version, score store.Score) {
		t.Helper()
		applied, err := s.Commit(t.Context(), []store.Write{{Key: key, Expect: expect, Next: next, Head: []byte{byte(next)}, Enter: []store.Placement{{Index: "i", Score: score}}}})
		if err != nil || !applied[0] {
			t.Fatalf("writing %s: %v, %v", key, applied, err)
		}
	}
	put(base, "a", store.Absent, 1, 10)
	put(base, "b", store.Absent, 1, 20)
	o := newOverlay(base)
	put(o, "a", 1, 3, 30)
	put(o, "a", 3, 5, 40)
	put(o, "c", store.Absent, 1, 5)

	for s, want := range map[store.Store]string{base: "[1] [[{a 10} {b 20}]] [2]", o: "[5] [[{c 5} {b 20} {a 40}]] [3]"} {
		head, _ := store.Get(t.Context(), s, "a")
		pages, _ := s.Range(t.Context(), []store.Query{{Index: "i", Max: store.MaxScore, Limit: 9}})
		counts, _ := s.Count(t.Context(), []store.Index{"i"})
		if got := fmt.Sprintf("%v %v %v", head, pages, counts); got != want {
			t.Errorf("%T holds %s, want %s", s, got, want)
		}
	}
}
