package history

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/alertmanager/pkg/labels"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// slowInterval is the longest interval that any server is trusted to bridge by itself.
const slowInterval = time.Minute

// slowRules returns the interval of each alerting rule whose series may go stale between
// evaluations. Of rules with one name, the slowest counts.
func slowRules(ctx context.Context, server v1.API) (map[string]time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	answer, err := server.Rules(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("/api/v1/rules: %w", err)
	}
	intervals := map[string]time.Duration{}
	for _, group := range answer.Groups {
		interval := time.Duration(group.Interval * float64(time.Second))
		for _, rule := range group.Rules {
			if alerting, ok := rule.(v1.AlertingRule); ok && interval > slowInterval {
				intervals[alerting.Name] = max(intervals[alerting.Name], interval)
			}
		}
	}
	return intervals, nil
}

// expressionWith makes each sample of a slow rule last until its next evaluation.
func (p Prometheus) expressionWith(slow map[string]time.Duration) string {
	names := map[time.Duration][]string{}
	for _, name := range slices.Sorted(maps.Keys(slow)) {
		names[slow[name]] = append(names[slow[name]], regexp.QuoteMeta(name))
	}
	terms := []string{p.expression()}
	for _, interval := range slices.Sorted(maps.Keys(names)) {
		named := &labels.Matcher{Type: labels.MatchRegexp, Name: model.AlertNameLabel, Value: strings.Join(names[interval], "|")}
		// The extra second allows for an evaluation that is stamped a little late.
		terms = append(terms, fmt.Sprintf("last_over_time(%s[%s])", p.expression(named), model.Duration(interval+time.Second)))
	}
	return strings.Join(terms, " or ")
}
