package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/routing"
)

const twoTeams = `
destinations: [{name: chat, log: {}}, {name: db, log: {}, escalation: reopen}, {name: web, log: {}}]
route:
  destinations: [chat]
  storm: {window: 9m}
  routes:
    - {matchers: ['team="db"'], destinations: [db, chat], cooldown: 2h}
    - {matchers: ['team="web"'], destinations: [web, chat]}
`

func TestOverridesChangeOnlyWhatTheyWrite(t *testing.T) {
	t.Parallel()
	plain, router := parse(t, twoTeams).Router, parse(t, twoTeams+`
overrides:
  - {matchers: ['alertname="A"'], at: [db, web], wait: 6m, storm: {after: 7}}
  - {matchers: ['alertname="A"', 'team="db"'], max_hold: 1m, spread: false, escalation: update}
  - {matchers: ['team="web"', 'alertname="A"'], at: web, wait: 0s}
`).Router
	route := func(r *routing.Router, name, team model.LabelValue) []routing.Target {
		return r.Route(model.LabelSet{"alertname": name, "team": team}, routing.Critical)
	}
	want := route(parse(t, twoTeams).Router, "A", "db")
	want[0].Policy.Wait, want[0].Policy.Storm.After, want[1].Policy.Escalation = 6*time.Minute, 7, routing.Update
	for i := range want {
		want[i].Policy.MaxHold, want[i].Policy.Spread = time.Minute, routing.Spread{}
	}
	assertEqual(t, want, route(router, "A", "db"))
	assertEqual(t, 0, route(router, "A", "web")[0].Policy.Wait)
	assertEqual(t, route(plain, "A", "none"), route(router, "A", "none"))
	assertEqual(t, route(plain, "B", "db"), route(router, "B", "db"))
	assertEqual(t, []string{"overrides[0]", "overrides[2]"}, router.OverridesAt("web", model.LabelSet{"alertname": "A", "team": "web"}))
}

// A reload routes firing alerts anew if the digest has changed.
func TestOverridesAreInTheDigest(t *testing.T) {
	t.Parallel()
	digests := map[string]bool{}
	lists := []string{"", "{wait: 6m}", "{wait: 0s}", "{wait: 6m, at: db}", "{wait: 6m, matchers: a=b}", "{storm: false}", "{storm: {}}"}
	for _, list := range lists {
		digests[parse(t, twoTeams+"overrides: ["+list+"]").Router.Digest()] = true
	}
	assertEqual(t, len(lists), len(digests))
}

func TestRemarksOnOverrides(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"overrides: [{wait: 6m}]":                                      "",
		"overrides: [{wait: 0s}]":                                      "",
		"overrides: [{wait: 5m}]":                                      "overrides[0].wait: is not above",
		"    - {receivers: [a]}\noverrides: [{wait: 2m}]":              "",
		"overrides: [{at: [bd], wait: 6m}]":                            `"bd" is not declared`,
		"overrides: [{at: [], wait: 6m}]":                              "at: is empty",
		"overrides: [{destinations: [db]}]":                            "never changes where",
		"overrides: [{wiat: 6m}]":                                      "did you mean wait",
		"overrides: [{at: db}]":                                        "sets nothing",
		"overrides: [{at: db, escalation: wake}]":                      "whose own escalation wins",
		"overrides: [{cooldown: 30d}]\nstore: {retention: 7d}":         "cooldown",
		"overrides: [{spread: {factor: 1}, matchers: ['team=\"a\"']}]": "must be more than 1",
	} {
		var got string
		if cfg, err := config.Parse([]byte(twoTeams+text), "test", ""); err != nil {
			got = err.Error()
		} else {
			got = strings.Join(cfg.Warnings, "\n")
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
