package fingerprint

import (
	"regexp"
	"strings"
	"unicode"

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
