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
	"github.com/alertgate/alertgate/routing"
)

// criteria is what the parameters q, filter and search ask for together.
type criteria struct {
	words  words
	filter routing.Matchers
	typed  labels.Matchers // those in search, which also see traits
}

// traits are what alertgate knows of a thing besides its labels, such as its level.
type traits map[string][]string

func parseCriteria(query url.Values) (c criteria, err error) {
	filters := slices.DeleteFunc(slices.Clone(query["filter"]), func(text string) bool { return text == "" })
	if c.filter, err = routing.ParseMatchers(filters...); err != nil {
		return c, fmt.Errorf("filter: %w", err)
	}
	search, err := labeltext.ReadSearch(strings.Join(query["search"], "\n"))
	if err != nil {
		return c, fmt.Errorf("search: %w", err)
	}
	c.words, c.typed = parseWords(query), search.Matchers
	for _, word := range search.Words {
		c.words = append(c.words, strings.ToLower(word))
	}
	return c, nil
}

func (c criteria) hasMatchers() bool { return len(c.typed) > 0 || len(c.filter.Names()) > 0 }

// matches lets a label or a trait of the same name satisfy = and =~, and holds both to != and !~.
func (c criteria) matches(set model.LabelSet, known traits) bool {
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
	listParameters   = slices.Concat(searchParameters, []string{"limit", "cursor"})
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
