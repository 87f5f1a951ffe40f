package pagerduty

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

const (
	maxSummaryBytes = 1024
	maxSourceBytes  = 255
	clientName      = "alertgate"
)

// event is a request of Events API v2.
type event struct {
	RoutingKey string   `json:"routing_key"`
	Action     string   `json:"event_action"`
	DedupKey   string   `json:"dedup_key"`
	Payload    *payload `json:"payload,omitempty"`
	Client     string   `json:"client,omitempty"`
	Links      []link   `json:"links,omitempty"`
}

type payload struct {
	Summary   string           `json:"summary"`
	Source    string           `json:"source"`
	Severity  routing.Severity `json:"severity"`
	Timestamp time.Time        `json:"timestamp,omitzero"`
	Class     string           `json:"class,omitempty"`
	Component string           `json:"component,omitempty"`
	Group     string           `json:"group,omitempty"`
	Details   details          `json:"custom_details,omitempty"`
}

type link struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

// placeLabels say where a problem is, the most precise first.
var placeLabels = []string{"instance", "pod", "node", "host", "hostname", "service", "app", "job", "namespace", "cluster"}

// source names the affected system. An unfamiliar label keeps its name, without which its value may mean nothing.
func source(shared map[string]string) string {
	for _, name := range placeLabels {
		if place := message.Line(shared[name], maxSourceBytes); place != "" {
			return place
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		if name != "alertname" && name != "severity" && !slices.Contains(placeLabels, name) && shared[name] != "" {
			return message.Line(name+"="+shared[name], maxSourceBytes)
		}
	}
	return clientName
}

func (s *sender) trigger(n notification.Notification) event {
	m := s.Renderer.Render(n)
	p := &payload{Summary: m.Title, Source: clientName, Severity: s.severityOf(n, m)}
	if n.Kind == notification.Notice {
		// A phone shows the summary only, and a notice is all in its note.
		p.Summary += " " + n.Note
	}
	p.Summary = message.Line(p.Summary, maxSummaryBytes)
	e := event{Action: "trigger", Payload: p}
	if n.Plain {
		return e
	}

	value := func(name string) string { return message.Line(m.Values[name], maxSourceBytes) }
	p.Source = cmp.Or(value("source"), source(m.Labels))
	p.Timestamp = n.Since.UTC()
	p.Class = cmp.Or(value("class"), message.Line(m.Labels["alertname"], maxSourceBytes))
	p.Component, p.Group = value("component"), value("group")
	p.Details = s.detailsOf(n, m)
	e.Client = clientName
	for _, l := range m.Links {
		e.Links = append(e.Links, link{Href: l.URL, Text: l.Label})
	}
	return e
}
