package message

import (
	"fmt"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// Check returns an error if source does not parse. Otherwise it returns a warning,
// with a remedy, if source calls a template that does not exist or fails on a sample.
func (l *Library) Check(m *Markup, name, source string) (warning string, err error) {
	t, err := l.parse(m, name, source)
	if t == nil {
		return "", err
	}
	if len(t.undefined) > 0 {
		return fmt.Sprintf("calls the template %q, which is not defined; list its file under templates, or correct the name", t.undefined[0]), nil
	}
	for _, kind := range []notification.Kind{notification.Open, notification.Close} {
		e := expansion{summary: summarize(sample(kind)), pageURL: "https://alertgate.example/incidents/sample"}
		if _, failure := e.run(t); failure != nil {
			return fmt.Sprintf("fails on a sample %s alert: %s; correct it, since what a failed template gives is not sent",
				Status(kind == notification.Open), Line(failure.Error(), maxValueBytes)), nil
		}
	}
	return "", nil
}

// sample is an opening or a closing of one ordinary alert.
func sample(kind notification.Kind) notification.Notification {
	began := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	n := notification.Notification{
		Kind: kind, Destination: "sample", At: began.Add(time.Hour), Since: began, Severity: routing.Critical,
		Fingerprint: "sample", Fields: []fingerprint.Value{{Name: "rule", Value: "Sample"}},
		Alerts: []notification.Alert{{
			Labels:       model.LabelSet{"alertname": "Sample", "severity": "critical", "job": "node", "instance": "host:9100"},
			Annotations:  model.LabelSet{"summary": "A sample", "description": "A sample alert.", "runbook_url": "https://runbooks.example/sample"},
			Severity:     routing.Critical,
			StartsAt:     began,
			GeneratorURL: "https://prometheus.example/graph",
			ExternalURL:  "https://alertmanager.example",
		}},
	}
	if kind == notification.Close {
		n.Ending, n.Alerts[0].EndsAt = notification.Resolved, n.At
	}
	return n
}
