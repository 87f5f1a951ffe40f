package pagerduty

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
	"github.com/alertgate/alertgate/routing"
)

const severityKey = "severity"

// severityRule gives an event's severity. The zero value gives the level.
type severityRule struct {
	fixed     routing.Severity
	templated bool
}

func readSeverity(v strictyaml.Value) severityRule {
	text := strings.TrimSpace(v.Text(""))
	if text == "" || strings.Contains(text, "{{") {
		return severityRule{templated: text != ""}
	}
	fixed, err := routing.ParseSeverity(text) // the levels are PagerDuty's severities
	if err != nil {
		v.Errorf("expected critical, error, warning, info or a template; remove it to send the level")
	}
	return severityRule{fixed: fixed}
}

// severityOf takes the message that n gave.
func (s *sender) severityOf(n notification.Notification, m message.Message) routing.Severity {
	if !s.severity.templated {
		return cmp.Or(s.severity.fixed, n.Severity, routing.Error)
	}
	// Alerts of several levels share no severity label, and the template would take its mildest branch.
	if worst := worstAlerts(n); len(worst) < n.CountFiring() && n.StormSize == 0 {
		n.Alerts = worst
		m = s.Renderer.Render(n)
	}
	if severity, err := routing.ParseSeverity(m.Values[severityKey]); err == nil {
		return severity
	}
	// The template may have been meant to raise it, and error is the least that has high urgency.
	fallback := max(n.Severity, routing.Error)
	if !n.Plain { // which runs no template
		s.Logger.Warn("Template gave no severity that PagerDuty knows", "destination", n.Destination,
			"fingerprint", string(n.Fingerprint), "sent", fallback.String())
	}
	return fallback
}

// worstAlerts are those that fire at the highest level.
func worstAlerts(n notification.Notification) []notification.Alert {
	firing := n.Alerts[:n.CountFiring()]
	if milder := slices.IndexFunc(firing, func(a notification.Alert) bool { return a.Severity < firing[0].Severity }); milder >= 0 {
		return firing[:milder]
	}
	return firing
}
