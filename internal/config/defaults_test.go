package config_test

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/routing"
)

func TestUnsetRouteKeys(t *testing.T) {
	t.Parallel()
	want := routing.Policy{
		Cooldown: time.Hour, MaxHold: 10 * time.Minute, ResolveAfter: 6 * time.Minute, RemindEvery: 4 * time.Hour, StaleAfter: 13 * time.Hour,
		Escalation: routing.Wake, MaxResolveAfter: time.Hour, NewsAfter: 5 * time.Minute,
		Spread: routing.Spread{Factor: 5, MinMembers: 10, Settle: 5 * time.Minute},
	}
	router := config.Default().Router
	assertEqual(t, want, router.Route(nil, routing.Error)[0].Policy)
	want.MaxHold = 0
	assertEqual(t, want, router.Route(nil, routing.Critical)[0].Policy)
}

func TestOnlyAWrittenMaxHoldHoldsCriticals(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]time.Duration{
		"route: {routes: [{matchers: [team=a]}]}":               0,
		"route: {max_hold: null}":                               0,
		"route: {routes: [{matchers: [team=b], max_hold: 2m}]}": 0,
		"route: {max_hold: 10m}":                                10 * time.Minute,
		"route: {max_hold: 2m, routes: [{matchers: [team=a]}]}": 2 * time.Minute,
		"route: {routes: [{matchers: [team=a], max_hold: 2m}]}": 2 * time.Minute,
	} {
		if got := parse(t, text).Router.Route(model.LabelSet{"team": "a"}, routing.Critical)[0].Policy.MaxHold; got != want {
			t.Errorf("%s holds a critical for %s, want %s", text, got, want)
		}
	}
}

func TestWakeCanBeWrittenOverAnotherEscalation(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"route: {destinations: [d]}\ndestinations: [{name: d, pagerduty: {routing_key: k}}]",
		"route: {destinations: [d], escalation: update}\ndestinations: [{name: d, pagerduty: {routing_key: k}, escalation: wake}]",
		"route: {destinations: [d], escalation: reopen, routes: [{matchers: [team=a], escalation: Wake}]}\ndestinations: [{name: d, pagerduty: {routing_key: k}}]",
	} {
		cfg := parse(t, text)
		assertEqual(t, routing.Wake, cfg.Router.Route(model.LabelSet{"team": "a"}, routing.Warning)[0].Policy.Escalation)
		assertEqual(t, nil, cfg.Warnings)
	}
}

func TestFingerprintVersionAndFields(t *testing.T) {
	t.Parallel()
	own := []fingerprint.Field{{Name: "team", From: []fingerprint.Source{{"team"}}}}
	for text, want := range map[string]struct {
		version int
		fields  []fingerprint.Field
		written config.Written
	}{
		"{}":                                     {2, fingerprint.BuiltInFields(), config.Written{}},
		"{version: 1}":                           {1, fingerprint.DefaultFields(), config.Written{Version: true}},
		"{version: 5}":                           {5, fingerprint.DefaultFields(), config.Written{Version: true}},
		"{fields: [{name: team, from: [team]}]}": {1, own, config.Written{Fields: true}},
		"{version: 2, fields: [{name: team, from: [team]}]}": {2, own, config.Written{Version: true, Fields: true}},
	} {
		t.Run(text, func(t *testing.T) {
			cfg := parse(t, "fingerprint: "+text)
			assertEqual(t, want.version, cfg.Scheme.Version())
			assertEqual(t, want.fields, cfg.Scheme.Fields())
			assertEqual(t, want.written, cfg.SchemeWritten)
		})
	}
}

func TestTheBuiltInHeartbeat(t *testing.T) {
	t.Parallel()
	cfg := config.Default()
	if len(cfg.Heartbeats) != 1 {
		t.Fatalf("got %+v", cfg.Heartbeats)
	}
	h := &cfg.Heartbeats[0]
	assertEqual(t, "prometheus", h.Name)
	assertEqual(t, []model.LabelName{"cluster"}, h.By.Names())
	assertEqual(t, 0, h.MissingFor)
	for name, isBeat := range map[model.LabelValue]bool{"Watchdog": true, "DeadMansSwitch": true, "InfoInhibitor": false} {
		labels := model.LabelSet{"alertname": name}
		assertEqual(t, isBeat, h.Takes(labels, "any"))
		assertEqual(t, 0, len(cfg.Router.Route(labels, routing.Info)))
		named := parse(t, "route: {routes: [{matchers: [alertname="+string(name)+"]}]}")
		assertEqual(t, 1, len(named.Router.Route(labels, routing.Info)))
	}
}

func TestAWrittenListTurnsTheBuiltInHeartbeatOff(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int{"heartbeats: []": 0, "heartbeats: [{name: own, matchers: [alertname=Alive]}]": 1} {
		cfg := parse(t, text)
		assertEqual(t, want, len(cfg.Heartbeats))
		for _, name := range []model.LabelValue{"Watchdog", "DeadMansSwitch", "InfoInhibitor"} {
			assertEqual(t, 1, len(cfg.Router.Route(model.LabelSet{"alertname": name}, routing.Info)))
		}
	}
}

func TestReceiversLimitAHeartbeat(t *testing.T) {
	t.Parallel()
	h := &parse(t, "heartbeats: [{name: p, matchers: [alertname=Watchdog], receivers: [snitch, team.a]}]").Heartbeats[0]
	for receiver, want := range map[string]bool{"snitch": true, "team.a": true, `team\.a`: true, "pager": false, "": false} {
		if got := h.Takes(model.LabelSet{"alertname": "Watchdog"}, receiver); got != want {
			t.Errorf("a beat through %q is taken: %t, want %t", receiver, got, want)
		}
	}
	assertEqual(t, false, h.Takes(model.LabelSet{"alertname": "Down"}, "snitch"))
}
