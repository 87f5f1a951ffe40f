// Package tickettest makes tickets for property tests.
package tickettest

import (
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/alertgate/alertgate/internal/core/ticket"
)

// Epoch is before every time in a Random ticket.
var Epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// Random fills in every field, also one that is added later. It draws from few values, so that copies often tie.
func Random(r *rand.Rand, id ticket.ID) (t ticket.Ticket) {
	fill(r, reflect.ValueOf(&t).Elem())
	t.ID = id
	return t
}

func fill(r *rand.Rand, v reflect.Value) {
	at := Epoch.Add(time.Duration(r.IntN(6)) * 25 * time.Second)
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(at))
	case v.Type() == reflect.TypeFor[ticket.Stamp]():
		v.SetInt(int64(ticket.StampOf(at)) * int64(r.IntN(2)))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(r, v.Field(i))
		}
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			fill(r, v.Index(i))
		}
	case v.Kind() == reflect.String:
		v.SetString(string(rune('a' + r.IntN(3))))
	case v.CanInt():
		v.SetInt(1 + r.Int64N(4))
	default:
		v.SetUint(1 + r.Uint64N(4))
	}
}
