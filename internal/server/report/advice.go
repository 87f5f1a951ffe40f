package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
)

const (
	maxAdvice = 5
	// minCases keeps one or two short episodes from passing for a habit.
	minCases = 3
	// margin is how much later than usual a resolve may come, and still be within the wait.
	margin = 30 * time.Second
)

// Alertmanager sends a resolve only at its next group_interval, which is 5m by default.
// So these outlast one, two and three of those.
var waits = []time.Duration{6 * time.Minute, 11 * time.Minute, 16 * time.Minute}

// Advice is a wait that would have spared some pagers most of a rule's pages.
type Advice struct {
	Rule       string         `json:"rule"`
	Wait       model.Duration `json:"wait"`
	SavedPages int            `json:"saved_pages"`
	Text       string         `json:"text"`
	// Override is an item for the config's overrides.
	Override string `json:"override"`
}

// rule has an alert's value for each of hygiene.RuleLabels. A fingerprint's field would not do: no matcher sees it.
type rule [len(hygiene.RuleLabels)]model.LabelValue

// ruleOf is zero for an alert that has no rule, or that no wait holds.
func ruleOf(set model.LabelSet) (r rule) {
	if set[model.AlertNameLabel] != notification.HeartbeatMissing {
		for i, label := range hygiene.RuleLabels {
			r[i] = set[label]
		}
	}
	return r
}

// written returns the rule's name, and its matchers as items of a YAML list.
func (r rule) written() (name, matchers string) {
	var values, items []string
	for i, value := range slices.Backward(r[:]) {
		if value != "" {
			matcher := labels.Matcher{Type: labels.MatchEqual, Name: string(hygiene.RuleLabels[i]), Value: string(value)}
			values, items = append(values, matcher.Value), append(items, yamlText(matcher.String()))
		}
	}
	return strings.Join(values, "/"), strings.Join(items, ", ")
}

type ruleAt struct {
	rule
	pager string
}

// habit is the episodes of one rule that paged one pager. It has those that the query's
// filter leaves out too, since an override would delay them as well.
type habit struct {
	episodes            int
	cleared             []selfCleared
	selected, unwatched bool
}

type selfCleared struct {
	after time.Duration
	pages int
}

// noteHabits takes an episode that paged its destination with some index, for some alerts.
func noteHabits(habits map[ruleAt]*habit, e *incident.Episode, destination int, alerts []identity, unwatched bool) {
	d, selected := &e.Destinations[destination], map[rule]bool{}
	for _, id := range alerts {
		selected[id.rule] = selected[id.rule] || id.selected
	}
	pages := 0
	for _, c := range e.Counts {
		if c.Kind == incident.Page && c.Destination == destination {
			pages++
		}
	}
	for r := range selected {
		h := entry(habits, ruleAt{r, d.Name})
		h.episodes, h.selected, h.unwatched = h.episodes+1, h.selected || selected[r], h.unwatched || unwatched
		// With two rules, the other would have paged in any case.
		if clearedByItself(e) && d.Acknowledged.IsZero() && len(selected) == 1 {
			after := cmp.Or(d.Cleared, e.Cleared).Sub(cmp.Or(d.Since, e.Began))
			h.cleared = append(h.cleared, selfCleared{after, max(pages, 1)}) // its page may be in another row
		}
	}
}

// within sums up the episodes that a wait would have outlasted.
func (h *habit) within(wait time.Duration) (cases, pages int, longest time.Duration) {
	for _, e := range h.cleared {
		if e.after+margin <= wait {
			cases, pages, longest = cases+1, pages+e.pages, max(longest, e.after)
		}
	}
	return cases, pages, longest
}

// wait is the shortest that outlasts half of the episodes, and nine tenths of what the longest would. It may be zero.
func (h *habit) wait() time.Duration {
	most, _, _ := h.within(waits[len(waits)-1])
	for _, wait := range waits {
		if cases, _, _ := h.within(wait); cases >= minCases && 2*cases >= h.episodes && 10*cases >= 9*most {
			return wait
		}
	}
	return 0
}

// remedy is one line of overrides, but for its pagers.
type remedy struct {
	rule
	wait time.Duration
}

func (r remedy) advice(at map[string]*habit) Advice {
	var all habit
	var pagers []string
	for _, name := range slices.Sorted(maps.Keys(at)) {
		h := at[name]
		all.episodes, all.cleared, all.unwatched = all.episodes+h.episodes, append(all.cleared, h.cleared...), all.unwatched || h.unwatched
		pagers = append(pagers, yamlText(name))
	}
	cases, pages, longest := all.within(r.wait)
	within, wait := "a minute", model.Duration(r.wait)
	if longest > time.Minute {
		within = fmt.Sprintf("%d minutes", (longest+time.Minute-1)/time.Minute)
	}
	text := fmt.Sprintf("cleared by itself within %s %d times of %d: a `wait` of %s would have saved %d pages", within, cases, all.episodes, wait, pages)
	if rest := all.episodes - cases; rest > 0 {
		text += fmt.Sprintf(", and delayed the other %d by up to %s", rest, wait)
	}
	if all.unwatched {
		text += ". Someone may have answered them in PagerDuty"
	}
	name, matchers := r.written()
	return Advice{
		Rule: name, Wait: wait, SavedPages: pages, Text: text,
		Override: fmt.Sprintf("- {matchers: [%s], at: [%s], wait: %s}", matchers, strings.Join(pagers, ", "), wait),
	}
}

// yamlText quotes text so that it stays on one line, and a terminal obeys none of it.
func yamlText(text string) string {
	if Printable(text) != text {
		return strconv.Quote(text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func advise(habits map[ruleAt]*habit) []Advice {
	remedies := map[remedy]map[string]*habit{}
	for at, h := range habits {
		if r := (remedy{at.rule, h.wait()}); h.selected && r.wait > 0 && r.rule != (rule{}) {
			if remedies[r] == nil {
				remedies[r] = map[string]*habit{}
			}
			remedies[r][at.pager] = h
		}
	}
	all := []Advice{}
	for r, at := range remedies {
		all = append(all, r.advice(at))
	}
	slices.SortFunc(all, func(a, b Advice) int { return cmp.Or(b.SavedPages-a.SavedPages, cmp.Compare(a.Override, b.Override)) })
	return all[:min(len(all), maxAdvice)]
}
