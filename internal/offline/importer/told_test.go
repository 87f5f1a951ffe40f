package importer

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/routing"
)

const (
	loopback  = "global: {pagerduty_url: 'http://127.0.0.1:9', slack_api_url: 'http://127.0.0.1:9'}\n"
	twoPagers = "\nreceivers: [{name: a, pagerduty_configs: [{routing_key: a}]}, {name: b, pagerduty_configs: [{routing_key: b}]}, {name: chat, slack_configs: [{}]}]"
)

func loaded(t *testing.T, original string) *config.Config {
	t.Helper()
	gate, _, _ := imported(t, loopback+original, false)
	cfg, err := config.Parse([]byte(gate), GateFile, "")
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// alert takes labels such as "team=a instance=b".
func alert(pairs string) model.LabelSet {
	set := model.LabelSet{"alertname": "Down", "severity": "critical"}
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		set[model.LabelName(name)] = model.LabelValue(value)
	}
	return set
}

func targets(cfg *config.Config, receiver, pairs string) []routing.Target {
	return cfg.Router.RouteVia(routing.Via{Receiver: receiver}, alert(pairs), cfg.Router.Severity(alert(pairs)))
}

func TestTheFingerprintKeepsApartWhatTheFileDoesAndNoMore(t *testing.T) {
	const byHost = "{receiver: a, routes: [{match: {team: db}, group_by: [instance]}]}"
	const butWeb = "{receiver: a, group_by: [instance], routes: [{match: {team: web}, group_by: [alertname]}]}"
	const byPattern = "{receiver: a, routes: [{match_re: {instance: db.*}, receiver: b}, {match_re: {instance: web.*}, receiver: chat}]}"
	for _, c := range []struct {
		route, one, other string
		apart             bool
	}{
		{byHost, "team=db instance=1", "team=db instance=2", true},
		{byHost, "team=web instance=1", "team=web instance=2", false},
		{byHost, "team=web", "team=db", true},
		{butWeb, "team=db instance=1", "team=db instance=2", true},
		{butWeb, "team=web instance=1", "team=web instance=2", false},
		{byPattern, "instance=db1", "instance=web1", true},
		{byPattern, "instance=db1", "instance=db2", false},
		{"{receiver: a, group_by: ['...']}", "disk=1", "disk=2", true},
		{"{receiver: a, group_by: ['...']}", "severity=warning", "", false},
		{"{receiver: a, group_by: [run_id]}", "run_id=1", "run_id=2", true},
		{"{receiver: chat, group_by: [pod]}", "pod=1", "pod=2", false},
	} {
		scheme := loaded(t, "route: "+c.route+twoPagers).Scheme
		if got := scheme.Of(alert(c.one)) != scheme.Of(alert(c.other)); got != c.apart {
			t.Errorf("%s: %s and %s are apart: %t", c.route, c.one, c.other, got)
		}
	}
}

func TestAStormNeverMergesWhatATemplateAddressesBy(t *testing.T) {
	for integration, want := range map[string][]model.LabelName{
		`pagerduty_configs: [{routing_key: k, description: '{{ .CommonLabels.team }}'}]`:           {"cluster"},
		`pagerduty_configs: [{routing_key: k, details: {a: '{{ .CommonLabels.team }}'}}]`:          {"cluster", "team"},
		`pagerduty_configs: [{routing_key: k, class: '{{ index .GroupLabels "team" }}'}]`:          {"cluster", "team"},
		`pagerduty_configs: [{routing_key: R123}]`:                                                 nil,
		`slack_configs: [{channel: '#{{ .CommonLabels.team }}'}]`:                                  {"cluster", "team"},
		`slack_configs: [{channel: '#{{ .CommonAnnotations.channel }}'}]`:                          nil,
		`slack_configs: [{text: '<!here> {{ .CommonLabels.pod }}'}]`:                               {"cluster"},
		`slack_configs: [{text: '<!subteam^{{ .CommonLabels.team }}>'}]`:                           {"cluster", "team"},
		`slack_configs: [{text: '{{ if eq .CommonLabels.team "a" }}<@U1>{{ end }}'}]`:              {"cluster", "team"},
		`slack_configs: [{text: '<@{{ .CommonAnnotations.owner }}>'}]`:                             nil,
		`slack_configs: [{text: '<!subteam^{{ routeLabels "oncall" }}> {{ .CommonLabels.pod }}'}]`: nil,
	} {
		storm := targets(loaded(t, "route: {receiver: r}\nreceivers: [{name: r, "+integration+"}]"), "r", "")[0].Policy.Storm
		if !slices.Equal(storm.By.Names(), want) || (storm.After == 0) != (want == nil) {
			t.Errorf("%s gives %+v", integration, storm)
		}
	}
}

func TestReceiversWithOneKeyKeepTheirOptionsOrStay(t *testing.T) {
	const receivers = "\nreceivers: [{name: a, pagerduty_configs: [{routing_key: k, class: red}]}, {name: b, pagerduty_configs: [{routing_key: k, class: blue}]}, {name: none}]"
	for route, moves := range map[string]bool{
		"{receiver: a, routes: [{match: {team: b}, receiver: b}]}":                                                     true,
		"{receiver: none, routes: [{match: {team: a}, receiver: a, continue: true}, {match: {team: b}, receiver: b}]}": true,
		"{receiver: none, routes: [{match: {team: a}, receiver: a, continue: true}, {match: {zone: b}, receiver: b}]}": false,
		"{receiver: a, routes: [{match: {severity: critical}, receiver: b}]}":                                          false,
	} {
		gate, alertmanager, _ := imported(t, loopback+"route: "+route+receivers, false)
		if strings.Contains(gate, "blue") != moves || strings.Contains(alertmanager, "blue") == moves {
			t.Errorf("%s gives\n%s%s", route, gate, alertmanager)
		}
	}
}

func TestEachRouteHasItsOwnTimers(t *testing.T) {
	original := `time_intervals: [{name: sunday, time_intervals: [{weekdays: [sunday]}]}]
route:
  receiver: a
  routes:
    - {match: {team: db}}
    - {match: {alertname: Cert}, group_interval: 12h, repeat_interval: 1d}
    - {match: {team: lab}, active_time_intervals: [sunday]}` + twoPagers
	cfg := loaded(t, original)
	for pairs, want := range map[string][2]time.Duration{
		"severity=warning": {4, 13}, "alertname=Cert": {24, 73}, "alertname=Cert team=db": {4, 13}, "team=lab": {4, 153},
	} {
		p := targets(cfg, "a", pairs)[0].Policy
		if p.RemindEvery != want[0]*time.Hour || p.StaleAfter != want[1]*time.Hour || p.ResolveAfter != 6*time.Minute || p.MaxHold != 0 {
			t.Errorf("%s has %+v", pairs, p)
		}
	}
	_, _, report := imported(t, loopback+original, false)
	if first, _, _ := strings.Cut(report, "\n\n"); !strings.Contains(first, "am.yml:8: These pages have stale_after: 6d9h") {
		t.Errorf("the report opens with\n%s", first)
	}
}

func TestAMissingHeartbeatPagesAndSoDoesADrill(t *testing.T) {
	const snitch = "{match: {alertname: Watchdog}, receiver: b, continue: true}, "
	for _, first := range []string{"", snitch} {
		cfg := loaded(t, "route: {receiver: chat, routes: ["+first+"{match: {alertname: Watchdog}, receiver: a}, {match: {severity: critical}, receiver: a}]}"+twoPagers)
		for receiver, pairs := range map[string]string{"a": "alertname=Watchdog severity=none", "": "alertname=HeartbeatMissing"} {
			if !slices.ContainsFunc(targets(cfg, receiver, pairs), func(to routing.Target) bool { return to.Destination == "a-pagerduty" }) {
				t.Errorf("with %q, %s pages nobody", first, pairs)
			}
		}
		if got := cfg.Heartbeats[0].Receivers; first == snitch && !slices.Equal(got, []string{"b"}) {
			t.Errorf("the heartbeat takes what comes through %q", got)
		}
	}
}

func TestAlertgatesOwnCriticalsGoPastIt(t *testing.T) {
	_, alertmanager, _ := imported(t, loopback+"route: {receiver: chat, routes: [{match: {team: a}, receiver: a}, {match: {severity: page}, receiver: b}]}"+twoPagers, false)
	after, err := amconfig.Parse([]byte(alertmanager), "", "")
	if err != nil {
		t.Fatal(err)
	}
	direct := after.Receiver(after.Route.Match(alert("alertname=AlertgateDown"))[0].Receiver).Integrations
	if len(direct) != 1 || direct[0].Block().Get("routing_key").Text("") != "b" {
		t.Errorf("got\n%s", alertmanager)
	}
	file, err := rules()
	if err != nil || !strings.Contains(string(file), "alert: AlertgateDown") || strings.Contains(string(file), "Watchdog") {
		t.Errorf("the rules are %v\n%s", err, file)
	}
}
