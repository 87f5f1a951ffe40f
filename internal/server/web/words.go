package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// words is the plain search of the q parameter, in lower case.
type words []string

func parseWords(query url.Values) words { return strings.Fields(strings.ToLower(query.Get("q"))) }

// missingFrom returns the words that are part of no value in the sets.
func (w words) missingFrom(sets ...model.LabelSet) words {
	missing := slices.Clone(w)
	for _, set := range sets {
		for _, value := range set {
			if len(missing) == 0 {
				return nil
			}
			text := strings.ToLower(string(value))
			missing = slices.DeleteFunc(missing, func(word string) bool { return strings.Contains(text, word) })
		}
	}
	return missing
}

func (w words) allIn(sets ...model.LabelSet) bool { return len(w.missingFrom(sets...)) == 0 }
