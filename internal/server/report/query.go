package report

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	_ "time/tzdata" // tz must load on a machine with no zone files
	"unicode"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config/labeltext"
	"github.com/alertgate/alertgate/internal/core/incident"
)

const (
	byDestination = "destination"
	minuteLayout  = "2006-01-02 15:04"
	// maxPeriod bounds the list of days in a reply.
	maxPeriod = 10 * 366 * 24 * time.Hour
)

// Query asks for the figures from Since up to, but not including, Until.
type Query struct {
	Since, Until time.Time
	By           model.LabelName
	Zone         *time.Location
	Filter       labels.Matchers
}

// ParseQuery reads since, until, by, tz and filter. Its errors name the parameter.
func ParseQuery(values url.Values, now time.Time) (q Query, err error) {
	zone := cmp.Or(values.Get("tz"), "UTC")
	if q.Zone, err = time.LoadLocation(zone); err != nil || zone == "Local" {
		return q, fmt.Errorf("tz: %.80q is not a time zone; want a name such as Europe/London", zone)
	}
	// Stored times are whole milliseconds, and the current one is part of the period.
	if q.Until, err = parseTime(cmp.Or(values.Get("until"), "0s"), now.Truncate(time.Millisecond).Add(time.Millisecond), q.Zone); err != nil {
		return q, fmt.Errorf("until: %w", err)
	}
	if q.Since, err = parseTime(cmp.Or(values.Get("since"), "7d"), q.Until, q.Zone); err != nil {
		return q, fmt.Errorf("since: %w", err)
	}
	if q.Filter, err = parseFilter(values["filter"]); err != nil {
		return q, fmt.Errorf("filter: %w", err)
	}
	by := cmp.Or(values.Get("by"), incident.RuleLabel)
	q.By = model.LabelName(by)
	switch {
	case !q.Since.Before(q.Until):
		return q, errors.New("since: must be before until")
	case q.Until.Sub(q.Since) > maxPeriod:
		return q, errors.New("since: the period may be ten years at the most")
	case q.Since.Unix() < 0 || q.Until.Sub(now) > maxPeriod:
		return q, errors.New("since, until: want times from 1970 to ten years ahead")
	case len(values["by"]) > 1 || strings.ContainsAny(by, `,="`) || strings.ContainsFunc(by, unicode.IsSpace):
		return q, errors.New("by: want one name: rule, destination, a fingerprint field or a label")
	}
	return q, nil
}

// parseFilter reads matchers as a search does. Alertmanager's own parser would take team='db' to have quotes in its value.
func parseFilter(texts []string) (filter labels.Matchers, err error) {
	for _, text := range texts {
		search, err := labeltext.ReadSearch(text)
		if err != nil {
			return nil, err
		}
		if len(search.Words) > 0 {
			return nil, fmt.Errorf(`%.80q is not a matcher; write it as name="value", with =, !=, =~ or !~`, search.Words[0])
		}
		filter = append(filter, search.Matchers...)
	}
	return filter, nil
}

// firstMoment is when a date begins in a zone, whose clocks may skip or repeat its midnight.
func firstMoment(date time.Time, zone *time.Location) time.Time {
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
	changed, next := t.ZoneBounds()
	if dateOf(t).Before(date) {
		return next
	}
	if before := changed.Add(-1); dateOf(before).Equal(date) {
		_, offset := before.Zone()
		return date.Add(-time.Duration(offset) * time.Second).In(zone)
	}
	return t
}

// previousSince begins a period as long as the query's that ends where that begins. Whole days stay whole days.
func (q *Query) previousSince() time.Time {
	first, end := dateOf(q.Since.In(q.Zone)), dateOf(q.Until.In(q.Zone))
	if firstMoment(first, q.Zone).Equal(q.Since) && firstMoment(end, q.Zone).Equal(q.Until) {
		return firstMoment(first.Add(-end.Sub(first)), q.Zone)
	}
	return q.Since.Add(-q.Until.Sub(q.Since))
}

// parseTime counts a duration back from end.
func parseTime(text string, end time.Time, zone *time.Location) (time.Time, error) {
	if d, err := model.ParseDuration(text); err == nil {
		return end.Add(-time.Duration(d)), nil
	}
	// A + that was not escaped in the URL arrives as a space.
	if t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)); err == nil {
		return t, nil
	}
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return firstMoment(date, zone), nil
	}
	if t, err := time.ParseInLocation(minuteLayout, text, zone); err == nil {
		return t, nil
	}
	return time.Time{}, fmt.Errorf("cannot read %.80q; want a duration such as 7d, a date such as 2026-01-31, or a time such as 2026-01-31T09:00:00Z", text)
}
