package pagerduty

import (
	"encoding/json"
	"strings"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
)

// detailPrefix starts the names of the templates under details.
const detailPrefix = "details."

// maxResolvedBytes bounds the list of the alerts that have cleared.
const maxResolvedBytes = 16 << 10

// details stays under PagerDuty's 512 KB through the limits of message.Message.
// Its values are text, a count, a set of labels or JSON.
type details map[string]any

// detailsOf has Alertmanager's default details too, which orchestration rules may read, except
// that "firing" is a count. The destination's own replace them all, but only add to a storm's text.
func (s *sender) detailsOf(n notification.Notification, m message.Message) details {
	cleared := notification.Count(n.Alerts[n.CountFiring():])
	if n.StormSize > 0 {
		cleared = message.CountStorm(n).Closed
	}
	d := details{"firing": m.Firing, "num_firing": m.Firing, "num_resolved": cleared, "resolved": resolvedAlerts(n)}
	for name, text := range map[string]string{"text": m.Text, "fingerprint": string(n.Fingerprint)} {
		if text != "" {
			d[name] = text
		}
	}
	for name, set := range map[string]map[string]string{"labels": m.Labels, "annotations": m.Annotations} {
		if len(set) > 0 {
			d[name] = set
		}
	}
	for name, text := range m.Values {
		switch key, isDetail := strings.CutPrefix(name, detailPrefix); {
		case !isDetail:
		case key == "text" && n.StormSize > 0:
			d[key] = m.Text + "\n" + text
		case json.Valid([]byte(text)) && s.Renderer.WritesJSON(name):
			d[key] = json.RawMessage(text)
		default:
			d[key] = text
		}
	}
	if _, replaced := m.Values[detailPrefix+"text"]; replaced && d["history"] == nil && n.History != (notification.History{}) {
		d["history"] = message.History(n.History)
	}
	return d
}

// resolvedAlerts gives those that fit, each as Alertmanager writes it.
func resolvedAlerts(n notification.Notification) []json.RawMessage {
	list, room := []json.RawMessage{}, maxResolvedBytes
	if n.CountFiring() == len(n.Alerts) {
		return list
	}
	for _, alert := range message.AlertmanagerData(n).Alerts.Resolved() {
		encoded, err := json.Marshal(alert)
		if room -= len(encoded); err != nil || room < 0 {
			break
		}
		list = append(list, encoded)
	}
	return list
}
