package web

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/labeltext"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

// criteria is what the parameters q, filter and search ask for together: any one of its readings.
type criteria struct {
	readings []reading
	// unread is why a search was taken as words alone.
	unread error
}

// reading is one way to understand a search. "user_id=42 failed" may be a matcher and a word, or a sentence.
type reading struct {
	words  words
	filter routing.Matchers
	typed  labels.Matchers // those in search, which also see traits
}

// traits are what alertgate knows of a thing besides its labels, such as its level.
type traits map[string][]string

func parseCriteria(query url.Values) (c criteria, err error) {
	filters := slices.DeleteFunc(slices.Clone(query["filter"]), func(text string) bool { return text == "" })
	filter, err := routing.ParseMatchers(filters...)
	if err != nil {
		return c, fmt.Errorf("filter: %w", err)
	}
	text := strings.Join(query["search"], "\n")
	search, err := labeltext.ReadSearch(text)
	if err == nil {
		typed := reading{parseWords(query), filter, search.Matchers}
		for _, word := range search.Words {
			typed.words = append(typed.words, strings.ToLower(word))
		}
		c.readings = append(c.readings, typed)
	}
	if !labeltext.IsProse(text) {
		if err != nil {
			return c, fmt.Errorf("search: %w", err)
		}
		return c, nil
	}
	subject, isTitle := message.TitleSubject(text)
	if !isTitle {
		c.unread = err
	}
	// Words alone are read again only as a title, or a quoted phrase would match in any order.
	if prose := withoutPunctuation(strings.Fields(strings.ToLower(subject))); err != nil || len(prose) > 0 && (isTitle || len(search.Matchers) > 0) {
		c.readings = append(c.readings, reading{words: append(parseWords(query), prose...), filter: filter})
	}
	return c, nil
}

func (c criteria) any(holds func(reading) bool) bool { return slices.ContainsFunc(c.readings, holds) }

func (c criteria) searches() bool {
	return c.any(func(r reading) bool { return r.hasMatchers() || len(r.words) > 0 })
}

// warn adds why a search was not read as matchers.
func (c criteria) warn(w warned) warned {
	if c.unread != nil {
		w.Warnings = append(w.Warnings, "the search was taken as plain words, because "+c.unread.Error())
	}
	return w
}

func (c reading) hasMatchers() bool { return len(c.typed) > 0 || len(c.filter.Names()) > 0 }

// matches lets a label or a trait of the same name satisfy = and =~, and holds both to != and !~.
func (c reading) matches(set model.LabelSet, known traits) bool {
	for _, m := range c.typed {
		values := slices.Clip(known[m.Name])
		if label := set[model.LabelName(m.Name)]; label != "" || len(values) == 0 {
			values = append(values, string(label))
		}
		if m.Type == labels.MatchEqual || m.Type == labels.MatchRegexp {
			if !slices.ContainsFunc(values, m.Matches) {
				return false
			}
		} else if slices.ContainsFunc(values, func(value string) bool { return !m.Matches(value) }) {
			return false
		}
	}
	return c.filter.Matches(set)
}

var (
	searchParameters = []string{"q", "filter", "search"}
	listParameters   = slices.Concat(searchParameters, []string{"limit", "cursor", "count"})
)

// warned is the part of a reply that tells what of the request was ignored.
type warned struct {
	Warnings []string `json:"warnings,omitempty"`
}

func warnOfUnknown(query url.Values, common []string, own ...string) (w warned) {
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(common, name) && !slices.Contains(own, name) {
			w.Warnings = append(w.Warnings, fmt.Sprintf("the parameter %.80q is not known, and was ignored", name))
		}
	}
	return w
}
