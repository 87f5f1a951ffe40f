package wire_test

import (
	"encoding/hex"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/alertgate/alertgate/internal/core/wire"
)

type record struct {
	Number  int64
	Text    string
	List    []string
	On, Off bool
	At      time.Time
	Millis  int64
}

func (r *record) wire(c *wire.Codec) {
	wire.Int(c, &r.Number)
	wire.String(c, &r.Text)
	wire.Slice(c, &r.List, func(s *string, c *wire.Codec) { wire.String(c, s) })
	c.Flags(&r.Off, &r.On)
	c.Times(&r.At)
	wire.Int(c, &r.Millis)
}

var sample = record{Number: 300, Text: "hi", List: []string{"a", ""}, On: true, At: time.UnixMilli(129).UTC(), Millis: 1000}

func TestRoundTrip(t *testing.T) {
	for _, want := range []record{
		{},
		sample,
		{Number: math.MinInt64, Text: "\x00\xff東", At: time.Date(1960, 1, 1, 0, 0, 0, 0, time.UTC), Millis: -3_600_000},
		{Number: math.MaxInt64, Text: strings.Repeat("x", 1<<16), At: wire.Rounded(time.Date(9999, 1, 1, 0, 0, 0, 1_999_999, time.UTC))},
	} {
		got := sample // what was there before must not show through
		if err := wire.Decode(wire.Encode(want.wire), got.wire); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTheBytesNeverChange(t *testing.T) {
	const want = "01" + "ac02" + "026869" + "02016100" + "02" + "8101" + "e807"
	if got := hex.EncodeToString(wire.Encode(sample.wire)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	data := wire.Encode(sample.wire)
	for size := range data {
		if err := wire.Decode(data[:size], new(record).wire); err == nil {
			t.Errorf("the first %d of %d bytes were accepted", size, len(data))
		}
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	data := wire.Encode(sample.wire)
	data[0] = wire.Format + 1
	if err := wire.Decode(data, new(record).wire); !errors.Is(err, wire.ErrNewer) || !strings.Contains(err.Error(), "format 3") {
		t.Errorf("got %v, want an error that names the format", err)
	}
}

// Damaged input neither panics nor yields more than it holds.
func FuzzDecode(f *testing.F) {
	f.Add(wire.Encode(sample.wire))
	f.Add([]byte("\x01\x00\x00\xff\xff\xff\xff\x0f"))
	f.Add([]byte("\x01\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Add([]byte("\x01" + strings.Repeat("\x80", 20)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r record
		_ = wire.Decode(data, r.wire)
		_ = wire.Unmarshal(data, new(tagged).later)
		if len(r.Text)+len(r.List) > len(data) {
			t.Errorf("%d bytes gave a text of %d and a list of %d", len(data), len(r.Text), len(r.List))
		}
	})
}

type tagged struct {
	Until time.Time
	Count int
}

func (v *tagged) older(x *wire.Fields) { x.Time(1, &v.Until) }

func (v *tagged) later(x *wire.Fields) {
	v.older(x)
	wire.Number(x, 2, &v.Count)
}

func TestAReleaseSkipsAFieldThatItDoesNotKnow(t *testing.T) {
	written := tagged{Until: time.UnixMilli(5).UTC(), Count: 7}
	var got tagged
	if err := wire.Unmarshal(wire.Marshal(written.later), got.older); err != nil || got != (tagged{Until: written.Until}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestACutTaggedFieldIsDamage(t *testing.T) {
	data := wire.Marshal((&tagged{Count: 300}).later)
	if err := wire.Unmarshal(data[:len(data)-1], new(tagged).later); err == nil || errors.Is(err, wire.ErrNewer) {
		t.Errorf("got %v", err)
	}
}
