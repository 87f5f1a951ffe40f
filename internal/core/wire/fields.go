package wire

import (
	"fmt"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Tag names one of Fields. A released tag never gets another meaning.
type Tag = protowire.Number

// Fields writes or reads tagged fields, in the wire format of protocol buffers.
// A field that is zero takes no room, and one that is absent is not touched.
type Fields struct {
	c *Codec

	// What is being read, as text to take strings from and as bytes for protowire.
	text  string
	bytes []byte
	// fields is a stack. Those from first on are of the innermost value.
	fields []field
	first  int
	// present has a bit for each tag among those, modulo 64. Most fields are absent.
	present uint64
}

// field is a place in what is being read. Its value lies between start and end,
// after its tag and any length.
type field struct {
	tag        Tag
	kind       protowire.Type
	taken      bool
	start, end int
}

// Marshal returns what fields writes, in the current format.
func Marshal(fields func(*Fields)) []byte { return Append(nil, fields) }

// Append adds to data what Marshal would return.
func Append(data []byte, fields func(*Fields)) []byte {
	return encode(data, Format, func(c *Codec) { fields(c.tagged()) })
}

// Unmarshal fills in fields from what Marshal wrote.
func Unmarshal[T ~string | ~[]byte](data T, fields func(*Fields)) error {
	return decode(Format, data, func(c *Codec) { fields(c.tagged()) })
}

// MarshalMore returns fields that can be appended to what Marshal wrote.
func MarshalMore(fields func(*Fields)) []byte { return Marshal(fields)[1:] }

// UnmarshalMore fills in fields from what MarshalMore wrote, once or several times.
func UnmarshalMore(data []byte, fields func(*Fields)) error {
	return Unmarshal(append([]byte{Format}, data...), fields)
}

func (c *Codec) tagged() *Fields {
	x := &c.tail
	x.c, x.text, x.bytes, c.in = c, c.in, append(x.bytes[:0], c.in...), ""
	x.push(0, len(x.text))
	return x
}

// push makes the fields between two offsets the innermost.
func (x *Fields) push(at, end int) {
	for x.first, x.present = len(x.fields), 0; at < end; {
		tag, kind, tagSize := protowire.ConsumeTag(x.bytes[at:end])
		size := tagSize
		if tagSize >= 0 {
			size = protowire.ConsumeFieldValue(tag, kind, x.bytes[at+tagSize:end])
		}
		if size < 0 {
			x.c.err, x.fields = fmt.Errorf("tagged field: %w", protowire.ParseError(size)), x.fields[:x.first]
			return
		}
		f := field{tag: tag, kind: kind, start: at + tagSize, end: at + tagSize + size}
		if kind == protowire.BytesType {
			_, lengthSize := protowire.ConsumeVarint(x.bytes[f.start:])
			f.start += lengthSize
		}
		x.fields, x.present, at = append(x.fields, f), x.present|bitOf(tag), f.end
	}
}

func bitOf(tag Tag) uint64 { return 1 << (uint(tag) % 64) }

// skips reports whether a field is sure to need no work: it is absent, or zero and being written.
// It is small enough to be inlined.
func (x *Fields) skips(tag Tag, zero bool) bool {
	if x.c.reading {
		return x.present&bitOf(tag) == 0
	}
	return zero
}

// find returns the next unread field with a tag, or nil.
func (x *Fields) find(tag Tag, kind protowire.Type) *field {
	for i := x.first; i < len(x.fields); i++ {
		if f := &x.fields[i]; f.tag == tag && f.kind == kind && !f.taken {
			return f
		}
	}
	return nil
}

func (x *Fields) take(tag Tag, kind protowire.Type) (start, end int, found bool) {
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
func (x *Fields) Reading() bool { return x.c.reading }

// Number handles any integer or enum.
func Number[T Integer](x *Fields, tag Tag, v *T) {
	if x.skips(tag, *v == 0) {
		return
	}
	if !x.c.reading {
		x.c.out = protowire.AppendVarint(protowire.AppendTag(x.c.out, tag, protowire.VarintType), uint64(*v))
	} else if start, end, ok := x.take(tag, protowire.VarintType); ok {
		number, _ := protowire.ConsumeVarint(x.bytes[start:end])
		*v = T(number)
	}
}

// Bool handles a flag.
func (x *Fields) Bool(tag Tag, v *bool) {
	number := protowire.EncodeBool(*v)
	if Number(x, tag, &number); x.c.reading {
		*v = number != 0
	}
}

// Time handles an instant to the millisecond.
func (x *Fields) Time(tag Tag, t *time.Time) {
	if x.skips(tag, t.IsZero()) {
		return
	}
	millis := toMillis(*t)
	if Number(x, tag, &millis); x.c.reading {
		*t = fromMillis(millis)
	}
}

// Duration handles a length of time to the millisecond.
func (x *Fields) Duration(tag Tag, d *time.Duration) {
	millis := d.Milliseconds()
	if Number(x, tag, &millis); x.c.reading {
		*d = time.Duration(millis) * time.Millisecond
	}
}

// Float handles a fraction.
func (x *Fields) Float(tag Tag, v *float64) {
	bits := math.Float64bits(*v)
	if Number(x, tag, &bits); x.c.reading {
		*v = math.Float64frombits(bits)
	}
}

// Text handles any string.
func Text[T ~string](x *Fields, tag Tag, v *T) {
	if x.skips(tag, *v == "") {
		return
	}
	if !x.c.reading {
		x.c.out = protowire.AppendString(protowire.AppendTag(x.c.out, tag, protowire.BytesType), string(*v))
	} else if start, end, ok := x.take(tag, protowire.BytesType); ok {
		*v = T(x.text[start:end])
	}
}

// List handles a list.
func List[T any](x *Fields, tag Tag, list *[]T, fields func(*T, *Fields)) {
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
func Optional[T any](x *Fields, tag Tag, v **T, fields func(*T, *Fields)) {
	if x.has(tag) {
		*v = new(T)
	}
	if *v != nil {
		nest(x, tag, *v, fields)
	}
}

func (x *Fields) has(tag Tag) bool {
	return !x.skips(tag, true) && x.find(tag, protowire.BytesType) != nil
}

// Nested handles a value inside this one.
func Nested[T any](x *Fields, tag Tag, v *T, fields func(*T, *Fields)) {
	if start := len(x.c.out); !x.skips(tag, false) && !nest(x, tag, v, fields) {
		x.c.out = x.c.out[:start]
	}
}

// nest handles one field that holds others, and reports whether it has content.
func nest[T any](x *Fields, tag Tag, v *T, fields func(*T, *Fields)) bool {
	c := x.c
	if c.reading {
		start, end, ok := x.take(tag, protowire.BytesType)
		if ok {
			first, present, count := x.first, x.present, len(x.fields)
			x.push(start, end)
			fields(v, x)
			x.first, x.present, x.fields = first, present, x.fields[:count]
		}
		return ok
	}
	// Most lengths fit in the one byte that is left for them, and then nothing is moved.
	c.out = append(protowire.AppendTag(c.out, tag, protowire.BytesType), 0)
	start := len(c.out)
	fields(v, x)
	size := len(c.out) - start
	if size < 0x80 {
		c.out[start-1] = byte(size)
	} else {
		c.out = slices.Replace(c.out, start-1, start, protowire.AppendVarint(make([]byte, 0, 10), uint64(size))...)
	}
	return size > 0
}
