package fingerprint

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/prometheus/common/model"
)

// Signer tells occurrences of one event, such as an error, from those of
// another. Unlike a Scheme it may read what was observed, and annotations as
// "annotation:NAME". It is immutable and safe for concurrent use.
type Signer struct{ fields []*extractor }

// NewSigner returns the signer of the given fields.
func NewSigner(fields []Field) (*Signer, error) {
	if len(fields) == 0 {
		return nil, errors.New("with no fields all events would be one; add a field")
	}
	s := &Signer{}
	for _, field := range fields {
		e, err := newExtractor(field)
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", field.Name, err)
		}
		s.fields = append(s.fields, e)
	}
	return s, nil
}

// Sign returns 24 hex digits, hashed as a fingerprint's are, and the values that
// went into them. The signature is empty if no field has a value, or a required
// one has none.
func (s *Signer) Sign(labels, annotations model.LabelSet) (signature string, values []Value) {
	var hashed []byte
	found := false
	for _, e := range s.fields {
		if !e.matchers.Matches(labels) {
			continue
		}
		value := string(e.appendValue(nil, labels, annotations))
		if value == "" && e.Required {
			return "", nil
		}
		if len(values) > 0 {
			hashed = append(hashed, '|')
		}
		hashed, values, found = appendEscaped(hashed, value), append(values, Value{Name: e.Name, Value: value}), found || value != ""
	}
	if !found {
		return "", nil
	}
	digest := sha256.Sum256(hashed)
	return hex.EncodeToString(digest[:hashBytes]), values
}
