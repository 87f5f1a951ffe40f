package tune

import (
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/receiver"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const destinations = `
destinations: [{name: chat, log: {}}, {name: pager, log: {}}, {name: team, log: {}}]
`

// plain treats all severities alike, and leaves flaps, news and growth for tune to find.
const plain = "route: {max_hold: 10m, max_resolve_after: 0s, news_after: 1h, spread: false}"

// fires has an alert fire and resolve by turns, at these minutes.
func fires(labels model.LabelSet, minutes ...int) (entries []history.Entry) {
	alert := receiver.Alert{Labels: labels}
	for i, minute := range minutes {
		at := epoch.Add(time.Duration(minute) * time.Minute)
		if alert.Resolved = i%2 == 1; alert.Resolved {
			alert.EndsAt = at
		} else {
			alert.StartsAt, alert.EndsAt = at, time.Time{}
		}
		entries = append(entries, history.Entry{At: at, Payload: receiver.Payload{Alerts: []receiver.Alert{alert}}})
	}
	return entries
}

// flaps is clear for 12 minutes at a time, which closes it under the defaults.
func flaps(labels model.LabelSet) []history.Entry {
	return fires(labels, 0, 15, 27, 42, 54, 69, 81, 96)
}

func merged(histories ...[]history.Entry) []history.Entry {
	entries := slices.Concat(histories...)
	slices.SortStableFunc(entries, func(a, b history.Entry) int { return a.At.Compare(b.At) })
	return entries
}

func defaults() Options {
	return Options{RuleLabel: "alertname", MaxResolveAfter: 30 * time.Minute, MaxCooldown: 4 * time.Hour, GroupInterval: 5 * time.Minute}
}

func tuned(t *testing.T, file string, entries []history.Entry, opts Options) *Report {
	t.Helper()
	doc, err := Parse([]byte(file), "test.yml", "")
	if err != nil {
		t.Fatal(err)
	}
	report, err := Run(t.Context(), doc, history.Of(entries), opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func parsed(t *testing.T, file string) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(file), "test.yml", "")
	if err != nil {
		t.Fatalf("%v\n%s", err, file)
	}
	return cfg
}

func measured(t *testing.T, file string, entries []history.Entry) Figures {
	t.Helper()
	figures, err := measure(t.Context(), parsed(t, file), entries, defaults().longestWait())
	if err != nil {
		t.Fatal(err)
	}
	return figures
}
