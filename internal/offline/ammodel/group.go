package ammodel

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/receiver"
)

type groupID struct {
	route  *amconfig.Route
	labels model.Fingerprint
}

// group is the alerts of one route that share its group_by labels.
type group struct {
	id       groupID
	key      string
	labels   model.LabelSet
	receiver *amconfig.Receiver
	alerts   map[model.Fingerprint]*alert
	next     time.Time
	order    int
}

func (g *group) flushesBefore(other *group) bool {
	return cmp.Or(g.next.Compare(other.next), cmp.Compare(g.order, other.order)) < 0
}

func (m *Model) groupFor(route *amconfig.Route, a *alert) *group {
	labels := route.GroupLabels(a.Labels)
	id := groupID{route, labels.Fingerprint()}
	if g := m.groups[id]; g != nil {
		return g
	}
	m.made++
	g := &group{
		id: id, key: route.Key() + ":" + labels.String(), labels: labels, receiver: m.config.Receiver(route.Receiver),
		alerts: map[model.Fingerprint]*alert{}, next: m.now.Add(route.GroupWait), order: m.made,
	}
	if a.StartsAt.Add(route.GroupWait).Before(m.now) { // it has waited long enough
		g.next = m.now
	}
	m.groups[id] = g
	m.timers.Set(g)
	return g
}

// listed copies the alerts of a notification, in Alertmanager's order.
func listed(alerts []*alert, withResolved bool) []receiver.Alert {
	slices.SortFunc(alerts, func(a, b *alert) int {
		order := cmp.Or(cmp.Compare(a.Labels["job"], b.Labels["job"]), cmp.Compare(a.Labels["instance"], b.Labels["instance"]))
		switch {
		case order != 0:
			return order
		case a.Labels.Before(b.Labels):
			return -1
		}
		return 1
	})
	list := make([]receiver.Alert, 0, len(alerts))
	for _, a := range alerts {
		if withResolved || !a.Resolved {
			list = append(list, a.Alert)
		}
	}
	return list
}
