package store_test

import (
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/internal/state/store/memory"
	"github.com/alertgate/alertgate/internal/testing/faulty"
)

func TestConcurrentUpdatesAreAllKept(t *testing.T) {
	s := faulty.New(memory.New(), 1)
	s.Set(faulty.Faults{Conflict: 0.5})
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			err := store.Update(t.Context(), s, "counter", func(head []byte) ([]byte, error) {
				n, _ := strconv.Atoi(string(head))
				return []byte(strconv.Itoa(n + 1)), nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if head, err := store.Get(t.Context(), s, "counter"); string(head) != "50" {
		t.Errorf("got %q, %v, want 50", head, err)
	}
}

func TestAnUpdateThatDeclinesWritesNothing(t *testing.T) {
	s := faulty.New(memory.New(), 1)
	for _, want := range []error{nil, errors.New("refused")} {
		err := store.Update(t.Context(), s, "key", func([]byte) ([]byte, error) { return nil, want })
		if commits := s.Traffic().Commits; !errors.Is(err, want) || commits != 0 {
			t.Errorf("got %v and %d commits, want %v and none", err, commits, want)
		}
	}
}
