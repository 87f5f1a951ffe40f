package tune

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/offline/replay"
)

const twoPagers = `
destinations:
  - {name: chat, slack: {webhook_url: 'http://127.0.0.1:1'}}
  - {name: db, pagerduty: {routing_key_file: db.key, url: 'http://127.0.0.1:1'}}
  - {name: web, pagerduty: {routing_key_file: web.key, url: 'http://127.0.0.1:1'}}

route:
  destinations: [chat]
  routes:
    - {matchers: ['team="db"'], min_severity: critical, destinations: [db, chat]}
    - {matchers: ['team="web"'], min_severity: critical, destinations: [web, chat]}
`

// nightly fires once a day, for these minutes.
func nightly(name, team model.LabelValue, lengths ...int) (entries []history.Entry) {
	for day, length := range lengths {
		entries = append(entries, fires(model.LabelSet{"alertname": name, "team": team, "severity": "critical"}, day*1440, day*1440+length)...)
	}
	return entries
}

func waitingUpTo(longest time.Duration) Options {
	opts := defaults()
	opts.MaxWait = longest
	return opts
}

func TestWhichRulesGetAWait(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lengths []int
		want    string
	}{
		"five, and half":          {[]int{2, 2, 2, 2, 2, 60, 60, 60, 60, 60}, "6m"},
		"only four":               {[]int{2, 2, 2, 2}, ""},
		"under half":              {[]int{2, 2, 2, 2, 2, 60, 60, 60, 60, 60, 60}, ""},
		"a longer one saves more": {[]int{2, 2, 2, 2, 8}, "10m"},
	} {
		want := twoPagers
		if c.want != "" {
			want += "overrides:\n  - matchers: ['alertname=\"Backup\"']\n    at: [\"db\"]\n    wait: " + c.want + "\n"
		}
		entries := merged(nightly("Backup", "db", c.lengths...), nightly("Down", "web", 2))
		if r := tuned(t, twoPagers, entries, waitingUpTo(10*time.Minute)); r.Config != want || r.Recommended.Posts != r.Current.Posts {
			t.Errorf("%s: %s\n%s", name, r.Change, r.Config)
		}
	}
}

func TestAWaitNeedsItsFlagAndKeepsToGivenLimits(t *testing.T) {
	t.Parallel()
	entries := nightly("Backup", "db", 2, 2, 2, 2, 2, 60)
	r := tuned(t, twoPagers, entries, defaults())
	if notes := fmt.Sprint(r.Rules[0].Notes); r.Overrides != "" || !strings.Contains(notes, "With --max-wait 6m it could be 1 page in place of 6, and 1 that lasted") {
		t.Errorf("%s\n%s", notes, r.Overrides)
	}
	opts := waitingUpTo(10 * time.Minute)
	opts.MaxDelay = new(time.Minute)
	if r = tuned(t, twoPagers, entries, opts); r.Overrides != "" {
		t.Error(r.Overrides)
	}
}

func TestTheLastThirdIsReportedAndNotChosenOn(t *testing.T) {
	t.Parallel()
	opts := waitingUpTo(6 * time.Minute)
	opts.HeldBack = 1.0 / 3
	late := nightly("Late", "web", 60, 60, 60, 60, 60, 60, 60, 60, 60, 60, 2, 2, 2, 2, 2)[20:]
	entries := merged(nightly("Backup", "db", 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 60), late)
	r := tuned(t, twoPagers, entries, opts)
	if strings.Contains(r.Overrides, "Late") || r.Rest.Current.Pages != 10 || r.Rest.Recommended.Pages != 6 {
		t.Errorf("%s\n%s", r.Rest, r.Overrides)
	}
	if text := r.Rest.String(); !strings.Contains(text, "1 of 6") || !strings.Contains(text, "from 0s to 1m.") {
		t.Error(text)
	}
	replayed, err := replay.Run(t.Context(), history.Of(entries), parsed(t, r.Config))
	if err != nil || replayed.Pages != r.Recommended.Pages || replayed.Posts != r.Recommended.Posts {
		t.Errorf("tune has %s, and replay %+v, %v", r.Recommended.Sent(), replayed, err)
	}
}
