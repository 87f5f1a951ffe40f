package replay

import (
	"slices"
	"time"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/internal/core/incident"
)

// pageLog has when each audience was woken, and for how long it had a page open
// that named each rule. A nil one keeps nothing.
type pageLog struct {
	// wakes has, for each page that went out, those that it stood for.
	wakes   [][]lanePage
	byRule  map[toldOf][]*openPage // in the order in which they were sent
	current map[fingerprint.Fingerprint][]*openPage
}

type toldOf struct {
	audience audience
	rule     string
}

type openPage struct {
	*pendingPage
	closedAt time.Time // zero while it is open
}

func newPageLog() *pageLog {
	return &pageLog{byRule: map[toldOf][]*openPage{}, current: map[fingerprint.Fingerprint][]*openPage{}}
}

// wake notes one page that went out, which named all of these.
func (l *pageLog) wake(pages []lanePage) {
	if l == nil || len(pages) == 0 {
		return
	}
	l.wakes = append(l.wakes, pages)
	for _, p := range pages {
		l.open(p)
	}
}

// open notes that a page which names the rules of p is open, from now until p's lane closes.
func (l *pageLog) open(p lanePage) {
	if l == nil {
		return
	}
	page := &openPage{pendingPage: p.pendingPage}
	if open, known := l.current[p.lane.fingerprint]; known || !p.Folded {
		l.current[p.lane.fingerprint] = append(open, page)
	} else {
		page.closedAt = p.At // it closed while its storm gathered
	}
	for _, f := range p.about {
		f.pages = append(f.pages, p.pendingPage)
		key := toldOf{p.audience, hygiene.RuleOf(f.labels)}
		if pages := l.byRule[key]; len(pages) == 0 || pages[len(pages)-1] != page {
			l.byRule[key] = append(pages, page)
		}
	}
}

// followLanes closes the pages whose lanes have closed. An incident is in current while it has an open lane.
func (l *pageLog) followLanes(at time.Time, inc *incident.Incident) {
	if l == nil {
		return
	}
	l.current[inc.Fingerprint] = slices.DeleteFunc(l.current[inc.Fingerprint], func(p *openPage) bool {
		if lane := inc.Lane(p.Destination); lane == nil || !lane.Open() {
			p.closedAt = at
		}
		return !p.closedAt.IsZero()
	})
	if !slices.ContainsFunc(inc.Lanes, (*incident.Lane).Open) {
		delete(l.current, inc.Fingerprint)
	}
}

// firstNaming returns the first page that told an audience of an alert's rule, at the
// severity of theirs or above. That is one which was open at the time of theirs, or was
// sent while the alert fired, or is about the alert itself. It is nil if there is none.
// Calls must come in the order of theirs.At.
func (l *pageLog) firstNaming(theirs *pendingPage, f *firing) *pendingPage {
	key := toldOf{theirs.audience, hygiene.RuleOf(f.labels)}
	l.byRule[key] = dropClosed(l.byRule[key], theirs.At)
	for _, p := range l.byRule[key] {
		if p.At.After(theirs.At) && f.holders == 0 && p.At.After(f.heardUntil) {
			break
		}
		if p.Severity >= theirs.Severity {
			return p.pendingPage
		}
	}
	for _, p := range f.pages {
		if p.audience == theirs.audience && !p.At.Before(theirs.At) {
			return p
		}
	}
	return nil
}

// dropClosed removes the pages that had closed before a time. It looks only at those sent by then.
func dropClosed(pages []*openPage, at time.Time) []*openPage {
	sent, _ := slices.BinarySearchFunc(pages, at, func(p *openPage, at time.Time) int { return p.At.Compare(at) })
	open := slices.DeleteFunc(pages[:sent], func(p *openPage) bool { return !p.closedAt.IsZero() && p.closedAt.Before(at) })
	copy(pages[sent-len(open):], open)
	return pages[sent-len(open):]
}
