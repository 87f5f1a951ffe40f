package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/incident"
)

const (
	maxAdvice = 5
	// minCases keeps one or two short episodes from passing for a habit.
	minCases = 3
)

// waits are those worth suggesting. A longer one would delay real pages too much.
var waits = []time.Duration{time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute}

// Advice is a wait that would have spared people most of a rule's pages.
type Advice struct {
	Rule       string         `json:"rule"`
	Wait       model.Duration `json:"wait"`
	SavedPages int            `json:"saved_pages"`
	Text       string         `json:"text"`
}

// pagedEpisodes are those of one rule that paged.
type pagedEpisodes struct {
	count   int
	cleared []selfCleared
}

type selfCleared struct {
	after time.Duration
	pages int
}

func (p *pagedEpisodes) add(e *incident.Episode) {
	if p.count++; !clearedUnacknowledged(e) {
		return
	}
	pages := 0
	for _, c := range e.Counts {
		if c.Kind == incident.Page {
			pages++
		}
	}
	p.cleared = append(p.cleared, selfCleared{e.Cleared.Sub(e.Began), max(pages, 1)}) // its page may be in another row
}

// within sums up the episodes that a wait would have outlasted.
func (p *pagedEpisodes) within(wait time.Duration) (cases, pages int, longest time.Duration) {
	for _, e := range p.cleared {
		if e.after < wait {
			cases, pages, longest = cases+1, pages+e.pages, max(longest, e.after)
		}
	}
	return cases, pages, longest
}

// advice picks the shortest wait that outlasts half of the episodes, and nine tenths of what the longest would.
func (p *pagedEpisodes) advice(rule string) (Advice, bool) {
	most, _, _ := p.within(waits[len(waits)-1])
	for _, wait := range waits {
		cases, pages, longest := p.within(wait)
		if cases < minCases || 2*cases < p.count || 10*cases < 9*most {
			continue
		}
		within := "a minute"
		if longest > time.Minute {
			within = fmt.Sprintf("%d minutes", (longest+time.Minute-1)/time.Minute)
		}
		return Advice{Rule: rule, Wait: model.Duration(wait), SavedPages: pages, Text: fmt.Sprintf(
			"cleared by itself within %s %d times of %d: a `wait` of %s would have saved %d pages", within, cases, p.count, model.Duration(wait), pages)}, true
	}
	return Advice{}, false
}

func advise(rules map[string]*pagedEpisodes) []Advice {
	all := []Advice{}
	for rule, episodes := range rules {
		if advice, ok := episodes.advice(rule); ok {
			all = append(all, advice)
		}
	}
	slices.SortFunc(all, func(a, b Advice) int { return cmp.Or(b.SavedPages-a.SavedPages, cmp.Compare(a.Rule, b.Rule)) })
	return all[:min(len(all), maxAdvice)]
}
