package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/receiver"
)

const (
	// Prometheus refuses over 11,000 points a series. Far fewer keep the answer
	// small when thousands of alerts fire.
	stepsPerQuery = 1440
	queryTimeout  = 3 * time.Minute

	alertStateLabel = "alertstate"
)

// Prometheus describes a stretch of a server's ALERTS series.
type Prometheus struct {
	Client     api.Client
	Start, End time.Time
	Step       time.Duration
	// RepeatInterval is how often an alert that keeps firing is sent again.
	RepeatInterval time.Duration
	Selector       labels.Matchers
	// ExternalLabels override the server's. An empty value removes one.
	ExternalLabels model.LabelSet
}

// Source yields, for each step with news, one webhook with all that began,
// ended or is due to be repeated.
func (p Prometheus) Source(observer Observer) Source {
	return sourceOf(observer, func(ctx context.Context, emit func(Entry) bool) error {
		observer.Progress(0)
		server := v1.NewAPI(partialWarner{p.Client, observer})
		external, labelsErr := p.externalLabels(ctx, server)
		slow, rulesErr := slowRules(ctx, server)
		expression := p.expressionWith(slow)
		episodes := episodes{external: external, repeat: p.RepeatInterval}
		// Query frontends move a range onto multiples of its step.
		start := time.UnixMilli(p.Start.UnixMilli() - p.Start.UnixMilli()%p.Step.Milliseconds()).UTC()
		found := false
		for from := start; !from.After(p.End); from = from.Add(stepsPerQuery * p.Step) {
			observer.Progress(float64(from.Sub(start)) / float64(p.End.Sub(start)+p.Step))
			c := chunk{from, p.Step, min(stepsPerQuery, int(p.End.Sub(from)/p.Step)+1)}
			series, err := query(ctx, server, expression, c, observer)
			if err != nil {
				return err
			}
			found = found || len(series) > 0
			for _, entry := range episodes.follow(c, series) {
				if !emit(entry) {
					return nil
				}
			}
		}
		if labelsErr != nil && len(p.ExternalLabels) == 0 {
			observer.Warn(fmt.Sprintf("no external labels were added (%v); give them with --prometheus.external-label", labelsErr))
		}
		if rulesErr != nil {
			observer.Warn(fmt.Sprintf("the rules' intervals are not known (%v); a rule that runs less often than every 5m will seem to flap", rulesErr))
		}
		if !found {
			observer.Warn(fmt.Sprintf("Prometheus has no %s from %s to %s", p.expression(), start.Format(time.RFC3339), p.End.UTC().Format(time.RFC3339)))
		}
		return nil
	})
}

func (p Prometheus) expression(more ...*labels.Matcher) string {
	firing := &labels.Matcher{Type: labels.MatchEqual, Name: alertStateLabel, Value: string(model.AlertFiring)}
	return "ALERTS" + slices.Concat(labels.Matchers{firing}, p.Selector, more).String()
}

func query(ctx context.Context, server v1.API, expression string, c chunk, observer Observer) (model.Matrix, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	value, warnings, _, err := server.QueryRange(ctx, expression, v1.Range{Start: c.start, End: c.at(c.steps - 1), Step: c.step})
	if err != nil {
		return nil, fmt.Errorf("query Prometheus for ALERTS from %s: %w", c.start.Format(time.RFC3339), err)
	}
	for _, warning := range warnings {
		observer.Warn("Prometheus says: " + warning)
	}
	series, ok := value.(model.Matrix)
	if !ok {
		return nil, fmt.Errorf("query Prometheus for ALERTS: the answer is a %T, not a matrix", value)
	}
	return series, nil
}

// externalLabels returns the overrides even if the server does not tell its own.
func (p Prometheus) externalLabels(ctx context.Context, server v1.API) (model.LabelSet, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	var config struct {
		Global struct {
			ExternalLabels model.LabelSet `yaml:"external_labels"`
		}
	}
	answer, err := server.Config(ctx)
	if err == nil {
		err = yaml.Unmarshal([]byte(answer.YAML), &config)
	}
	if err != nil {
		return p.ExternalLabels, fmt.Errorf("/api/v1/status/config: %w", err)
	}
	return config.Global.ExternalLabels.Merge(p.ExternalLabels), nil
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
