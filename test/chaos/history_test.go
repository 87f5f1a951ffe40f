package chaos

import (
	"fmt"
	"slices"
	"strings"
)

// history is what the sender, the providers and the store have of one incident, storm or zone.
func (w *world) history(subject string) string {
	var lines []string
	fingerprint := subject
	if i := slices.IndexFunc(w.records, func(r *record) bool { return r.name == subject }); i >= 0 {
		fingerprint, lines = w.records[i].fingerprint, slices.Clone(w.records[i].answers)
	}
	for name, requests := range map[string][]request{"PagerDuty": w.pager.requests(fingerprint, span{}), "Slack": w.slack.requests(subject, span{})} {
		for _, r := range requests {
			line := fmt.Sprintf("%s %s: %s %s", clock(r.at), name, r.action, r.id)
			if r.action == announced || r.action == replied {
				line += " as " + r.level.String()
			}
			if r.responseLost {
				line += ", and the response was lost"
			}
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)

	stored, err := w.replicas[0].FindIncident(w.t.Context(), fingerprint)
	if err != nil {
		lines = append(lines, "Its record: "+err.Error())
	}
	for _, entry := range stored.Timeline {
		lines = append(lines, entry.At+" "+entry.Reason)
		if _, storm, folded := strings.Cut(entry.Reason, "part of the storm "); folded {
			lines = append(lines, "    "+strings.ReplaceAll(w.history(fingerprints.FindString(storm)), "\n", "\n    "))
		}
	}
	for _, m := range stored.Cleared {
		if stored.Storm {
			lines = append(lines, fmt.Sprint("Was in it: ", m.Labels["alertname"], " until ", clock(m.EndsAt), ", left: ", m.Incident.Left))
		}
	}
	for _, m := range stored.Members {
		lines = append(lines, "Still in it: "+m.Labels["alertname"]+" "+m.Labels["instance"])
	}
	return strings.Join(lines, "\n")
}
