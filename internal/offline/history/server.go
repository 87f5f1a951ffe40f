package history

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"
)

// server is one Prometheus, during one reading.
type server struct {
	api        v1.API
	observer   Observer
	prefix     string // names it in messages, if there are several
	expression string
	external   model.LabelSet
	found      bool
	// doubts are told at the end, so that they do not hide why a query failed.
	doubts []string
}

// connect learns what a server tells of its labels and rules. It need not tell.
func (p Prometheus) connect(ctx context.Context, client api.Client, observer Observer) *server {
	s := &server{api: v1.NewAPI(partialWarner{retrier{client}, observer}), observer: observer}
	if u := client.URL("", nil); len(p.Clients) > 1 {
		s.prefix = u.Host + u.Path + ": "
	}
	if err := s.readConfig(ctx); err != nil && len(p.ExternalLabels) == 0 {
		s.doubts = append(s.doubts, fmt.Sprintf("no external labels were added (/api/v1/status/config: %v); give them with --prometheus.external-label", err))
	}
	slow, err := slowRules(ctx, s.api)
	if err != nil {
		s.doubts = append(s.doubts, fmt.Sprintf("the rules' intervals are not known (%v); a rule that runs less often than every 5m will seem to flap", err))
	}
	s.expression, s.external = p.expressionWith(slow), s.external.Merge(p.ExternalLabels)
	return s
}

func (s *server) warn(text string) { s.observer.Warn(s.prefix + text) }

func (s *server) readConfig(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	answer, err := s.api.Config(ctx)
	if err != nil {
		return err
	}
	var config struct {
		Global struct {
			ExternalLabels model.LabelSet `yaml:"external_labels"`
		}
		Alerting struct {
			Relabel       []yaml.Node `yaml:"alert_relabel_configs"`
			Alertmanagers []struct {
				Relabel []yaml.Node `yaml:"alert_relabel_configs"`
			}
		}
	}
	if err := yaml.Unmarshal([]byte(answer.YAML), &config); err != nil {
		return err
	}
	relabels := len(config.Alerting.Relabel)
	for _, am := range config.Alerting.Alertmanagers {
		relabels += len(am.Relabel)
	}
	if s.external = config.Global.ExternalLabels; relabels > 0 {
		s.doubts = append(s.doubts, "the server has alert_relabel_configs, which are not applied here, so Alertmanager may have got other labels or fewer alerts; "+
			"--prometheus.external-label NAME= removes a label, and --prometheus.selector leaves alerts out")
	}
	return nil
}

// alerts returns a chunk's series under the labels of their alerts, in which an alert's
// own label wins over an external one. A chunk that is too much for the server is halved.
func (s *server) alerts(ctx context.Context, c chunk) (model.Matrix, error) {
	series, err := s.query(ctx, c)
	if refusal, ok := errors.AsType[*v1.Error](err); ok && tooMuch.MatchString(refusal.Msg+refusal.Detail) && c.steps > 1 {
		half := c.steps / 2
		first, err := s.alerts(ctx, chunk{c.start, c.step, half})
		if err != nil {
			return nil, err
		}
		second, err := s.alerts(ctx, chunk{c.at(half), c.step, c.steps - half})
		return append(first, second...), err
	} else if err != nil {
		return nil, fmt.Errorf("%squery Prometheus for ALERTS from %s: %w", s.prefix, c.start.Format(time.RFC3339), err)
	}
	for _, stream := range series {
		labels := s.external.Merge(model.LabelSet(stream.Metric))
		maps.DeleteFunc(labels, func(name model.LabelName, value model.LabelValue) bool {
			return name == model.MetricNameLabel || name == alertStateLabel || value == ""
		})
		stream.Metric, s.found = model.Metric(labels), true
	}
	return series, nil
}

func (s *server) query(ctx context.Context, c chunk) (model.Matrix, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	value, warnings, _, err := s.api.QueryRange(ctx, s.expression, v1.Range{Start: c.start, End: c.at(c.steps - 1), Step: c.step})
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		s.warn("Prometheus says: " + warning)
	}
	series, ok := value.(model.Matrix)
	if !ok {
		return nil, fmt.Errorf("the answer is a %T, not a matrix", value)
	}
	return series, nil
}
