package webhook

import (
	"fmt"
	"slices"

	amtemplate "github.com/prometheus/alertmanager/template"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
)

// maxPlainAlerts is how many are tried once the endpoint has refused them all.
const maxPlainAlerts = 10

// alertmanagerBody is version 4 of Alertmanager's webhook.
type alertmanagerBody struct {
	amtemplate.Data
	Version         string `json:"version"`
	GroupKey        string `json:"groupKey"`
	TruncatedAlerts int    `json:"truncatedAlerts"`
}

// goesOn is true of a closing whose alerts go on in another notification. This
// format could only call them resolved, which would end that one too.
func goesOn(n notification.Notification) bool {
	return n.Kind == notification.Close && (n.Ending == notification.Escalated || n.Ending == notification.Duplicate || n.Ending == notification.Moved)
}

func newAlertmanagerBody(n notification.Notification) alertmanagerBody {
	if n.Kind == notification.Close || n.Over != 0 {
		n.Alerts = ended(n)
	}
	group := string(n.Fingerprint)
	if n.Kind == notification.Notice {
		group = n.Key
	}
	b := alertmanagerBody{Data: message.AlertmanagerData(n), Version: "4", GroupKey: fmt.Sprintf("{}:{incident=%q}", group)}
	if n.Plain {
		b.TruncatedAlerts = max(0, len(b.Alerts)-maxPlainAlerts)
		b.Alerts, b.CommonAnnotations = b.Alerts[:len(b.Alerts)-b.TruncatedAlerts], amtemplate.KV{}
		for i := range b.Alerts {
			b.Alerts[i].Annotations = amtemplate.KV{}
		}
	}
	return b
}

// ended returns n's alerts as resolved, since an endpoint may go by the status of
// each. Those that have left a storm go on by themselves.
func ended(n notification.Notification) []notification.Alert {
	alerts := slices.DeleteFunc(slices.Clone(n.Alerts), func(a notification.Alert) bool { return a.Folded.Left })
	for i := range alerts {
		if alerts[i].Firing() {
			alerts[i].EndsAt = n.At
		}
	}
	return alerts
}
