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
	c *Codec

	// What is being read, as text to take strings from and as bytes for protowire.
	text  string
	bytes []byte
	// fields is a stack. Those from first on are of the innermost value.
	fields []field
	first  int
}

// field is a place in what is being read. Its value lies between start and end,
// after its tag and any length.
type field struct {
	tag               Tag
	kind              protowire.Type
	taken             bool
	tagAt, start, end int
}

// Extension ends the positional fields. The tagged ones take the rest of the value.
func (c *Codec) Extension() *Extension {
	x := &c.tail
	x.c, x.text, x.bytes, c.in = c, c.in, append(x.bytes[:0], c.in...), ""
	x.push(0, len(x.text))
	return x
}

// push makes the fields between two offsets the innermost.
func (x *Extension) push(at, end int) {
	for x.first = len(x.fields); at < end; {
		tag, kind, tagSize := protowire.ConsumeTag(x.bytes[at:end])
		size := tagSize
		if tagSize >= 0 {
			size = protowire.ConsumeFieldValue(tag, kind, x.bytes[at+tagSize:end])
		}
		if size < 0 {
			x.c.err, x.fields = fmt.Errorf("extension: %w", protowire.ParseError(size)), x.fields[:x.first]
			return
		}
		f := field{tag: tag, kind: kind, tagAt: at, start: at + tagSize, end: at + tagSize + size}
		if kind == protowire.BytesType {
			_, lengthSize := protowire.ConsumeVarint(x.bytes[f.start:])
			f.start += lengthSize
		}
		x.fields, at = append(x.fields, f), f.end
	}
}

// find returns the next unread field with a tag, or nil.
func (x *Extension) find(tag Tag, kind protowire.Type) *field {
	for i := x.first; i < len(x.fields); i++ {
		if f := &x.fields[i]; f.tag == tag && f.kind == kind && !f.taken {
			return f
		}
	}
	return nil
}

func (x *Extension) take(tag Tag, kind protowire.Type) (start, end int, found bool) {
	f := x.find(tag, kind)
	if f == nil {
		return 0, 0, false
	}
	f.taken = true
	for x.first < len(x.fields) && x.fields[x.first].taken { // keeps a long list linear
		x.first++
	}
	return f.start, f.end, true
}

// Reading reports whether the fields are being filled in.
func (x *Extension) Reading() bool { return x.c.reading }

// Number handles any integer or enum.
func Number[T Integer](x *Extension, tag Tag, v *T) {
	if x.c.reading {
		if start, end, ok := x.take(tag, protowire.VarintType); ok {
			number, _ := protowire.ConsumeVarint(x.bytes[start:end])
			*v = T(number)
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
		if start, end, ok := x.take(tag, protowire.BytesType); ok {
			*v = T(x.text[start:end])
		}
	} else if *v != "" {
		x.c.out = protowire.AppendString(protowire.AppendTag(x.c.out, tag, protowire.BytesType), string(*v))
	}
}

// List handles a list that exists in the extension alone.
func List[T any](x *Extension, tag Tag, list *[]T, fields func(*T, *Extension)) {
	for x.has(tag) {
		var element T
		*list = append(*list, element)
		nest(x, tag, &(*list)[len(*list)-1], fields)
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

func (x *Extension) has(tag Tag) bool { return x.find(tag, protowire.BytesType) != nil }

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
		start, end, ok := x.take(tag, protowire.BytesType)
		if ok {
			first, count := x.first, len(x.fields)
			x.push(start, end)
			fields(v, x)
			x.first, x.fields = first, x.fields[:count]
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
	for _, f := range x.fields[x.first:] {
		if !f.taken {
			*unknown += Unknown(x.text[f.tagAt:f.end])
		}
	}
}
