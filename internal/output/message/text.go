package message

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/clip"
)

const (
	maxPairs      = 50
	maxNameBytes  = 200
	maxValueBytes = 1000
)

// Line makes untrusted text one clean line of at most limit bytes.
func Line(s string, limit int) string { return clip.Text(oneLine(Clean(s)), limit) }

// Pairs returns a clean copy of set, with a bounded number of bounded entries.
func Pairs(set model.LabelSet) map[string]string {
	names := slices.Sorted(maps.Keys(set))
	pairs := map[string]string{}
	for _, name := range names[:min(len(names), maxPairs)] {
		pairs[Line(string(name), maxNameBytes)] = clip.Text(Clean(string(set[name])), maxValueBytes)
	}
	return pairs
}

// Clean leaves valid UTF-8 with nothing that moves a cursor or reorders text.
func Clean(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n':
			return r
		case unicode.IsControl(r):
			return ' '
		case r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

// listWithin joins the first name and as many others as fit in limit bytes, and counts the rest.
func listWithin(names []string, separator string, limit int) string {
	size := -len(separator)
	for i, name := range names {
		if size += len(separator) + len(name); size > limit && i > 0 {
			return andMore(strings.Join(names[:i], separator), len(names)-i)
		}
	}
	return strings.Join(names, separator)
}

func mapped[T any](items []T, word func(T) string) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return words
}

// Plural reads "1 page" or "2 pages".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
