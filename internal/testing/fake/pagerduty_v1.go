package fake

import (
	"bytes"
	"encoding/json"
	"strings"
)

// PathV1 is where PagerDuty takes Events API v1.
const PathV1 = "/generic/2010-04-15/create_event.json"

// readV1 gives an event with no severity and no source, and the first rule that it breaks.
func readV1(body []byte) (_ Event, problem string) {
	var old struct {
		ServiceKey  string         `json:"service_key"`
		Type        string         `json:"event_type"`
		IncidentKey string         `json:"incident_key"`
		Description string         `json:"description"`
		Details     map[string]any `json:"details"`
		Client      string         `json:"client"`
		ClientURL   string         `json:"client_url"`
		Contexts    []struct {
			Type string `json:"type"`
			Link
		} `json:"contexts"`
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&old); err != nil {
		return Event{}, "JSON parse error: " + err.Error()
	}
	e := Event{RoutingKey: old.ServiceKey, Action: old.Type, DedupKey: old.IncidentKey, Payload: Payload{Summary: old.Description, Details: old.Details}}
	onlyLinks := true
	for _, c := range old.Contexts {
		e.Links, onlyLinks = append(e.Links, c.Link), onlyLinks && c.Type == "link" && c.Href != ""
	}
	other := old.Type != "trigger"
	return e, firstBroken(
		rule{len(body) <= 512_000, "the body is over 512 KB"},
		rule{wellFormedRoutingKey.MatchString(old.ServiceKey), "Service key is the wrong length (should be 32 characters)"},
		rule{!other || old.Type == "resolve" || old.Type == "acknowledge", "'event_type' is invalid"},
		rule{old.IncidentKey != "" && len(old.IncidentKey) <= 255, "'incident_key' is missing or too long"},
		rule{other || strings.TrimSpace(old.Description) != "", "'description' is missing or blank"},
		rule{len(old.Description) <= 1024, "'description' is too long"},
		rule{onlyLinks, "a context is not a link with an 'href'"},
	)
}
