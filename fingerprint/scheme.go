// Package fingerprint gives an alert an identity that says what is broken and
// nothing of what was observed, so that one problem is one incident.
//
// A fingerprint is the start of the SHA-256 of the field values joined with
// "|". Within a value, "\" and "|" are escaped with "\".
package fingerprint

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/model"
)

// allLabelsMark starts the hashed string of an alert that lacks a required
// field. No string of fields can start so: there "\" precedes only "\" or "|".
const allLabelsMark = `\labels`

// Scheme is one version of the fields. It is immutable and safe for concurrent use.
type Scheme struct {
	version       int
	fields        []*extractor
	severityLabel model.LabelName
}

// New returns the scheme of the given fields. It refuses those that would split
// one problem into many incidents, such as one that reads severityLabel.
func New(version int, fields []Field, severityLabel model.LabelName) (*Scheme, error) {
	if version < 1 {
		return nil, errors.New("version must be 1 or more")
	}
	if len(fields) == 0 {
		return nil, errors.New("with no fields all alerts would be one incident; add a field")
	}
	s := &Scheme{version: version, severityLabel: severityLabel}
	named := map[string]bool{}
	for _, field := range fields {
		if named[field.Name] {
			return nil, fmt.Errorf("two fields are named %q; rename one", field.Name)
		}
		named[field.Name] = true
		e, err := newExtractor(field)
		if err == nil {
			err = checkStable(e, severityLabel)
		}
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", field.Name, err)
		}
		s.fields = append(s.fields, e)
	}
	return s, nil
}

// Reads reports whether a label is among the sources of the fields.
func (s *Scheme) Reads(label model.LabelName) bool {
	return slices.ContainsFunc(s.Fields(), func(f Field) bool { return slices.Contains(slices.Concat(f.From...), string(label)) })
}

// Version returns the number that the scheme's fingerprints carry.
func (s *Scheme) Version() int { return s.version }

// Fields returns a copy of the scheme's fields.
func (s *Scheme) Fields() []Field {
	fields := make([]Field, len(s.fields))
	for i, e := range s.fields {
		fields[i] = e.clone()
	}
	return fields
}

// Of returns an alert's fingerprint.
func (s *Scheme) Of(labels model.LabelSet) Fingerprint {
	hashed, _ := s.appendHashed(make([]byte, 0, 256), labels)
	return s.sum(hashed)
}

// Explain returns an alert's fingerprint and what it was made from.
func (s *Scheme) Explain(labels model.LabelSet) Identity {
	hashed, missing := s.appendHashed(nil, labels)
	id := Identity{Fingerprint: s.sum(hashed), Hashed: string(hashed), Missing: missing}
	for _, e := range s.fields {
		if e.matchers.Matches(labels) {
			id.Fields = append(id.Fields, Value{Name: e.Name, Value: string(e.appendValue(nil, labels, nil))})
		}
	}
	return id
}

// appendHashed appends the string to hash, and names a missing required field.
func (s *Scheme) appendHashed(dst []byte, labels model.LabelSet) (hashed []byte, missing string) {
	hashed = dst
	value := make([]byte, 0, 128)
	first := true
	for _, e := range s.fields {
		if !e.matchers.Matches(labels) {
			continue
		}
		value = e.appendValue(value[:0], labels, nil)
		if len(value) == 0 && e.Required {
			return s.appendAllLabels(dst, labels), e.Name
		}
		if !first {
			hashed = append(hashed, '|')
		}
		hashed, first = appendEscaped(hashed, value), false
	}
	return hashed, ""
}

func (s *Scheme) appendAllLabels(dst []byte, labels model.LabelSet) []byte {
	dst = append(dst, allLabelsMark...)
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if value := labels[name]; name != s.severityLabel && value != "" {
			dst = appendEscaped(append(dst, '|'), name)
			dst = appendEscaped(append(dst, '|'), value)
		}
	}
	return dst
}

func (s *Scheme) sum(hashed []byte) Fingerprint {
	digest := sha256.Sum256(hashed)
	text := append(make([]byte, 0, 48), versionPrefix...)
	text = append(strconv.AppendInt(text, int64(s.version), 10), ':')
	return Fingerprint(hex.AppendEncode(text, digest[:hashBytes]))
}

func appendEscaped[T ~string | []byte](dst []byte, value T) []byte {
	for i := range len(value) {
		if value[i] == '\\' || value[i] == '|' {
			dst = append(dst, '\\')
		}
		dst = append(dst, value[i])
	}
	return dst
}

const (
	versionPrefix = "fp"
	hashBytes     = 12
)

// Fingerprint names one problem: "fp", the version of the fields, a colon and
// 24 hex digits.
type Fingerprint string

// Version returns the version of the fields that made f, or 0 if f is malformed.
func (f Fingerprint) Version() int {
	rest, prefixed := strings.CutPrefix(string(f), versionPrefix)
	number, hash, _ := strings.Cut(rest, ":")
	if !prefixed || len(hash) != 2*hashBytes || strings.Trim(hash, "0123456789abcdef") != "" {
		return 0
	}
	version, err := strconv.Atoi(number)
	if err != nil || number[0] < '1' { // A sign or a leading zero.
		return 0
	}
	return version
}

// Identity shows how an alert came by its fingerprint.
type Identity struct {
	Fingerprint Fingerprint
	// Fields holds the fields that apply to the alert, in order, empty ones included.
	Fields []Value
	// Hashed is the string that the fingerprint is the hash of.
	Hashed string
	// Missing names the first required field that has no value. If there is
	// one, all labels but the severity were hashed instead of the fields.
	Missing string
}

// Value is what one field came to for an alert.
type Value struct {
	Name  string
	Value string
}
