package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// Comparison says whether two alerts are one incident.
type Comparison struct {
	SameIncident bool            `json:"same_incident"`
	Reason       string          `json:"reason"`
	Differences  []Difference    `json:"differences"`
	Alerts       [2]*Explanation `json:"alerts"`
}

// Difference is a field that splits two alerts, or a label if labels were hashed.
type Difference struct {
	Name   string    `json:"name"`
	Values [2]string `json:"values"`
}

// Compare takes two explanations under one configuration.
func Compare(a, b *Explanation) *Comparison {
	c := &Comparison{Alerts: [2]*Explanation{a, b}, Differences: []Difference{}}
	switch {
	case a.Drop != nil || b.Drop != nil:
		c.Reason = "No incident is shared: a drop rule applies."
	case len(a.Routes) == 0 || len(b.Routes) == 0:
		c.Reason = "No incident is shared: a first-seen rule applies."
		c.compareEvents(a.FirstSeen, b.FirstSeen)
	case a.Fingerprint == b.Fingerprint:
		c.SameIncident, c.Reason = true, fmt.Sprintf("They share the incident %s.", a.Fingerprint)
	case a.hashedLabels != nil && b.hashedLabels != nil:
		c.Differences = differences(labelFields(a.hashedLabels), labelFields(b.hashedLabels))
		c.Reason = fmt.Sprintf("They are two incidents: both lack a required field, so every label counts, and they differ in %s.", c.names())
	default:
		c.Differences = differences(a.Fields, b.Fields)
		c.Reason = fmt.Sprintf("They are two incidents, split by %s.", c.names())
	}
	return c
}

func (c *Comparison) compareEvents(a, b []Event) {
	for _, x := range a {
		i := slices.IndexFunc(b, func(y Event) bool { return y.Kind == x.Kind })
		switch {
		case i < 0:
		case b[i].Signature == x.Signature:
			c.Reason += fmt.Sprintf(" They are the same %s.", x.Kind)
		default:
			c.Reason += fmt.Sprintf(" Each is another %s.", x.Kind)
			c.Differences = append(c.Differences, differences(x.Fields, b[i].Fields)...)
		}
	}
}

func (c *Comparison) names() string {
	names := make([]string, len(c.Differences))
	for i, d := range c.Differences {
		names[i] = d.Name
	}
	return strings.Join(names, " and ")
}

// differences counts a field that only one of the two has, even with no value.
func differences(a, b []Field) []Difference {
	var found []Difference
	for side, fields := range [2][]Field{a, b} {
		for _, field := range fields {
			if slices.Contains(a, field) && slices.Contains(b, field) {
				continue
			}
			i := slices.IndexFunc(found, func(d Difference) bool { return d.Name == field.Name })
			if i < 0 {
				i, found = len(found), append(found, Difference{Name: field.Name})
			}
			found[i].Values[side] = field.Value
		}
	}
	return found
}

func labelFields(labels model.LabelSet) []Field {
	var fields []Field
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		fields = append(fields, Field{string(name), string(labels[name])})
	}
	return fields
}
