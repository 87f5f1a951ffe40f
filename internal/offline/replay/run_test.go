package replay_test

import (
	"context"
	"iter"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/receiver"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func parse(t testing.TB, text string) *config.Config {
	t.Helper()
	if !strings.Contains(text, "route:") {
		text += "\nroute: {destinations: [pager]}"
	}
	if !strings.Contains(text, "\ndestinations:") {
		text += "\ndestinations: [{name: pager, pagerduty: {routing_key_file: absent, url: 'http://127.0.0.1:1'}}, {name: chat, log: {}}]"
	}
	cfg, err := config.Parse([]byte(text), "test", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func run(t testing.TB, source history.Source, cfg, baseline *config.Config) (report *replay.Report) {
	t.Helper()
	var err error
	if baseline == nil {
		report, err = replay.Run(t.Context(), source, cfg)
	} else {
		report, err = replay.RunAgainst(t.Context(), source, cfg, baseline)
	}
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// story takes events such as "5m +a critical": pod a fires, or with "-" resolves.
func story(events ...string) history.Source {
	return func(context.Context) iter.Seq2[history.Entry, error] {
		return func(yield func(history.Entry, error) bool) {
			for _, event := range events {
				words := append(strings.Fields(event), "warning")
				after, err := time.ParseDuration(words[0])
				alert := receiver.Alert{Resolved: words[1][0] == '-', Labels: model.LabelSet{
					"alertname": "Down", "pod": model.LabelValue(words[1][1:]), "severity": model.LabelValue(words[2]),
				}}
				if !yield(history.Entry{At: epoch.Add(after), Payload: receiver.Payload{Alerts: []receiver.Alert{alert}}}, err) {
					return
				}
			}
		}
	}
}

const (
	byPod   = "fingerprint: {version: 2, fields: [{name: pod, from: [pod]}]}"
	reopens = "route: {destinations: [pager], escalation: reopen}"
	noHold  = "route: {destinations: [pager], max_hold: 0s}"
)

var escalation = story("0s +a", "1m +a critical", "2m -a critical", "2m -a")

func TestCounts(t *testing.T) {
	for name, c := range map[string]struct {
		config string
		source history.Source
		want   replay.Counts
	}{
		"update":      {"", escalation, replay.Counts{Opened: 1, Escalated: 1, Resolved: 1}},
		"reopen":      {reopens, escalation, replay.Counts{Opened: 1, Escalated: 1, Resolved: 1}},
		"two lanes":   {"route: {destinations: [pager, chat]}", escalation, replay.Counts{Opened: 2, Escalated: 2, Resolved: 2}},
		"never ended": {"", story("0s +a", "4h +a"), replay.Counts{Opened: 1, Reminded: 1, Resolved: 1, Expired: 1}},
		"held":        {"", story("0s +a", "1m -a", "20m +a", "40m -a"), replay.Counts{Opened: 2, Resolved: 2, Held: 1, LongestHoldSeconds: 600}},
		"first seen": {
			"first_seen: [{kind: pod, matchers: ['pod=a'], fields: [{name: pod, from: [pod]}], window: 1h, destinations: [chat]}]",
			story("0s +a", "1m +a", "2h +a"),
			replay.Counts{Notices: 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := run(t, c.source, parse(t, c.config), nil)
			c.want.Reach = report.Reach // TestPagesAndPosts has these
			if report.Counts != c.want || len(report.Rules) != 1 || report.Rules[0].Counts != c.want {
				t.Errorf("got\n%swant %+v", report.Text(""), c.want)
			}
		})
	}
}

func TestTheCanaryTripsOncePerFlood(t *testing.T) {
	var events []string
	for _, hour := range []int{0, 5} {
		for second := range 150 {
			events = append(events, strconv.Itoa(hour*3600+second)+"s +a")
		}
	}
	for minimum, want := range map[string]int{"149": 2, "150": 0} {
		report := run(t, story(events...), parse(t, "canary: {destinations: [chat], min_suppressed: "+minimum+"}"), nil)
		if report.Opened-1 != want || report.Resolved != report.Opened || report.Expired != 1 {
			t.Errorf("with a minimum of %s, want %d floods, each resolved:\n%s", minimum, want, report.Text(""))
		}
	}
}

func TestAgainst(t *testing.T) {
	type outcome struct{ same, gained, lost, delayed, earlier int }
	twoPods := story("0s +a", "1m +b", "5m -a", "5m -b")
	for name, c := range map[string]struct {
		config, baseline string
		source           history.Source
		want             outcome
	}{
		"a hold delays":          {"", noHold, story("0s +a", "1m -a", "20m +a", "40m -a"), outcome{same: 1, delayed: 1}},
		"a hold outlasts":        {"", noHold, story("0s +a", "1m -a", "20m +a", "22m -a"), outcome{same: 1, lost: 1}},
		"a finer fingerprint":    {byPod, "", twoPods, outcome{same: 1, gained: 1}},
		"another way to rise":    {reopens, "", escalation, outcome{same: 2}},
		"moved from the pager":   {"route: {destinations: [chat]}", "", twoPods, outcome{gained: 1, lost: 1}},
		"dropped":                {"drop: [{tag: X, matchers: ['alertname=Down']}]", "", twoPods, outcome{lost: 1}},
		"a renamed destination":  {"route: {destinations: [pd]}\ndestinations: [{name: pd, pagerduty: {routing_key_file: absent, url: 'http://127.0.0.1:1'}}]", "", twoPods, outcome{same: 1}},
		"delayed past the input": {"", noHold, story("0s +a", "1m -a", "20m +a"), outcome{same: 1, delayed: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			compare := func(config, baseline string, want outcome) {
				r := run(t, c.source, parse(t, config), parse(t, baseline)).Against
				if got := (outcome{r.Same, r.Gained, r.Lost, r.Delayed, r.Earlier}); got != want {
					t.Errorf("got %+v, want %+v", got, want)
				}
			}
			compare(c.config, c.baseline, c.want)
			compare(c.baseline, c.config, outcome{c.want.same, c.want.lost, c.want.gained, c.want.earlier, c.want.delayed})
		})
	}
}

func TestEveryPageOfBothSidesIsAccountedFor(t *testing.T) {
	configs := []string{"", byPod, reopens, noHold, "route: {destinations: [pager, chat], stale_after: 20m}"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		var events []string
		var after time.Duration
		for range 80 {
			after += time.Duration(random.IntN(900)) * time.Second
			events = append(events, after.String()+" "+string("+--"[random.IntN(3)])+string("abc"[random.IntN(3)])+[]string{"", " critical"}[random.IntN(2)])
		}
		ours, theirs := configs[random.IntN(len(configs))], configs[random.IntN(len(configs))]
		r := run(t, story(events...), parse(t, ours), parse(t, theirs))
		c := r.Against
		paired := c.Same + c.Delayed + c.Earlier
		if paired+c.Gained != r.Opened+r.Escalated || paired+c.Lost != c.Opened+c.Escalated || ours == theirs && c.Same != r.Opened+r.Escalated {
			t.Fatalf("%q against %q on %q:\n%s", ours, theirs, events, r.Text("the other"))
		}
	}
}
