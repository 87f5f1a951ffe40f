package members

import (
	"slices"

	"github.com/prometheus/common/model"
)

// Each Prometheus of an HA pair sends its own copy of an alert, unless it drops its
// replica label. The copies are one member, which fires while any of them does.

// replicaLabels leaves out "replica", which can also name the thing that is broken.
var replicaLabels = [...]model.LabelName{"prometheus_replica", "thanos_ruler_replica", "__replica__"}

// IsReplicaLabel reports whether a member is kept without that label.
func IsReplicaLabel(name model.LabelName) bool { return slices.Contains(replicaLabels[:], name) }

// replicaID is a hash of an alert's replica labels, or zero if it has none. It is stored.
type replicaID uint64

func replicaOf(labels model.LabelSet) (id replicaID) {
	for _, name := range replicaLabels {
		if value, found := labels[name]; found {
			id += replicaID(hashPair(name, value))
		}
	}
	return id
}

// withoutReplica keeps a silence that is made from a message from covering one copy alone.
func withoutReplica(labels model.LabelSet) model.LabelSet {
	if replicaOf(labels) == 0 {
		return labels
	}
	labels = labels.Clone()
	for _, name := range replicaLabels {
		delete(labels, name)
	}
	return labels
}

func (m *member) firesAtOtherReplica(key alertKey) bool {
	return slices.ContainsFunc(m.alerts, func(other memberAlert) bool {
		return other.active() && other.severityValue == key.severityValue && other.replica != key.replica
	})
}

// MemberIDs returns the members that may hold the alert. The first release stored each copy as a member of its own.
func (a *Alert) MemberIDs() []ID {
	if a.key.replica == 0 {
		return []ID{a.Member}
	}
	return []ID{a.Member, a.storedApart()}
}

func (a *Alert) storedApart() ID { return a.Member + ID(a.key.replica) }

// joinReplicas moves a copy that is stored as a member of its own into the member of all copies.
func (e *edit) joinReplicas(a *Alert) {
	apart := e.byID[a.storedApart()]
	if a.key.replica == 0 || apart == nil {
		return
	}
	m := e.byID[a.Member]
	if m == nil {
		m = e.addMember(a.Member)
	}
	if !m.counted.firing { // it takes the copy's place in the counts, and so is no news
		m.counted, m.newsAt, m.joined, m.toldUntil, m.text = apart.counted, apart.newsAt, apart.joined, apart.toldUntil, apart.text
	} else {
		before := apart.counted
		apart.counted = countKey{}
		e.count(before, -1)
		e.countNews(apart, before)
	}
	for _, alert := range apart.alerts {
		alert.replica = a.key.replica
		*m.alertFor(alert.alertKey) = alert
	}
	m.changed = true
	e.removeMember(apart)
}
