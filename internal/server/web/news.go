package web

import (
	"slices"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/core/ticket"
	"github.com/alertgate/alertgate/internal/output/message"
)

// leadWithNews puts first the alert that the latest announcement named as new, if it still
// fires, since that is what someone who follows its link has come for. It needs the whole record.
func leadWithNews(current *notification.Notification, inc *incident.Incident, env *incident.Env) {
	told := slices.DeleteFunc(inc.Timeline(), func(e incident.TimelineEntry) bool {
		return e.At.Before(inc.Since) || !slices.Contains([]string{"opened", "escalated", "reminded"}, e.Event())
	})
	if inc.Storm != nil || len(told) == 0 {
		return
	}
	latest := told[len(told)-1]
	lane := inc.Lane(latest.Destination)
	if latest.Event() != "reminded" || lane == nil {
		return
	}
	reminder := ticket.Request{Kind: notification.Remind, Severity: lane.Severity, Since: inc.Since, NewsSince: lane.OpenedAt}
	for _, e := range told[:len(told)-1] {
		if e.Destination == latest.Destination {
			reminder.NewsSince = e.Last
		}
	}
	_, lead := message.Headline(inc.Wording(incident.Queued{Destination: latest.Destination, Request: reminder}, env))
	if i := slices.IndexFunc(current.Alerts, func(a notification.Alert) bool { return a.Firing() && a.Labels.Equal(lead) }); i > 0 {
		current.Alerts = slices.Concat(current.Alerts[i:i+1], current.Alerts[:i], current.Alerts[i+1:])
	}
}
