package replay

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

// matcher pairs the pages of two configurations. Their fingerprints need not
// agree, so it goes by the alerts: two pages are a pair if they go to the same
// audience about the same firing. A page waits for its partner only while one
// of its firings lasts, so memory follows what fires.
type matcher struct {
	firings map[model.Fingerprint]*firing
	began   int
	result  Comparison
}

// firing is one label set, severity included, from its start to its end.
type firing struct {
	labels  model.LabelSet
	order   int
	holders int // the incidents, of either side, that it fires in
	waiting []*pendingPage
	// openAt, unless zero, is when it was first heard in an incident that was open at a pager.
	openAt time.Time
}

type pendingPage struct {
	Page
	audience   audience
	ofBaseline bool
	firings    int // that still last
	partner    *pendingPage
	// awaitsStorm says that it is folded, and its time is not known yet.
	awaitsStorm bool
}

// audience is a destination's name if both sides know it. Otherwise it is its
// provider, so that a new name is no difference.
type audience struct{ name, provider string }

// anyPager stands for all of PagerDuty, since Alertmanager's integrations have no names.
var anyPager = audience{provider: "pagerduty"}

func newMatcher(examples int) *matcher {
	return &matcher{
		firings: map[model.Fingerprint]*firing{},
		result:  Comparison{limit: examples, Examples: Examples{Gained: []Page{}, Lost: []Page{}, Delayed: []Page{}, Earlier: []Page{}}},
	}
}

func (m *matcher) hold(id model.Fingerprint, labels model.LabelSet) {
	if m.firings[id] == nil {
		m.began++
		m.firings[id] = &firing{labels: labels, order: m.began}
	}
	m.firings[id].holders++
}

func (m *matcher) release(id model.Fingerprint) {
	if f := m.firings[id]; f.holders > 1 {
		f.holders--
	} else {
		m.end(id)
	}
}

func (m *matcher) end(id model.Fingerprint) {
	for _, p := range m.firings[id].waiting {
		p.JoinedOpen = p.JoinedOpen || p.ofBaseline && p.partner == nil && !m.firings[id].openAt.IsZero()
		if p.firings--; p.firings == 0 && p.partner == nil {
			m.result.countSingle(p.Page, p.ofBaseline)
		}
	}
	delete(m.firings, id)
}

// offer pairs a page with the oldest that fits, which never understates a delay.
func (m *matcher) offer(p *pendingPage, about []*firing) {
	var partner *pendingPage
	for _, f := range about {
		if !p.ofBaseline && !f.openAt.IsZero() && f.openAt.Before(p.At) {
			continue // people knew of it already, so this page is not its own come late
		}
		f.waiting = slices.DeleteFunc(f.waiting, func(other *pendingPage) bool { return other.partner != nil })
		for _, other := range f.waiting {
			if other.ofBaseline != p.ofBaseline && other.audience == p.audience && (partner == nil || other.At.Before(partner.At)) {
				partner = other
			}
		}
	}
	switch {
	case partner != nil:
		p.partner, partner.partner = partner, p
		m.countIfTimed(p)
	case len(about) == 0:
		m.result.countSingle(p.Page, p.ofBaseline)
	default:
		p.firings = len(about)
		for _, f := range about {
			f.waiting = append(f.waiting, p)
		}
	}
}

// countIfTimed counts a pair once the times of both pages are known.
func (m *matcher) countIfTimed(p *pendingPage) {
	switch {
	case p.partner == nil || p.awaitsStorm || p.partner.awaitsStorm:
	case p.ofBaseline:
		m.result.countPair(p.partner.Page, p.Page)
	default:
		m.result.countPair(p.Page, p.partner.Page)
	}
}

func (m *matcher) finish() *Comparison {
	for id := range m.firings {
		m.end(id)
	}
	e := &m.result.Examples
	for _, pages := range [][]Page{e.Gained, e.Lost, e.Delayed, e.Earlier} {
		slices.SortFunc(pages, compareExamples)
	}
	return &m.result
}
