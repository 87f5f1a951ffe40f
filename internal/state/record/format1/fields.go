package format1

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/alertgate/alertgate/internal/core/wire"
)

// fields is some encoded fields of format 2. What is copied from the input may be
// damaged, so it always goes last, where the reader of format 2 then finds the damage.
type fields []byte

func join(some ...fields) fields { return slices.Concat(some...) }

func number(tag wire.Tag, n uint64) fields {
	if n == 0 {
		return nil
	}
	return protowire.AppendVarint(protowire.AppendTag(nil, tag, protowire.VarintType), n)
}

func nested(tag wire.Tag, content ...fields) fields {
	return protowire.AppendBytes(protowire.AppendTag(nil, tag, protowire.BytesType), join(content...))
}

func marshal(write func(*wire.Fields)) fields { return wire.Marshal(write)[1:] }

func millis(t time.Time) uint64 { return marshal(func(x *wire.Fields) { x.Time(1, &t) }).number(1) }

func (f fields) value() []byte { return append([]byte{wire.Format}, f...) }

// find returns the value of the first field with a tag, and the fields before and after it.
func (f fields) find(tag wire.Tag, kind protowire.Type) (before, value, after fields) {
	for at := 0; at < len(f); {
		foundTag, foundKind, size := protowire.ConsumeField(f[at:])
		if size < 0 {
			break
		}
		if _, _, tagSize := protowire.ConsumeTag(f[at:]); foundTag == tag && foundKind == kind {
			return f[:at], f[at+tagSize : at+size], f[at+size:]
		}
		at += size
	}
	return nil, nil, f
}

func (f fields) number(tag wire.Tag) uint64 {
	_, value, _ := f.find(tag, protowire.VarintType)
	n, _ := protowire.ConsumeVarint(value)
	return n
}

// take removes a nested field, and returns its content. That is nil if there is no such field.
func (f *fields) take(tag wire.Tag) fields {
	before, value, after := f.find(tag, protowire.BytesType)
	if *f = after; len(before) > 0 {
		*f = join(before, after)
	}
	content, _ := protowire.ConsumeBytes(value)
	return content
}

// reader reads positional fields, one for each tag that it is given. Times and durations are numbers.
type reader struct {
	*wire.Codec
	err error // of the tagged fields
}

func (r *reader) numbers(tags ...wire.Tag) (f fields) {
	for _, tag := range tags {
		var n uint64
		wire.Int(r.Codec, &n)
		f = append(f, number(tag, n)...)
	}
	return f
}

func (r *reader) texts(tags ...wire.Tag) (f fields) {
	for _, tag := range tags {
		var text string
		if wire.String(r.Codec, &text); text != "" {
			f = append(f, nested(tag, fields(text))...)
		}
	}
	return f
}

// flags reads one number, with a bit for each tag.
func (r *reader) flags(tags ...wire.Tag) (f fields) {
	var flags uint64
	wire.Int(r.Codec, &flags)
	for i, tag := range tags {
		f = append(f, number(tag, flags>>i&1)...)
	}
	return f
}

func list[T any](r *reader, read func(*reader) T) (all []T) {
	wire.Slice(r.Codec, &all, func(element *T, _ *wire.Codec) { *element = read(r) })
	return all
}

func (r *reader) unmarshal(f fields, read func(*wire.Fields)) {
	r.err = cmp.Or(r.err, wire.Unmarshal(f.value(), read))
}
