package fact_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/alertgate/alertgate/internal/core/fact"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/core/ticket/tickettest"
	"github.com/alertgate/alertgate/internal/core/wire"
)

func randomList(r *rand.Rand) (l fact.List) {
	for range r.IntN(6) {
		l.Notes = append(l.Notes, fact.Note{
			Subject: fact.Subject{Kind: fact.Kind(1 + r.IntN(2)), Name: fmt.Sprint(r.IntN(2))},
			At:      tickettest.Epoch.Add(time.Duration(r.IntN(3)) * time.Second), Value: "abc"[r.IntN(3):],
		})
	}
	for range r.IntN(4) {
		l.Tickets = append(l.Tickets, fact.Ticket{Destination: fmt.Sprint(r.IntN(2)), Ticket: tickettest.Random(r, ticket.ID{Key: ticket.Key{Group: "g"[:r.IntN(2)]}})})
	}
	return l
}

func merged(lists ...fact.List) fact.List {
	var s fact.Set
	for _, l := range lists {
		s.Merge(l)
	}
	return s.List()
}

func TestMergeIsCommutativeAssociativeAndIdempotent(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		a, b, c := randomList(r), randomList(r), randomList(r)
		for law, sides := range map[string][2]fact.List{
			"commutative": {merged(a, b), merged(b, a)},
			"associative": {merged(merged(a, b), c), merged(a, merged(b, c))},
			"idempotent":  {merged(a, b, b, a), merged(a, b)},
		} {
			if diff := cmp.Diff(sides[0], sides[1]); diff != "" {
				t.Fatalf("Merge is not %s:\n%s", law, diff)
			}
		}
	}
}

func TestEveryFieldIsStored(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for range 200 {
		var got fact.List
		want := randomList(r)
		if err := wire.Unmarshal(wire.Marshal(want.Wire), got.Wire); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	}
}
