package routing

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/matcher/compat"
	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"
)

// Matchers is a list of conditions on labels, all of which must hold. The zero
// value matches everything.
type Matchers struct {
	list labels.Matchers
}

// ParseMatchers reads matchers as Alertmanager does by default: UTF-8 syntax,
// falling back to the classic one. A line may hold several, separated by commas.
func ParseMatchers(lines ...string) (Matchers, error) {
	parse := compat.FallbackMatchersParser(slog.New(slog.DiscardHandler))
	var m Matchers
	for _, line := range lines {
		parsed, err := parse(line, "alertgate")
		if err != nil {
			return Matchers{}, fmt.Errorf(`invalid matcher %q: %w; write it as name="value", with =, !=, =~ or !~`, line, err)
		}
		m.list = append(m.list, parsed...)
	}
	return m, nil
}

// Matches reports whether every matcher holds. An absent label counts as empty.
func (m Matchers) Matches(set model.LabelSet) bool { return m.list.Matches(set) }

// Names returns the labels that the matchers look at.
func (m Matchers) Names() []model.LabelName {
	names := make([]model.LabelName, len(m.list))
	for i, matcher := range m.list {
		names[i] = model.LabelName(matcher.Name)
	}
	return names
}

// String returns the matchers separated by commas, or "" if there are none.
func (m Matchers) String() string {
	texts := make([]string, len(m.list))
	for i, matcher := range m.list {
		texts[i] = matcher.String()
	}
	return strings.Join(texts, ", ")
}

// subsetOf reports whether other repeats each of m's matchers.
func (m Matchers) subsetOf(other Matchers) bool {
	for _, mine := range m.list {
		repeated := slices.ContainsFunc(other.list, func(theirs *labels.Matcher) bool {
			return mine.Name == theirs.Name && mine.Type == theirs.Type && mine.Value == theirs.Value
		})
		if !repeated {
			return false
		}
	}
	return true
}
