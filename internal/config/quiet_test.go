package config_test

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/routing"
)

func TestQuietKeysAreInheritedAndTurnedOff(t *testing.T) {
	t.Parallel()
	router := parse(t, `
route:
  routes:
    - {matchers: ['case="defaults"'], spread: {}, storm: {}}
    - matchers: ['case=~"set.*"']
      max_resolve_after: 30m
      news_after: 2m
      spread: {factor: 2.5, min_members: 4, settle: 1m}
      storm: {after: 3, window: 10m, gather: 20s, by: [zone, cluster, zone]}
      routes:
        - {matchers: ['case="set, inherited"']}
        - {matchers: ['case="set, changed"'], max_resolve_after: 2h, news_after: 1m, spread: {factor: 3}, storm: {by: []}}
        - matchers: ['case=~"set, off.*"']
          spread: false
          storm: false
          routes:
            - {matchers: ['case="set, off, on"'], spread: {}, storm: {}}
`).Router
	type quiet struct {
		MaxResolveAfter, NewsAfter time.Duration
		Spread                     routing.Spread
		Storm                      routing.Storm
	}
	spread := routing.Spread{Factor: 5, MinMembers: 10, Settle: 5 * time.Minute}
	storm := routing.Storm{After: 2, Window: 5 * time.Minute, Gather: 30 * time.Second}
	set := quiet{
		30 * time.Minute, 2 * time.Minute,
		routing.Spread{Factor: 2.5, MinMembers: 4, Settle: time.Minute},
		routing.Storm{After: 3, Window: 10 * time.Minute, Gather: 20 * time.Second, By: routing.NewLabelList("cluster", "zone")},
	}
	changed := set
	changed.MaxResolveAfter, changed.NewsAfter, changed.Spread.Factor, changed.Storm.By = 2*time.Hour, time.Minute, 3, ""
	for name, want := range map[model.LabelValue]quiet{
		"unset":          {time.Hour, 5 * time.Minute, spread, routing.Storm{}},
		"defaults":       {time.Hour, 5 * time.Minute, spread, storm},
		"set":            set,
		"set, inherited": set,
		"set, changed":   changed,
		"set, off":       {MaxResolveAfter: set.MaxResolveAfter, NewsAfter: set.NewsAfter},
		"set, off, on":   {set.MaxResolveAfter, set.NewsAfter, spread, storm},
	} {
		t.Run(string(name), func(t *testing.T) {
			p := router.Route(model.LabelSet{"case": name}, routing.Critical)[0].Policy
			assertEqual(t, want, quiet{p.MaxResolveAfter, p.NewsAfter, p.Spread, p.Storm})
		})
	}
}
