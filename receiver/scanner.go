package receiver

import (
	"hash/maphash"
	"strings"
	"time"

	"github.com/go-faster/jx"
	"github.com/prometheus/common/model"
)

var internSeed = maphash.MakeSeed()

// scanner reads JSON values leniently: one of the wrong type is skipped and
// reads as empty.
type scanner struct {
	json jx.Decoder
	// recent holds strings by their hash. The alerts of a group repeat most of
	// their names and values, which then share one allocation.
	recent [128]string
	// key is as long as any key that we know.
	key [16]byte
}

// object calls field with each key in lower case. field must consume the value,
// and be done with the key before that.
func (s *scanner) object(field func(key []byte) error) error {
	return s.json.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		if len(key) > len(s.key) {
			return s.json.Skip()
		}
		for i, c := range key {
			if 'A' <= c && c <= 'Z' {
				c += 'a' - 'A'
			}
			s.key[i] = c
		}
		return field(s.key[:len(key)])
	})
}

// scalar returns the text of a string, number or boolean. It may point into the body.
func (s *scanner) scalar() ([]byte, error) {
	switch s.json.Next() {
	case jx.String:
		return s.json.StrBytes()
	case jx.Number, jx.Bool:
		return s.json.Raw()
	default:
		return nil, s.json.Skip()
	}
}

func (s *scanner) text() (string, error) {
	raw, err := s.scalar()
	return s.intern(raw), err
}

func (s *scanner) timestamp() (time.Time, error) {
	raw, err := s.scalar()
	var t time.Time
	if t.UnmarshalText(raw) != nil {
		return time.Time{}, err
	}
	return t.UTC(), err
}

// labelSet adds an object's pairs to set, which may be nil. As in Prometheus,
// an empty value is the same as none.
func (s *scanner) labelSet(set model.LabelSet) (model.LabelSet, error) {
	if s.json.Next() != jx.Object {
		return set, s.json.Skip()
	}
	err := s.json.ObjBytes(func(_ *jx.Decoder, key []byte) error {
		name := s.intern(key)
		value, err := s.text()
		if name != "" && value != "" {
			if set == nil {
				set = model.LabelSet{}
			}
			set[model.LabelName(name)] = model.LabelValue(value)
		}
		return err
	})
	return set, err
}

// intern returns raw as a valid UTF-8 string that does not point into the body.
func (s *scanner) intern(raw []byte) string {
	slot := &s.recent[maphash.Bytes(internSeed, raw)%uint64(len(s.recent))]
	if *slot != string(raw) {
		*slot = strings.ToValidUTF8(string(raw), "\ufffd")
	}
	return *slot
}
