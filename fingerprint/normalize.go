package fingerprint

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/prometheus/common/model"
	"golang.org/x/text/unicode/norm"
)

// Normalizer makes spellings of one thing equal. The zero value changes nothing.
type Normalizer string

const (
	// Lowercase ignores letter case.
	Lowercase Normalizer = "lowercase"
	// Signature ignores case, spacing and what varies between occurrences of
	// one error: URLs, UUIDs and numbers.
	Signature Normalizer = "signature"
	// Concept ignores case, spacing and punctuation, in any script.
	Concept Normalizer = "concept"
)

// variableParts is in order: a URL may hold a UUID, and both hold digits.
var variableParts = []struct {
	pattern     *regexp.Regexp
	placeholder string
}{
	{regexp.MustCompile(`[a-z][a-z0-9+]*://[^ ]+`), "<url>"},
	{regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`), "<uuid>"},
	// The look at what precedes it keeps 1920x1080 from reading as hex.
	{regexp.MustCompile(`(^|[^0-9])0x[0-9a-f]+`), "${1}<hex>"},
	{regexp.MustCompile(`\p{Nd}+`), "#"},
}

func (n Normalizer) apply(text string) string {
	switch n {
	case Lowercase:
		return strings.ToLower(text)
	case Signature:
		return signature(text)
	case Concept:
		return concept(text)
	default:
		return text
	}
}

func signature(text string) string {
	text = collapseSpace(strings.ToLower(text))
	for _, part := range variableParts {
		text = part.pattern.ReplaceAllString(text, part.placeholder)
	}
	return text
}

// concept keeps symbols, which tell C++ from C, and marks, which are the vowels
// of many scripts.
func concept(text string) string {
	return collapseSpace(strings.Map(func(r rune) rune {
		if unicode.IsPunct(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(text)))
}

func collapseSpace(text string) string { return strings.Join(strings.Fields(text), " ") }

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
