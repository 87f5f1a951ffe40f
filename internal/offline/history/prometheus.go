package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/client_golang/api"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/receiver"
)

const (
	// Prometheus refuses over 11,000 points a series. Far fewer keep the answer
	// small when thousands of alerts fire.
	stepsPerQuery = 1440
	queryTimeout  = 3 * time.Minute

	alertStateLabel = "alertstate"
)

// Prometheus describes a stretch of the ALERTS series of some servers.
type Prometheus struct {
	Clients    []api.Client
	Start, End time.Time
	Step       time.Duration
	// RepeatInterval is how often an alert that keeps firing is sent again.
	RepeatInterval time.Duration
	Selector       labels.Matchers
	// ExternalLabels override the servers'. An empty value removes one.
	ExternalLabels model.LabelSet
}

// Source yields, for each step with news, one webhook with all that began,
// ended or is due to be repeated.
func (p Prometheus) Source(observer Observer) Source {
	return sourceOf(observer, func(ctx context.Context, emit func(Entry) bool) error {
		observer.Progress(0)
		servers := make([]*server, len(p.Clients))
		for i, client := range p.Clients {
			servers[i] = p.connect(ctx, client, observer)
		}
		episodes := episodes{repeat: p.RepeatInterval}
		// Query frontends move a range onto multiples of its step.
		start := time.UnixMilli(p.Start.UnixMilli() - p.Start.UnixMilli()%p.Step.Milliseconds()).UTC()
		for from := start; !from.After(p.End); from = from.Add(stepsPerQuery * p.Step) {
			observer.Progress(float64(from.Sub(start)) / float64(p.End.Sub(start)+p.Step))
			c := chunk{from, p.Step, min(stepsPerQuery, int(p.End.Sub(from)/p.Step)+1)}
			var series model.Matrix
			for _, s := range servers {
				own, err := s.alerts(ctx, c)
				if err != nil {
					return err
				}
				series = append(series, own...)
			}
			for _, entry := range episodes.follow(c, series) {
				if !emit(entry) {
					return nil
				}
			}
		}
		for _, s := range servers {
			if !s.found {
				s.warn(fmt.Sprintf("Prometheus has no %s from %s to %s", p.expression(), start.Format(time.RFC3339), p.End.UTC().Format(time.RFC3339)))
			}
			for _, doubt := range s.doubts {
				s.warn(doubt)
			}
		}
		return nil
	})
}

func (p Prometheus) expression(more ...*labels.Matcher) string {
	firing := &labels.Matcher{Type: labels.MatchEqual, Name: alertStateLabel, Value: string(model.AlertFiring)}
	var terms []string
	for _, m := range slices.Concat(labels.Matchers{firing}, p.Selector, more) {
		name := m.Name
		if !model.LegacyValidation.IsValidLabelName(name) {
			name = strconv.Quote(name)
		}
		terms = append(terms, name+m.Type.String()+strconv.Quote(m.Value))
	}
	return "ALERTS{" + strings.Join(terms, ",") + "}"
}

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
	repeat time.Duration
	firing map[model.Fingerprint]episode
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
		labels := model.LabelSet(s.Metric)
		id := labels.Fingerprint()
		if _, ok := known[id]; !ok {
			known[id] = episode{labels: labels}
		}
		samples[id] = append(samples[id], s.Values...) // several servers, or halves of a chunk, can have one series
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
