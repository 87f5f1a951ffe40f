package amconfig

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
)

const example = `
from_a_newer_release: true
time_intervals:
  - name: office
    time_intervals: [{weekdays: ['monday:friday'], times: [{start_time: 09:00, end_time: 17:00}], location: Europe/Berlin}]
route:
  receiver: chat
  group_by: [alertname]
  group_interval: 1m
  routes:
    - match_re: {team: db|web}
      receiver: pager
      continue: true
      group_by: ['...']
      active_time_intervals: [office]
      routes:
        - {matchers: [severity = critical], group_wait: 0s, group_by: []}
    - match: {team: db}
receivers:
  - name: chat
    slack_configs:
      -
      - send_resolved: yes
  - {name: pager, pagerduty_configs: [{routing_key: hunter2}], pigeon_configs: [{}]}
`

func TestRoutesInherit(t *testing.T) {
	for _, text := range []string{example, "\ufeff" + strings.ReplaceAll(example, "\n", "\r\n")} {
		c, err := Parse([]byte(text), "am.yml", ".")
		if err != nil {
			t.Fatal(err)
		}
		earlyInBerlin := time.Date(2026, 1, 5, 7, 30, 0, 0, time.UTC)
		var got []string
		for _, set := range []model.LabelSet{{"alertname": "A", "team": "db"}, {"team": "web", "severity": "critical"}, {"team": "webs"}} {
			for _, r := range c.Route.Match(set) {
				got = append(got, fmt.Sprintln(r.Line, r.Receiver, r.GroupLabels(set), r.GroupWait, r.GroupInterval,
					c.TimeIntervals.Mutes(r, earlyInBerlin), c.TimeIntervals.Mutes(r, earlyInBerlin.Add(time.Hour))))
			}
		}
		for _, r := range c.Receivers {
			for _, i := range r.Integrations {
				got = append(got, fmt.Sprintln(r.Name, i.Kind, i.SendResolved))
			}
		}
		want := `11 pager {alertname="A", team="db"} 30s 1m0s true false
18 chat {alertname="A"} 30s 1m0s false false
17 pager {} 0s 1m0s false false
6 chat {} 30s 1m0s false false
chat slack false
chat slack true
pager pagerduty true
pager pigeon true
`
		if got := strings.Join(got, ""); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestMistakesHaveLineAndCause(t *testing.T) {
	for _, c := range []struct{ old, mistake, want string }{
		{"receiver: pager", "receiver: hunter2", "am.yml:12: route.routes[0].receiver: no receiver"},
		{"[office]", "[hunter2]", "am.yml:15: route.routes[0].active_time_intervals[0]: no time interval"},
		{"db|web", "(hunter2", "am.yml:11: route.routes[0].match_re.team: is not a regular"},
		{"severity = critical", "hunter2", "am.yml:17: route.routes[0].routes[0].matchers[0]: is not a matcher"},
		{"interval: 1m", "interval: 0s", "am.yml:9: route.group_interval: must be more"},
		{"monday:", "mondy:", "am.yml:5: time_intervals[0].time_intervals[0]: mondy is not"},
		{"['monday:friday']", "hunter2", "am.yml:5: time_intervals[0].time_intervals[0]: expected a location"},
		{"key: hunter2", "key: *hunter2", "am.yml:24: this alias"},
		{"name: pager", "name: chat", "am.yml:24: receivers[1]: the receiver on line 20"},
		{example, "", "am.yml:1: route: is required"},
	} {
		_, err := Parse([]byte(strings.Replace(example, c.old, c.mistake, 1)), "am.yml", ".")
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", c.mistake, err, c.want)
		}
	}
}
