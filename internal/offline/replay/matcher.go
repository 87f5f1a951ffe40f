package replay

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/when"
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
	// openAt has when it was first heard in an incident that was open to each audience.
	openAt map[audience]time.Time
	// pages are the configuration's about it. Like openAt, they are kept only to judge Alertmanager's.
	pages []*pendingPage
	// heardUntil is the last time at which either side knew it to fire.
	heardUntil time.Time
}

type pendingPage struct {
	Page
	audience   audience
	ofBaseline bool
	firings    int // that still last
	partner    *pendingPage
	fate       fate
}

// fate is what has become of a page.
type fate uint8

const (
	sent      fate = iota // at Page.At, as itself or by a storm page
	gathering             // a storm has it, and has yet to page
	unsent                // its storm never paged
)

// audience is a destination's name if both sides know it. Otherwise it is its
// provider, so that a new name is no difference.
type audience struct{ name, provider string }

func newMatcher() *matcher {
	return &matcher{
		firings: map[model.Fingerprint]*firing{},
		result:  Comparison{Examples: Examples{Gained: []Page{}, Lost: []Page{}, Delayed: []Page{}, Earlier: []Page{}}},
	}
}

func (m *matcher) hold(id model.Fingerprint, labels model.LabelSet) {
	if m.firings[id] == nil {
		m.began++
		m.firings[id] = &firing{labels: labels, order: m.began}
	}
	m.firings[id].holders++
}

func (m *matcher) release(id model.Fingerprint, at time.Time) {
	f := m.firings[id]
	f.heardUntil = when.Latest(f.heardUntil, at)
	if f.holders--; f.holders == 0 {
		m.end(id)
	}
}

func (m *matcher) end(id model.Fingerprint) {
	for _, p := range m.firings[id].waiting {
		if p.firings--; p.firings == 0 && p.partner == nil {
			m.count(p)
		}
	}
	m.firings[id].waiting = nil
	delete(m.firings, id)
}

// offer pairs a page with the oldest that fits, which never understates a delay.
func (m *matcher) offer(p *pendingPage, about []*firing) {
	var partner *pendingPage
	for _, f := range about {
		if openAt, open := f.openAt[p.audience]; open && !p.ofBaseline && openAt.Before(p.At) {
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
		m.count(p)
	case len(about) == 0:
		m.count(p)
	default:
		p.firings = len(about)
		for _, f := range about {
			f.waiting = append(f.waiting, p)
		}
	}
}

// count counts a page once its fate is known, and its partner's or that it will have none.
func (m *matcher) count(p *pendingPage) {
	switch other := p.partner; {
	case p.fate == gathering, other == nil && p.firings > 0, other != nil && other.fate == gathering:
	case other == nil || other.fate == unsent:
		if p.fate == sent {
			m.result.countSingle(p.Page, p.ofBaseline)
		}
	case p.fate == unsent:
		m.result.countSingle(other.Page, other.ofBaseline)
	case p.ofBaseline:
		m.result.countPair(other.Page, p.Page)
	default:
		m.result.countPair(p.Page, other.Page)
	}
}

func (m *matcher) finish() *Comparison {
	for id := range m.firings {
		m.end(id)
	}
	return &m.result
}
