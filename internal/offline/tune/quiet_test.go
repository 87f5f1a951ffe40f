package tune

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/routing"
)

// many has n values of a label begin to fire, some minutes apart, until minute 200.
func many(label model.LabelName, n, apart int) (entries []history.Entry) {
	for i := range n {
		entries = merged(entries, fires(disk.Merge(model.LabelSet{label: model.LabelValue(fmt.Sprint(i))}), i*apart, 200))
	}
	return entries
}

func TestSpreadingFailureIsNotHidden(t *testing.T) {
	t.Parallel()
	entries := many("pod", 20, 8)
	if f := measured(t, "route: {cooldown: 4h, news_after: 4h, spread: false}", entries); f.NeverNamed != 19 || f.LongestUnnamed != 192*time.Minute {
		t.Errorf("a long cooldown gives %+v", f)
	}
	r := tuned(t, "route: {spread: false}", entries, defaults())
	if r.Recommended.NeverNamed > 0 || r.Recommended.LongestUnnamed > r.Current.LongestUnnamed || !strings.Contains(fmt.Sprint(r.Notes), "spread: {}") {
		t.Errorf("from %+v to %+v, with %q:\n%s", r.Current, r.Recommended, r.Notes, r.Config)
	}

	opts := defaults()
	limit := 10 * time.Minute
	opts.MaxUnnamed = &limit
	if r = tuned(t, plain, many("pod", 2, 8), opts); r.Recommended.LongestUnnamed > limit || strings.Count(r.Config, "news_after") != 2 {
		t.Errorf("got %+v:\n%s", r.Recommended, r.Config)
	}
}

func TestStormIsRecommendedUnlessRoutesAreStrict(t *testing.T) {
	t.Parallel()
	entries := many("job", 10, 0)
	r := tuned(t, "", entries, defaults())
	if r.Recommended.Other != 3 || measured(t, r.Config, entries) != r.Recommended || !strings.Contains(r.Config, "storm: {window: 5m}") {
		t.Errorf("got %+v:\n%s", r.Recommended, r.Config)
	}
	r = tuned(t, "route: {routes: [{matchers: ['alertname=Disk'], max_hold: 0s}]}", entries, defaults())
	if r.Overrides != "" || !strings.Contains(fmt.Sprint(r.Notes), "--relax-strict-routes") {
		t.Errorf("notes %q:\n%s", r.Notes, r.Config)
	}
}

func TestStormStaysOffWhereARouteTurnsItOff(t *testing.T) {
	t.Parallel()
	r := tuned(t, "route: {storm: {window: 1m}, routes: [{matchers: team=a, storm: false}]}", many("job", 10, 2), defaults())
	if len(r.RootTrials) != 1 || strings.Contains(r.Overrides, "storm") {
		t.Error(r.Overrides)
	}
}

func TestSlowFlapperGetsMaxResolveAfter(t *testing.T) {
	t.Parallel()
	opts := defaults()
	opts.MaxFlapping = time.Hour
	entries := fires(disk, 0, 15, 55, 70, 110, 125, 165, 180, 220, 235)
	const file = "route: {cooldown: 4h, max_resolve_after: 10m, max_hold: 0s}"
	if r := tuned(t, file, entries, opts); r.Recommended.Other >= r.Current.Other || !strings.Contains(r.Config, "max_resolve_after: 1h") {
		t.Errorf("from %+v to %+v:\n%s", r.Current, r.Recommended, r.Config)
	}
}

func TestHeldOpeningThatMayFoldIsPaged(t *testing.T) {
	t.Parallel()
	if f := measured(t, "route: {storm: {}}", fires(disk, 0, 1, 10, 30)); f.Other != 2 || f.Unpaged != 0 || f.LongestDelay != 10*time.Minute {
		t.Errorf("got %+v", f)
	}
}

func TestSlackPostsAreNotPages(t *testing.T) {
	t.Parallel()
	const file = "route: {destinations: [chat], max_resolve_after: 0s}\ndestinations: [{name: chat, slack: {webhook_url: 'http://127.0.0.1:1'}}]"
	if r := tuned(t, file, flaps(disk), defaults()); r.Current.Pages != 0 || r.Current.Posts != 8 || r.Recommended.Posts != 2 {
		t.Errorf("from %+v to %+v", r.Current, r.Recommended)
	}
}

func TestNoisyStrictRouteNamesTheFlag(t *testing.T) {
	t.Parallel()
	r := tuned(t, "route: {max_resolve_after: 0s, routes: [{matchers: ['alertname=Disk'], max_hold: 0s}]}", flaps(disk), defaults())
	if notes := fmt.Sprint(r.Rules[0].Notes); !strings.Contains(notes, "at 4 other notifications. With --relax-strict-routes it could be 1 other notification.") {
		t.Error(notes)
	}
}

func TestCriticalsAreHeldOnlyOnRequest(t *testing.T) {
	t.Parallel()
	warning, critical := disk.Merge(model.LabelSet{"severity": "warning", "job": "web"}), disk.Merge(model.LabelSet{"severity": "critical"})
	brief := fires(critical, 10, 11, 50, 52, 90, 92) // only a hold saves these pages
	for name, entries := range map[string][]history.Entry{
		"alone":           brief,
		"after a warning": merged(fires(warning, 0, 1), brief),
	} {
		for _, relax := range []bool{false, true} {
			opts, delay, unpaged := defaults(), time.Hour, 9
			opts.MaxDelay, opts.MaxUnpaged, opts.RelaxStrict = &delay, &unpaged, relax
			r := tuned(t, "route: {max_resolve_after: 0s}", entries, opts)
			if held := parsed(t, r.Config).Router.Route(critical, routing.Critical)[0].Policy.MaxHold > 0; held != relax {
				t.Errorf("%s, with relax %v:\n%s", name, relax, r.Config)
			}
		}
	}
}

func TestOnlyARouteForCriticalsAloneIsStrictByDefault(t *testing.T) {
	t.Parallel()
	entries := flaps(disk.Merge(model.LabelSet{"severity": "critical"}))
	for file, wantStrict := range map[string]bool{
		"": false,
		"route: {routes: [{matchers: ['alertname=Disk']}]}": false,
		"route: {routes: [{min_severity: critical}]}":       true,
	} {
		if r := tuned(t, file, entries, defaults()); (r.Overrides == "") != wantStrict {
			t.Errorf("%q became:\n%s", file, r.Config)
		}
	}
}
