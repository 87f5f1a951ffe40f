// Package wire is the compact binary form of stored records.
//
// A type lists its fields once, in a function that both writes and reads them, so
// the two cannot drift apart.
//
// A value begins with its format. Format 2 has tagged [Fields]. Format 1 has the
// positional ones of a [Codec], which are frozen: it remains the form of alert text
// and quotas.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A new field needs no new format. Only a change that earlier releases would misread does.
const (
	Positional = 1
	Format     = 2
)

// ErrNewer marks a value that only a later release can read. Every other error
// of Decode means that the value is damaged.
var ErrNewer = errors.New("written by a newer release")

var errTruncated = errors.New("record is cut short")

// Codec writes or reads the fields passed to it.
type Codec struct {
	reading bool
	out     []byte
	in      string // a string, so that decoded strings share one allocation
	err     error
	tail    Fields
}

// Every event decodes and encodes several values, so their buffers are reused.
var codecs = sync.Pool{New: func() any { return new(Codec) }}

func (c *Codec) release() {
	*c = Codec{out: c.out[:0], tail: Fields{bytes: c.tail.bytes[:0], fields: c.tail.fields[:0]}}
	codecs.Put(c)
}

// Encode returns what fields writes, as a positional value.
func Encode(fields func(*Codec)) []byte { return encode(nil, Positional, fields) }

// Decode fills in fields from what Encode wrote.
func Decode[T ~string | ~[]byte](data T, fields func(*Codec)) error {
	return decode(Positional, data, fields)
}

// IsPositional reports whether Encode wrote a value.
func IsPositional(data []byte) bool { return len(data) > 0 && data[0] == Positional }

func encode(to []byte, format byte, fields func(*Codec)) []byte {
	c := codecs.Get().(*Codec)
	defer c.release()
	c.out = append(c.out, format)
	fields(c)
	return append(to, c.out...)
}

func decode[T ~string | ~[]byte](format byte, data T, fields func(*Codec)) error {
	switch {
	case len(data) == 0:
		return errTruncated
	case data[0] > Format:
		return fmt.Errorf("%w: it has format %d, and this one reads up to %d", ErrNewer, data[0], Format)
	case data[0] != format:
		return fmt.Errorf("record has format %d where %d belongs", data[0], format)
	}
	c := codecs.Get().(*Codec)
	defer c.release()
	c.reading, c.in = true, string(data[1:])
	fields(c)
	return c.err
}

// Reading reports whether the fields are being filled in.
func (c *Codec) Reading() bool { return c.reading }

// Rest returns what has yet to be read.
func (c *Codec) Rest() string { return c.in }

// Integer is any number or enum that is stored.
type Integer interface {
	~uint8 | ~uint32 | ~uint64 | ~int | ~int64
}

// Int handles any integer or enum. Small positive values take the least room.
func Int[T Integer](c *Codec, v *T) {
	if c.reading {
		*v = T(c.uvarint())
	} else {
		c.out = binary.AppendUvarint(c.out, uint64(*v))
	}
}

// String handles text or opaque bytes.
func String[T ~string](c *Codec, v *T) {
	size := len(*v)
	c.length(&size)
	if c.reading {
		*v, c.in = T(c.in[:size]), c.in[size:]
	} else {
		c.out = append(c.out, *v...)
	}
}

// Slice handles a list whose elements each take at least one byte.
func Slice[T any](c *Codec, v *[]T, element func(*T, *Codec)) {
	size := len(*v)
	c.length(&size)
	if c.reading {
		*v = nil
		if size > 0 {
			*v = make([]T, size)
		}
	}
	for i := range *v {
		element(&(*v)[i], c)
	}
}

// Flags packs up to 64 booleans.
func (c *Codec) Flags(flags ...*bool) {
	var bits uint64
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	Int(c, &bits)
	if c.reading {
		for i, flag := range flags {
			*flag = bits&(1<<i) != 0
		}
	}
}

// Times handles instants to the millisecond.
func (c *Codec) Times(times ...*time.Time) {
	for _, t := range times {
		millis := toMillis(*t)
		Int(c, &millis)
		if c.reading {
			*t = fromMillis(millis)
		}
	}
}

// Rounded returns t as it would be after being stored and read.
func Rounded(t time.Time) time.Time { return fromMillis(toMillis(t)) }

func toMillis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func fromMillis(millis int64) time.Time {
	if millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

// length refuses a count that the rest of the input cannot hold, so that a
// damaged record causes no huge allocation.
func (c *Codec) length(size *int) {
	Int(c, size)
	if c.reading && (*size < 0 || *size > len(c.in)) {
		*size, c.in, c.err = 0, "", errTruncated
	}
}

func (c *Codec) uvarint() uint64 {
	var value uint64
	for i := 0; i < len(c.in) && i < binary.MaxVarintLen64; i++ {
		value |= uint64(c.in[i]&0x7f) << (7 * i)
		if c.in[i] < 0x80 {
			c.in = c.in[i+1:]
			return value
		}
	}
	c.in, c.err = "", errTruncated
	return 0
}
