package web

import (
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/prometheus/common/model"
)

// words is the plain search of the q parameter, in lower case.
type words []string

func parseWords(query url.Values) words { return strings.Fields(strings.ToLower(query.Get("q"))) }

// missingFrom returns the words that are part of no value in the sets, and are no name=value of theirs.
func (w words) missingFrom(sets ...model.LabelSet) words {
	missing := slices.Clone(w)
	for _, set := range sets {
		for name, value := range set {
			if len(missing) == 0 {
				return nil
			}
			text := strings.ToLower(string(value))
			missing = slices.DeleteFunc(missing, func(word string) bool {
				key, rest, isPair := strings.Cut(word, "=")
				return strings.Contains(text, word) || isPair && rest == text && strings.EqualFold(key, string(name))
			})
		}
	}
	return missing
}

func (w words) allIn(sets ...model.LabelSet) bool { return len(w.missingFrom(sets...)) == 0 }

// withoutPunctuation takes off what a title puts around its words, as in "checkout: (db, eu) time…".
func withoutPunctuation(typed words) (bare words) {
	for _, word := range typed {
		if word = strings.TrimFunc(word, unicode.IsPunct); word != "" {
			bare = append(bare, word)
		}
	}
	return bare
}
