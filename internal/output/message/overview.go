package message

import (
	"cmp"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/notification"
)

// Headline returns what the built-in title says is wrong, and the labels of the member that it quotes.
func Headline(n notification.Notification) (says string, lead model.LabelSet) {
	s := summarize(n)
	return s.says(), s.lead.Labels
}

// Runbook returns the address that a message links to as its runbook, or "".
func Runbook(n notification.Notification) string {
	return summarize(n).annotatedURL(runbookAnnotations)
}

// Places names, once each, the hosts or objects that n is about. In a storm, it names the incidents' scopes.
func Places(n notification.Notification) []string {
	var places []string
	seen := map[string]bool{"": true}
	for _, a := range n.Subjects() {
		if place := Line(cmp.Or(a.Folded.Scope, string(a.Labels[placeLabel(a.Labels)])), maxWordBytes); !seen[place] {
			seen[place], places = true, append(places, place)
		}
	}
	return places
}
