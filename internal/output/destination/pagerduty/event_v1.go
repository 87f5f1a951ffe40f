package pagerduty

import (
	"maps"
)

// eventV1 is a request of Events API v1.
type eventV1 struct {
	ServiceKey  string      `json:"service_key"`
	Type        string      `json:"event_type"`
	IncidentKey string      `json:"incident_key"`
	Description string      `json:"description,omitempty"`
	Details     details     `json:"details,omitempty"`
	Client      string      `json:"client,omitempty"`
	Contexts    []contextV1 `json:"contexts,omitempty"`
}

type contextV1 struct {
	Type string `json:"type"`
	link
}

// v1 puts the fields that version 1 lacks among the details, unless one has that name.
func (e event) v1() eventV1 {
	old := eventV1{ServiceKey: e.RoutingKey, Type: e.Action, IncidentKey: e.DedupKey, Client: e.Client}
	for _, l := range e.Links {
		old.Contexts = append(old.Contexts, contextV1{"link", l})
	}
	if p := e.Payload; p != nil {
		old.Description, old.Details = p.Summary, details{}
		for name, text := range map[string]string{
			severityKey: p.Severity.String(), "source": p.Source, "class": p.Class, "component": p.Component, "group": p.Group,
		} {
			if text != "" {
				old.Details[name] = text
			}
		}
		maps.Copy(old.Details, p.Details)
	}
	return old
}
