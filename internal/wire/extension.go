package wire

import (
	"fmt"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Tag names a field of an Extension. A released tag never gets another meaning.
type Tag = protowire.Number

// Unknown holds the fields that a later release added, so that a rewrite keeps them.
type Unknown string

// Extension writes or reads tagged fields, in the wire format of protocol
// buffers. A field that is zero takes no room, and one that is absent is not touched.
//
// The first release ignores an extension and strips it when it writes, so every
// field in one must be safe to lose.
type Extension struct {
	c      *Codec
	unread []field
}

type field struct {
	tag    Tag
	kind   protowire.Type
	whole  []byte // with its tag
	number uint64
	bytes  []byte
}

// Extension ends the positional fields. The tagged ones take the rest of the value.
func (c *Codec) Extension() *Extension {
	c.tail = Extension{c: c}
	if c.in != "" {
		c.tail.unread, c.in = c.split([]byte(c.in)), ""
	}
	return &c.tail
}

func (c *Codec) split(data []byte) (fields []field) {
	for len(data) > 0 {
		tag, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			c.err = fmt.Errorf("extension: %w", protowire.ParseError(size))
			return nil
		}
		f := field{tag: tag, kind: kind, whole: data[:size]}
		_, _, tagSize := protowire.ConsumeTag(data)
		switch kind {
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(data[tagSize:])
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(data[tagSize:])
		default:
		}
		fields, data = append(fields, f), data[size:]
	}
	return fields
}

func (x *Extension) take(tag Tag, kind protowire.Type) (field, bool) {
	i := slices.IndexFunc(x.unread, func(f field) bool { return f.tag == tag && f.kind == kind })
	if i < 0 {
		return field{}, false
	}
	f := x.unread[i]
	x.unread = slices.Delete(x.unread, i, i+1)
	return f, true
}

// Reading reports whether the fields are being filled in.
func (x *Extension) Reading() bool { return x.c.reading }

// Number handles any integer or enum.
func Number[T Integer](x *Extension, tag Tag, v *T) {
	if x.c.reading {
		if f, ok := x.take(tag, protowire.VarintType); ok {
			*v = T(f.number)
		}
	} else if *v != 0 {
		x.c.out = protowire.AppendVarint(protowire.AppendTag(x.c.out, tag, protowire.VarintType), uint64(*v))
	}
}

// Bool handles a flag.
func (x *Extension) Bool(tag Tag, v *bool) {
	number := protowire.EncodeBool(*v)
	if Number(x, tag, &number); x.c.reading {
		*v = number != 0
	}
}

// Time handles an instant to the millisecond.
func (x *Extension) Time(tag Tag, t *time.Time) {
	millis := toMillis(*t)
	if Number(x, tag, &millis); x.c.reading {
		*t = fromMillis(millis)
	}
}

// Duration handles a length of time to the millisecond.
func (x *Extension) Duration(tag Tag, d *time.Duration) {
	millis := d.Milliseconds()
	if Number(x, tag, &millis); x.c.reading {
		*d = time.Duration(millis) * time.Millisecond
	}
}

// Float handles a fraction.
func (x *Extension) Float(tag Tag, v *float64) {
	bits := math.Float64bits(*v)
	if Number(x, tag, &bits); x.c.reading {
		*v = math.Float64frombits(bits)
	}
}

// Text handles any string.
func Text[T ~string](x *Extension, tag Tag, v *T) {
	if x.c.reading {
		if f, ok := x.take(tag, protowire.BytesType); ok {
			*v = T(f.bytes)
		}
	} else if *v != "" {
		x.c.out = protowire.AppendString(protowire.AppendTag(x.c.out, tag, protowire.BytesType), string(*v))
	}
}

// List handles a list that exists in the extension alone.
func List[T any](x *Extension, tag Tag, list *[]T, fields func(*T, *Extension)) {
	for x.has(tag) {
		var element T
		nest(x, tag, &element, fields)
		*list = append(*list, element)
	}
	for i := 0; !x.c.reading && i < len(*list); i++ {
		nest(x, tag, &(*list)[i], fields)
	}
}

// Optional handles a value that few records have.
func Optional[T any](x *Extension, tag Tag, v **T, fields func(*T, *Extension)) {
	if x.has(tag) {
		*v = new(T)
	}
	if *v != nil {
		nest(x, tag, *v, fields)
	}
}

func (x *Extension) has(tag Tag) bool {
	return slices.ContainsFunc(x.unread, func(f field) bool { return f.tag == tag && f.kind == protowire.BytesType })
}

// Nested handles the extension of a value inside this one.
func Nested[T any](x *Extension, tag Tag, v *T, fields func(*T, *Extension)) {
	if start := len(x.c.out); !nest(x, tag, v, fields) {
		x.c.out = x.c.out[:start]
	}
}

// Each handles the extensions of a positional list: one field for each element,
// in order, up to the last that has any content.
func Each[T any](x *Extension, tag Tag, list []T, fields func(*T, *Extension)) {
	end := len(x.c.out)
	for i := range list {
		if nest(x, tag, &list[i], fields) {
			end = len(x.c.out)
		}
	}
	x.c.out = x.c.out[:end]
}

// nest handles one field that holds others, and reports whether it has content.
func nest[T any](x *Extension, tag Tag, v *T, fields func(*T, *Extension)) bool {
	c := x.c
	if c.reading {
		f, ok := x.take(tag, protowire.BytesType)
		if ok {
			outer := x.unread
			x.unread = c.split(f.bytes)
			fields(v, x)
			x.unread = outer
		}
		return ok
	}
	c.out = protowire.AppendTag(c.out, tag, protowire.BytesType)
	start := len(c.out)
	fields(v, x)
	size := len(c.out) - start
	c.out = slices.Insert(c.out, start, protowire.AppendVarint(make([]byte, 0, 10), uint64(size))...)
	return size > 0
}

// Rest handles the fields that no earlier call has named. Every list of fields ends with it.
func (x *Extension) Rest(unknown *Unknown) {
	if !x.c.reading {
		x.c.out = append(x.c.out, *unknown...)
		return
	}
	for _, f := range x.unread {
		*unknown += Unknown(f.whole)
	}
}
