package chaos

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alertgate/alertgate/internal/testing/fake"
)

var providerFaults = []*fake.Fault{
	fake.LoseResponse(),
	{Status: http.StatusServiceUnavailable},
	{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}},
	{}, // the connection is dropped
}

// request is one that a provider accepted.
type request struct {
	at           time.Time
	action       action
	id           string // the dedup key, or the ts of a message
	level        level
	responseLost bool
	connection   *fake.Connection
}

type action string

const (
	// announced is a trigger at PagerDuty, and a post at top level in Slack.
	announced    action = "announced"
	replied      action = "replied"
	acknowledged action = "acknowledged"
	closed       action = "closed"
	// withdrawn closes a Slack message whose problem goes on in another.
	withdrawn action = "withdrawn"
	edited    action = "edited"
)

// provider has a fake fail in one way at a time, and notes what it accepts.
type provider struct {
	read                   func(raw fake.Request, answer string) (subject string, r request)
	fault                  atomic.Pointer[fake.Fault]
	refused, lostResponses atomic.Int64

	mu       sync.Mutex
	accepted map[string][]request
	// subjectOf has the subject that each id was last sent with.
	subjectOf map[string]string
}

func newProvider(read func(fake.Request, string) (string, request)) *provider {
	return &provider{read: read, accepted: map[string][]request{}, subjectOf: map[string]string{}}
}

func (p *provider) hook(fake.Request) *fake.Fault {
	f := p.fault.Load()
	if f != nil && !f.Accept {
		p.refused.Add(1)
	} else if f != nil {
		p.lostResponses.Add(1)
	}
	return f
}

func (p *provider) accept(raw fake.Request, answer string, answerLost bool) {
	subject, r := p.read(raw, answer)
	p.mu.Lock()
	defer p.mu.Unlock()
	r.at, r.responseLost, r.connection = time.Now(), answerLost, raw.Connection
	// A storm of one has its incident's title, until another joins it.
	if former, known := p.subjectOf[r.id]; known && former != subject && r.action != replied {
		p.accepted[former] = slices.DeleteFunc(p.accepted[former], func(old request) bool {
			if old.id == r.id {
				p.accepted[subject] = append(p.accepted[subject], old)
			}
			return old.id == r.id
		})
	}
	p.subjectOf[r.id], p.accepted[subject] = subject, append(p.accepted[subject], r)
}

// requests returns those about a subject within a span.
func (p *provider) requests(subject string, within span) []request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.accepted[subject]), func(r request) bool { return !within.overlaps(span{r.at, r.at}) })
}

func (p *provider) subjects() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.accepted))
}

var (
	fingerprints = regexp.MustCompile(`^fp\d+:[0-9a-f]+`)
	alertNames   = regexp.MustCompile(`Chaos\d+`)
	stormTitles  = regexp.MustCompile(`Storm of \d+ .*? in zone=(z\d+)`)
)

// readEvent has the fingerprint as its subject.
func readEvent(raw fake.Request, _ string) (string, request) {
	var e fake.Event
	_ = json.Unmarshal(raw.Body, &e) // the fake reports it
	actions := map[string]action{"trigger": announced, "acknowledge": acknowledged, "resolve": closed}
	return fingerprints.FindString(e.DedupKey), request{action: actions[e.Action], id: e.DedupKey, level: levelIn(e.Payload.Severity)}
}

// readMessage has the alert name as its subject, or a storm's zone.
func readMessage(raw fake.Request, answer string) (string, request) {
	var m, answered fake.Message
	_ = json.Unmarshal(raw.Body, &m) // the fake reports it
	_ = json.Unmarshal([]byte(answer), &answered)
	r := request{action: announced, id: answered.TS, level: levelIn(m.Text)}
	switch shown := m.Shown(); {
	case m.ThreadTS != "":
		r.action = replied
	case m.TS == "":
	case strings.Contains(shown, "Resolved:") || strings.Contains(shown, "The storm is over"):
		r.action = closed
	case strings.Contains(shown, "Closed as a duplicate") || strings.Contains(shown, "Closed because it escalated"):
		r.action = withdrawn
	default:
		r.action = edited
	}
	if storm := stormTitles.FindStringSubmatch(m.Text); storm != nil {
		return storm[1], r
	}
	return alertNames.FindString(m.Text), r
}

func levelIn(text string) level {
	if strings.Contains(strings.ToLower(text), critical.String()) {
		return critical
	}
	return warning
}

// page is a PagerDuty incident. Only the trigger that creates it wakes someone.
type page struct {
	level              level
	openedAt, closedAt time.Time
}

func pagesOf(requests []request) (pages []page) {
	open := map[string]int{}
	for _, r := range requests {
		switch i, isOpen := open[r.id]; {
		case r.action == announced && !isOpen:
			open[r.id], pages = len(pages), append(pages, page{level: r.level, openedAt: r.at})
		case r.action == closed && isOpen:
			pages[i].closedAt = r.at
			delete(open, r.id)
		}
	}
	return pages
}

func (p page) open() bool { return p.closedAt.IsZero() }

// covers reports whether whoever the page woke knows of a problem as bad as the alert.
func (p page) covers(s start) bool { return p.level >= s.level && (p.open() || p.closedAt.After(s.at)) }

// message is a post in Slack, and the last thing that was done to it.
type message struct {
	post request
	last action
}

func openMessages(requests []request) (open []message) {
	last := map[string]action{}
	for _, r := range requests {
		last[r.id] = r.action
	}
	for _, r := range requests {
		if r.action == announced && last[r.id] != closed && last[r.id] != withdrawn {
			open = append(open, message{r, last[r.id]})
		}
	}
	return open
}

func count(requests []request, a action) (n int) {
	for _, r := range requests {
		if r.action == a {
			n++
		}
	}
	return n
}
