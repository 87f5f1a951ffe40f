package message

import (
	"cmp"
	"slices"
	"strings"
	"time"

	amtemplate "github.com/prometheus/alertmanager/template"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
)

// templateData is what a template sees. Its field names are public interface.
type templateData struct {
	amtemplate.Data
	Incident incidentData
}

type incidentData struct {
	Fingerprint      string
	Fields           amtemplate.KV
	Kind             string
	Severity         string
	PreviousSeverity string
	Ending           string
	Since            time.Time
	Note             string
	URL              string
	SilenceURL       string
	Storm            StormCount
	SpreadFrom       int
	FlapWait         time.Duration
	MissingHeartbeat string
	Acknowledged     Acknowledged
}

func (s summary) templateData(pageURL string, mask func(string) string) *templateData {
	text := func(raw string) string { return mask(Clean(raw)) }
	pairs := func(set model.LabelSet) amtemplate.KV {
		kv := make(amtemplate.KV, len(set))
		for name, value := range set {
			kv[text(string(name))] = text(string(value))
		}
		return kv
	}

	listed := s.Alerts
	if len(listed) == 0 {
		listed = []notification.Alert{s.standIn()}
	}
	// While a heartbeat is missing, alerts only seem to have cleared.
	heldOpen := s.MissingHeartbeat != ""
	alerts := make(amtemplate.Alerts, len(listed))
	for i, a := range listed {
		if heldOpen {
			a.EndsAt = time.Time{}
		}
		alerts[i] = amtemplate.Alert{
			Status:       Status(a.Firing()),
			Labels:       pairs(a.Labels),
			Annotations:  pairs(a.Annotations),
			StartsAt:     a.StartsAt,
			EndsAt:       a.EndsAt,
			GeneratorURL: text(a.GeneratorURL),
			Fingerprint:  a.Labels.Fingerprint().String(),
		}
	}
	annotations := s.lead.Annotations
	if !s.isStorm() {
		annotations = notification.Common(s.members, func(a notification.Alert) model.LabelSet { return a.Annotations })
	}
	acknowledged := AcknowledgedOf(s.Acknowledged)
	acknowledged.By = text(acknowledged.By)
	return &templateData{
		Data: amtemplate.Data{
			Receiver:           text(cmp.Or(s.Via.Receiver, s.Destination)),
			Status:             Status(heldOpen || s.Kind != notification.Close && !Recovering(s.Notification)),
			Alerts:             alerts,
			GroupLabels:        pairs(s.groupLabels()),
			CommonLabels:       pairs(s.shared),
			CommonAnnotations:  pairs(annotations),
			RouteLabels:        pairs(s.Via.RouteLabels.Set()),
			ExternalURL:        text(s.lead.ExternalURL),
			NotificationReason: s.reason(),
		},
		Incident: incidentData{
			Fingerprint:      string(s.Fingerprint),
			Fields:           pairs(Fields(s.Notification)),
			Kind:             s.Kind.String(),
			Severity:         s.Severity.String(),
			PreviousSeverity: s.Previous.String(),
			Ending:           s.Ending.String(),
			Since:            s.Since,
			Note:             text(s.Note),
			URL:              text(pageURL),
			SilenceURL:       text(webURL(s.silenceURL())),
			Storm:            s.storm,
			SpreadFrom:       s.SpreadFrom,
			FlapWait:         s.FlapWait,
			MissingHeartbeat: text(s.MissingHeartbeat),
			Acknowledged:     acknowledged,
		},
	}
}

// reason is the nearest of Alertmanager's reasons for a notification. An edit
// keeps that of the opening which it rewrites, until alerts clear.
func (s summary) reason() string {
	switch {
	case s.Kind == notification.Close, s.Kind == notification.Refresh && Recovering(s.Notification):
		return "all alerts resolved"
	case s.Kind == notification.Refresh && s.CountFiring() < len(s.Alerts):
		return "some alerts resolved"
	case s.Kind == notification.Escalate, len(s.news()) > 0:
		return "new alerts added"
	case s.Kind == notification.Remind:
		return "repeat interval elapsed"
	case s.Kind == notification.Acknowledge:
		return "none"
	}
	return "first notification"
}

// groupLabels are those that Alertmanager grouped the first alert by. Where that is
// not known, they are the shared labels that show in the identity, so that
// templates written for Alertmanager find .GroupLabels.alertname and the like.
func (s summary) groupLabels() model.LabelSet {
	if s.Via.Receiver != "" {
		if s.isStorm() || len(s.Alerts) == 0 {
			return s.Via.GroupBy.Of(s.shared) // no alert speaks for a storm
		}
		return s.Via.GroupBy.Of(s.Alerts[0].Labels)
	}
	group := model.LabelSet{}.Merge(s.countedBy)
	for name, value := range s.shared {
		holdsValue := func(f fingerprint.Value) bool { return strings.Contains("/"+f.Value+"/", "/"+string(value)+"/") }
		if name == model.AlertNameLabel || slices.ContainsFunc(s.Fields, holdsValue) {
			group[name] = value
		}
	}
	return group
}

// Status is Alertmanager's word for whether something fires.
func Status(firing bool) string {
	if firing {
		return string(model.AlertFiring)
	}
	return string(model.AlertResolved)
}

// Fields returns the identity's fields by name.
func Fields(n notification.Notification) model.LabelSet {
	fields := make(model.LabelSet, len(n.Fields))
	for _, f := range n.Fields {
		fields[model.LabelName(f.Name)] = model.LabelValue(f.Value)
	}
	return fields
}

// standIn is listed when no alert is known, since templates count on (index .Alerts 0).
func (s summary) standIn() notification.Alert {
	a := notification.Alert{Labels: model.LabelSet{model.AlertNameLabel: "Alert"}, StartsAt: s.Since}
	if len(s.Fields) > 0 && s.Fields[0].Value != "" {
		a.Labels[model.AlertNameLabel] = model.LabelValue(s.Fields[0].Value)
	}
	a.Labels = a.Labels.Merge(s.shared)
	if s.Kind == notification.Close || Recovering(s.Notification) {
		a.EndsAt = s.At
	}
	return a
}

// AlertmanagerData is n as Alertmanager would give it to a template or a webhook.
func AlertmanagerData(n notification.Notification) amtemplate.Data {
	return summarize(n).templateData("", unchanged).Data
}
