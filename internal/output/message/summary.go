package message

import (
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

// summary is a notification with what its members have in common.
type summary struct {
	notification.Notification
	members []notification.Alert // its Subjects, or all the incidents of a storm
	// lead is the first new member, or else the first. No member speaks for a storm,
	// whose lead has only the annotations that they all have.
	lead   notification.Alert
	shared model.LabelSet // the labels that they all have
	storm  StormCount
	rules  []rule // of a storm
	// countedBy has the by labels of a storm that reads as its one incident.
	countedBy model.LabelSet
}

func summarize(n notification.Notification) summary {
	if n.StormSize > 0 {
		return summarizeStorm(n)
	}
	n.Previous = EscalatedFrom(n)
	s := summary{Notification: n, members: n.Subjects(), shared: n.SharedLabels()}
	if len(s.members) > 0 {
		s.lead = s.members[max(0, slices.IndexFunc(s.members, s.isNews))]
	}
	return s
}

// size counts the members, with those that they stand for.
func (s summary) size() int { return notification.Count(s.members) }

func (s summary) isNews(a notification.Alert) bool {
	return a.New && s.Kind == notification.Remind && firesHere(a)
}

func (s summary) news() (news []notification.Alert) {
	for _, a := range s.members {
		if s.isNews(a) {
			news = append(news, a)
		}
	}
	return news
}

// EscalatedFrom is the severity before n raised it, or zero. A spread raises none.
func EscalatedFrom(n notification.Notification) routing.Severity {
	if n.SpreadFrom > 0 && n.Previous == n.Severity {
		return 0
	}
	return n.Previous
}

// Recovering reports whether n, though it is no closing, tells of a problem that
// has stopped.
func Recovering(n notification.Notification) bool {
	if n.Over != 0 || n.Kind != notification.Refresh {
		return n.Over != 0
	}
	return !slices.ContainsFunc(n.Alerts, firesHere) && !n.Overflow && CountStorm(n).Unknown == 0
}
