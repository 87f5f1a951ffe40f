package routing

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Escalation is how an open incident is told that it has become more severe.
type Escalation string

const (
	// Wake pages anew where an update would wake nobody, as at PagerDuty. Elsewhere it is Update.
	Wake Escalation = "wake"
	// Update raises the severity of the open incident.
	Update Escalation = "update"
	// Reopen closes the open incident and opens a new one.
	Reopen Escalation = "reopen"
)

// Policy is the timing of one route, with everything inherited filled in.
type Policy struct {
	// Cooldown is how long the same news is not sent again.
	Cooldown time.Duration
	// MaxHold is the longest that a cooldown holds back a problem that has returned.
	MaxHold time.Duration
	// ResolveAfter is how long a problem must stay clear before it is closed.
	ResolveAfter time.Duration
	// RemindEvery is the time between reminders when nothing has changed. Zero means never.
	RemindEvery time.Duration
	// StaleAfter is how long an alert that is not heard of still counts as firing.
	StaleAfter time.Duration
	Escalation Escalation

	// MaxResolveAfter is how far flapping can lengthen ResolveAfter. Zero means not at all.
	MaxResolveAfter time.Duration
	// NewsAfter is how soon members that join an open incident are named. Zero
	// means when the cooldown ends.
	NewsAfter time.Duration
	Spread    Spread
	Storm     Storm

	// Wait is how long a problem must last, unacknowledged, before it is announced.
	Wait time.Duration
	// AckTimeout is how long an acknowledgement lasts at most. Zero means DefaultAckTimeout.
	AckTimeout time.Duration
}

// DefaultAckTimeout is that of a route which sets none.
const DefaultAckTimeout = 24 * time.Hour

// Spread says when an incident that grows pages again. The zero value is never.
type Spread struct {
	// Factor is how many times its size at the last page it must grow to.
	Factor     float64
	MinMembers int
	// Settle is how long after a page further members still count towards that size.
	Settle time.Duration
}

// Storm says when openings are folded into one notification. The zero value is never.
type Storm struct {
	// After is how many openings within Window go out as themselves.
	After  int
	Window time.Duration
	// Gather is how long the storm's notification waits for more.
	Gather time.Duration
	// By are the labels whose values are counted apart.
	By LabelList
}

// Apart says which incidents must not share a storm's notification.
type Apart struct {
	// Labels keeps apart those that differ in one of them.
	Labels []string
	// All keeps each apart from every other.
	All bool
}

func (s Storm) keeping(apart Apart) Storm {
	if apart.All || s == (Storm{}) {
		return Storm{}
	}
	names := slices.Clone(apart.Labels)
	for _, name := range s.By.Names() {
		names = append(names, string(name))
	}
	if len(apart.Labels) > 0 {
		slices.Sort(names)
		s.By = NewLabelList(slices.Compact(names)...)
	}
	return s
}

// LabelList is a list of label names that can be compared with ==, as a Policy can.
type LabelList string

// NewLabelList returns the list of some names.
func NewLabelList(names ...string) LabelList {
	return LabelList(strings.Join(names, labelSeparator))
}

const labelSeparator = "\xff" // never part of UTF-8

// Names returns the names in their order.
func (l LabelList) Names() []model.LabelName {
	var names []model.LabelName
	for name := range strings.SplitSeq(string(l), labelSeparator) {
		if name != "" {
			names = append(names, model.LabelName(name))
		}
	}
	return names
}

// Of returns those of the labels that are in the list.
func (l LabelList) Of(labels model.LabelSet) model.LabelSet {
	chosen := model.LabelSet{}
	for _, name := range l.Names() {
		if value := labels[name]; value != "" {
			chosen[name] = value
		}
	}
	return chosen
}

// LabelPairs is a label set that can be compared with ==.
type LabelPairs string

// NewLabelPairs leaves out the labels that would make it longer than limit bytes.
func NewLabelPairs(labels model.LabelSet, limit int) (pairs LabelPairs) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if pair := LabelPairs(name) + labelSeparator + LabelPairs(labels[name]) + labelSeparator; len(pairs)+len(pair) <= limit {
			pairs += pair
		}
	}
	return pairs
}

// Set returns the labels.
func (p LabelPairs) Set() model.LabelSet {
	labels := model.LabelSet{}
	for words := strings.Split(string(p), labelSeparator); len(words) > 1; words = words[2:] {
		labels[model.LabelName(words[0])] = model.LabelValue(words[1])
	}
	return labels
}

// DefaultPolicy returns the policy of a route that sets nothing. Its timings
// suit Alertmanager's default group_interval and repeat_interval.
func DefaultPolicy() Policy {
	return Policy{
		Cooldown:     time.Hour,
		MaxHold:      10 * time.Minute,
		ResolveAfter: 6 * time.Minute,
		RemindEvery:  4 * time.Hour,
		StaleAfter:   13 * time.Hour,
		Escalation:   Wake,

		MaxResolveAfter: time.Hour,
		NewsAfter:       5 * time.Minute,
		Spread:          Spread{Factor: 5, MinMembers: 10, Settle: 5 * time.Minute},
	}
}

// Target is a destination that an alert is routed to.
type Target struct {
	Destination string
	Policy      Policy
	// Via has only RouteLabels unless the routes go by receiver.
	Via Via
}

// Via is how an alert came: through which of Alertmanager's receivers, as the
// webhook names it, and grouped by which labels.
type Via struct {
	Receiver string
	GroupBy  LabelList
	// RouteLabels are those of Alertmanager's route.
	RouteLabels LabelPairs
}
