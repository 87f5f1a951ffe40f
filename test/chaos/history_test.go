package chaos

import (
	"fmt"
	"strings"
)

// history is what the sender, the providers and the store have of one incident, storm or zone.
func (w *world) history(name string) string {
	var text strings.Builder
	fingerprint := name
	if r, sent := w.sender.records.Load(name); sent {
		fingerprint = r.(*record).fingerprint
		fmt.Fprintln(&text, strings.Join(r.(*record).answers, "\n"))
	}
	for _, e := range w.pager.State().Events {
		if strings.HasPrefix(e.DedupKey, fingerprint) {
			fmt.Fprintf(&text, "PagerDuty: %s %s\n", e.Action, e.DedupKey)
		}
	}
	slack := w.slack.State()
	for _, post := range slack.Posts {
		if now := slack.Current[post.TS].Text; slackSubject(now) == name {
			fmt.Fprintf(&text, "Slack: %s\n", now)
		}
	}
	stored, err := w.replicas[0].FindIncident(w.t.Context(), fingerprint)
	if err != nil {
		return text.String() + err.Error()
	}
	for _, entry := range stored.Timeline {
		fmt.Fprintf(&text, "%s %s\n", entry.At, entry.Reason)
	}
	for _, m := range stored.Members {
		fmt.Fprintf(&text, "Still in it: %s\n", m.Labels["alertname"])
	}
	return text.String()
}
