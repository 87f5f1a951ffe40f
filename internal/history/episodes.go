package history

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/receiver"
)

// chunk is the steps of one range query.
type chunk struct {
	start time.Time
	step  time.Duration
	steps int
}

func (c chunk) at(i int) time.Time { return c.start.Add(time.Duration(i) * c.step) }

// episodes turns samples into what Alertmanager would have sent, and carries
// the alerts that still fire from one chunk to the next.
type episodes struct {
	external model.LabelSet
	repeat   time.Duration
	firing   map[model.Fingerprint]episode
}

type episode struct {
	labels           model.LabelSet
	startsAt, sentAt time.Time // zero while it does not fire
}

// follow takes the chunks in order.
func (e *episodes) follow(c chunk, series model.Matrix) []Entry {
	known, samples := e.firing, map[model.Fingerprint][]model.SamplePair{}
	if known == nil {
		known = map[model.Fingerprint]episode{}
	}
	for _, s := range series {
		labels := e.labelsOf(s.Metric)
		id := labels.Fingerprint()
		if _, ok := known[id]; !ok {
			known[id] = episode{labels: labels}
		}
		samples[id] = append(samples[id], s.Values...) // an external label can make two series one
	}

	e.firing = map[model.Fingerprint]episode{}
	entries, fires := make([]Entry, c.steps), make([]bool, c.steps)
	for _, id := range slices.Sorted(maps.Keys(known)) {
		clear(fires)
		for _, sample := range samples[id] {
			if i := int(sample.Timestamp.Time().Sub(c.start) / c.step); i >= 0 && i < c.steps {
				fires[i] = true
			}
		}
		ep := known[id]
		for i := range entries {
			if alert, send := ep.step(c.at(i), fires[i], e.repeat); send {
				entries[i].At = c.at(i)
				entries[i].Payload.Alerts = append(entries[i].Payload.Alerts, alert)
			}
		}
		if !ep.startsAt.IsZero() {
			e.firing[id] = ep
		}
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.At.IsZero() })
}

func (ep *episode) step(now time.Time, fires bool, repeat time.Duration) (alert receiver.Alert, send bool) {
	switch fired := !ep.startsAt.IsZero(); {
	case fires && !fired:
		ep.startsAt = now
	case !fires && fired:
		alert = receiver.Alert{Resolved: true, Labels: ep.labels, StartsAt: ep.startsAt, EndsAt: now}
		ep.startsAt = time.Time{}
		return alert, true
	case !fires || now.Sub(ep.sentAt) < repeat:
		return alert, false
	}
	ep.sentAt = now
	return receiver.Alert{Labels: ep.labels, StartsAt: ep.startsAt}, true
}

// labelsOf lets an alert's own label win over an external one, as Prometheus does.
func (e *episodes) labelsOf(metric model.Metric) model.LabelSet {
	labels := e.external.Merge(model.LabelSet(metric))
	maps.DeleteFunc(labels, func(name model.LabelName, value model.LabelValue) bool {
		return name == model.MetricNameLabel || name == alertStateLabel || value == ""
	})
	return labels
}
