package fake

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// RoutingKey is a well-formed routing key. The fake takes any such key as a service of its own.
const RoutingKey = "R0UTINGKEY0123456789abcdefABCDEF"

const maxTriggersPerIncident = 100

var wellFormedRoutingKey = regexp.MustCompile(`^[0-9A-Za-z]{32}$`)

// Event is an Events API v2 request, or one of v1 in that shape.
type Event struct {
	RoutingKey string  `json:"routing_key"`
	Action     string  `json:"event_action"`
	DedupKey   string  `json:"dedup_key"`
	Payload    Payload `json:"payload"`
	Links      []Link  `json:"links"`
}

// Payload describes a trigger.
type Payload struct {
	Summary   string         `json:"summary"`
	Source    string         `json:"source"`
	Severity  string         `json:"severity"`
	Timestamp time.Time      `json:"timestamp"`
	Details   map[string]any `json:"custom_details"`
}

// Link is a link on a trigger.
type Link struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

// AlertKey names an alert: a resolve through another routing key does not reach it.
type AlertKey struct{ RoutingKey, DedupKey string }

// Incident is an open incident.
type Incident struct {
	Title    string // the first trigger's summary: later ones do not change it
	Severity string // the worst so far
	Triggers int
}

// PagerDutyState is what the fake has accepted.
type PagerDutyState struct {
	Events  []Event
	Open    map[AlertKey]Incident
	Created []string // the dedup key of each incident created, which is a page
}

func (s PagerDutyState) clone() PagerDutyState {
	return PagerDutyState{Events: slices.Clone(s.Events), Open: maps.Clone(s.Open), Created: slices.Clone(s.Created)}
}

// Actions gives each event as its trigger's severity, which v1 lacks, or else its action.
func (s PagerDutyState) Actions() []string {
	actions := make([]string, len(s.Events))
	for i, e := range s.Events {
		actions[i] = e.Action
		if e.Action == "trigger" && e.Payload.Severity != "" {
			actions[i] = e.Payload.Severity
		}
	}
	return actions
}

func (s PagerDutyState) String() string {
	latest := s.Actions()[max(len(s.Events)-20, 0):]
	return fmt.Sprintf("%d events ending in %v, %d incidents created, %d open", len(s.Events), latest, len(s.Created), len(s.Open))
}

// PagerDuty is the Events API, v1 on PathV1 and v2 on any other path of its URL, and the REST API.
type PagerDuty struct {
	Server[PagerDutyState]
	// APIURL is that of the REST API.
	APIURL string
	// Now may be replaced before the first request.
	Now func() time.Time

	rest                  restAccount
	maintenance, delaying bool
	delayed               []Event
}

// NewPagerDuty starts a fake that stops with the test.
func NewPagerDuty(t testing.TB) *PagerDuty {
	p := &PagerDuty{}
	p.state.Open = map[AlertKey]Incident{}
	p.start(t, p.enqueue)
	p.startREST(t)
	return p
}

// ResolveByHand closes an incident as a person would.
func (p *PagerDuty) ResolveByHand(key AlertKey) { p.Change(key, "resolved", "Test User") }

// SetMaintenance has events accepted and dropped, or ends that.
func (p *PagerDuty) SetMaintenance(on bool) { p.update(func() { p.maintenance = on }) }

// Delay has events accepted from now on, but take effect only through CatchUp. That also stands for auto-pause.
func (p *PagerDuty) Delay() { p.update(func() { p.delaying = true }) }

// CatchUp lets the oldest n delayed events take effect.
func (p *PagerDuty) CatchUp(n int) {
	p.update(func() {
		for ; n > 0 && len(p.delayed) > 0; n-- {
			p.process(p.delayed[0])
			p.delayed = p.delayed[1:]
		}
	})
}

func (p *PagerDuty) process(e Event) {
	if key := (AlertKey{e.RoutingKey, e.DedupKey}); e.Action == "trigger" {
		p.trigger(key, e.Payload)
	} else {
		p.change(key, e.Action+"d", "")
	}
}

var severities = []string{"info", "warning", "error", "critical"}

func (p *PagerDuty) enqueue(r Request) reply {
	var e Event
	problem := "JSON parse error"
	if r.Path == PathV1 {
		e, problem = readV1(r.Body)
	} else if json.Unmarshal(r.Body, &e) == nil {
		problem = e.problem(len(r.Body))
	}
	if problem != "" {
		p.broken = append(p.broken, problem)
		return jsonReply(http.StatusBadRequest, map[string]any{"status": "invalid event", "message": "Event object is invalid", "errors": []string{problem}})
	}

	p.state.Events = append(p.state.Events, e)
	switch {
	case p.maintenance:
	case p.delaying:
		p.delayed = append(p.delayed, e)
	default:
		p.process(e)
	}
	if r.Path == PathV1 {
		return jsonReply(http.StatusOK, map[string]any{"status": "success", "message": "Event processed", "incident_key": e.DedupKey})
	}
	return jsonReply(http.StatusAccepted, map[string]any{"status": "success", "message": "Event processed", "dedup_key": e.DedupKey})
}

func (p *PagerDuty) trigger(key AlertKey, payload Payload) {
	incident, open := p.state.Open[key]
	if !open {
		incident.Title = payload.Summary
		if p.create(key) {
			p.state.Created = append(p.state.Created, key.DedupKey)
		}
	}
	if incident.Triggers == maxTriggersPerIncident {
		p.broken = append(p.broken, "more than 100 triggers for "+key.DedupKey)
		return
	}
	incident.Triggers++
	if slices.Index(severities, payload.Severity) > slices.Index(severities, incident.Severity) {
		incident.Severity = payload.Severity
	}
	p.state.Open[key] = incident
}

func (e Event) problem(size int) string {
	other := e.Action != "trigger"
	return firstBroken(
		rule{size <= 512_000, "the body is over 512 KB"},
		rule{wellFormedRoutingKey.MatchString(e.RoutingKey), "Length of 'routing_key' is incorrect (should be 32 characters)"},
		rule{!other || e.Action == "resolve" || e.Action == "acknowledge", "'event_action' is missing or blank"},
		rule{e.DedupKey != "" && len(e.DedupKey) <= 255, "'dedup_key' is missing or too long"},
		rule{other || strings.TrimSpace(e.Payload.Summary) != "", "'payload.summary' is missing or blank"},
		rule{len(e.Payload.Summary) <= 1024, "'summary' is too long"},
		rule{other || strings.TrimSpace(e.Payload.Source) != "", "'payload.source' is missing or blank"},
		rule{other || slices.Contains(severities, e.Payload.Severity), "'payload.severity' is invalid"},
		rule{!slices.ContainsFunc(e.Links, func(l Link) bool { return l.Href == "" }), "a link has no 'href'"},
	)
}
