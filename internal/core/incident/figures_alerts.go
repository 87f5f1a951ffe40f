package incident

import (
	"cmp"
	"maps"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/members"
)

// Subjects is a choice of Episode.Alerts, with one bit for each.
type Subjects uint64

const (
	maxAlertsInRow = 64
	// maxOmitted bounds the list. A row that reaches it keeps only the shared labels.
	maxOmitted = 32
)

// Has reports whether the alert with an index is chosen.
func (s Subjects) Has(i int) bool { return s&(1<<i) != 0 }

// admit adds alerts to the row, and returns the bit of each. While there are too many, the
// label with the most values is omitted, so a thousand instances of two teams are two alerts.
func (e *Episode) admit(alerts []model.LabelSet) []Subjects {
	if len(alerts) == 0 {
		return nil
	}
	known, shared := len(e.Alerts), e.Labels.Set()
	sets := make([]model.LabelSet, 0, known+len(alerts))
	for _, own := range e.Alerts {
		sets = append(sets, shared.Merge(own.Set()))
	}
	sets, e.Labels = append(sets, alerts...), e.Labels.SharedWith(alerts...)
	bits, fits := e.tabulate(sets)
	if !fits {
		for _, name := range widestFirst(sets) {
			if !slices.Contains(e.omitted, name) {
				e.omitted = append(slices.Clip(e.omitted), name)
			}
			if bits, fits = e.tabulate(sets); fits {
				break
			}
		}
	}

	move := func(about *Subjects) {
		var moved Subjects
		for i := range known {
			if about.Has(i) {
				moved |= bits[i]
			}
		}
		*about = moved
	}
	for i := range e.Destinations {
		move(&e.Destinations[i].About)
	}
	for i := range e.Counts {
		move(&e.Counts[i].About)
	}
	return bits[known:]
}

// tabulate makes the sets the row's Alerts, if few enough of them differ.
func (e *Episode) tabulate(sets []model.LabelSet) (bits []Subjects, fits bool) {
	var table []members.Labels
	shared, own := e.Labels.Set(), model.LabelSet{}
	for _, set := range sets {
		clear(own)
		for name, value := range set {
			if _, isShared := shared[name]; !isShared && len(e.omitted) < maxOmitted && !slices.Contains(e.omitted, name) {
				own[name] = value
			}
		}
		labels := members.LabelsOf(own)
		i := slices.Index(table, labels)
		if i < 0 {
			i, table = len(table), append(table, labels)
		}
		if i >= maxAlertsInRow {
			return nil, false
		}
		bits = append(bits, 1<<i)
	}
	e.Alerts = table
	return bits, true
}

// widestFirst orders the names of labels by how many values they have.
func widestFirst(sets []model.LabelSet) []model.LabelName {
	values := map[model.LabelName]map[model.LabelValue]bool{}
	for _, set := range sets {
		for name, value := range set {
			if values[name] == nil {
				values[name] = map[model.LabelValue]bool{}
			}
			values[name][value] = true
		}
	}
	return slices.SortedFunc(maps.Keys(values), func(a, b model.LabelName) int {
		return cmp.Or(len(values[b])-len(values[a]), cmp.Compare(a, b))
	})
}
