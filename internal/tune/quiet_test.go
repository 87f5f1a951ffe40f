package tune

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/history"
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
	if f := measured(t, "route: {cooldown: 4h}", entries); f.NeverNamed != 19 || f.LongestUnnamed != 192*time.Minute {
		t.Errorf("a long cooldown gives %+v", f)
	}
	r := tuned(t, "", entries, defaults())
	if r.Recommended.NeverNamed > 0 || r.Recommended.LongestUnnamed > r.Current.LongestUnnamed || !strings.Contains(fmt.Sprint(r.Notes), "spread: {}") {
		t.Errorf("from %+v to %+v, with %q:\n%s", r.Current, r.Recommended, r.Notes, r.Config)
	}

	opts := defaults()
	limit := 10 * time.Minute
	opts.MaxUnnamed = &limit
	if r = tuned(t, "", many("pod", 2, 8), opts); r.Recommended.LongestUnnamed > limit || !strings.Contains(r.Config, "news_after") {
		t.Errorf("got %+v:\n%s", r.Recommended, r.Config)
	}
}

func TestStormIsRecommendedUnlessRoutesAreStrict(t *testing.T) {
	t.Parallel()
	entries := many("job", 10, 0)
	r := tuned(t, "", entries, defaults())
	if r.Recommended.Pages != 3 || measured(t, r.Config, entries) != r.Recommended || !strings.Contains(r.Config, "storm: {window: 5m}") {
		t.Errorf("got %+v:\n%s", r.Recommended, r.Config)
	}
	r = tuned(t, "route: {routes: [{matchers: ['alertname=Disk'], max_hold: 0s}]}", entries, defaults())
	if r.Route != "" || !strings.Contains(fmt.Sprint(r.Notes), "--relax-strict-routes") {
		t.Errorf("notes %q:\n%s", r.Notes, r.Config)
	}
}

func TestSlowFlapperGetsMaxResolveAfter(t *testing.T) {
	t.Parallel()
	opts := defaults()
	opts.MaxFlapping = time.Hour
	entries := fires(disk, 0, 15, 55, 70, 110, 125, 165, 180, 220, 235)
	const file = "route: {cooldown: 4h, max_resolve_after: 10m, max_hold: 0s}"
	if r := tuned(t, file, entries, opts); r.Recommended.Pages >= r.Current.Pages || !strings.Contains(r.Config, "max_resolve_after: 1h") {
		t.Errorf("from %+v to %+v:\n%s", r.Current, r.Recommended, r.Config)
	}
}

func TestHeldOpeningThatMayFoldIsPaged(t *testing.T) {
	t.Parallel()
	if f := measured(t, "route: {storm: {}}", fires(disk, 0, 1, 10, 30)); f.Pages != 2 || f.Unpaged != 0 || f.LongestDelay != 10*time.Minute {
		t.Errorf("got %+v", f)
	}
}

func TestSlackPostsAreNotPages(t *testing.T) {
	t.Parallel()
	const file = "route: {destinations: [chat]}\ndestinations: [{name: chat, slack: {webhook_url: 'http://127.0.0.1:1'}}]"
	if r := tuned(t, file, flaps(disk), defaults()); r.Current.Pages != 0 || r.Current.Posts != 4 || r.Recommended.Posts != 1 {
		t.Errorf("from %+v to %+v", r.Current, r.Recommended)
	}
}

func TestNoisyStrictRouteNamesTheFlag(t *testing.T) {
	t.Parallel()
	r := tuned(t, "route: {routes: [{matchers: ['alertname=Disk'], max_hold: 0s}]}", flaps(disk), defaults())
	if notes := fmt.Sprint(r.Rules[0].Notes); !strings.Contains(notes, "at 4 pages. With --relax-strict-routes it could be 1 page.") {
		t.Error(notes)
	}
}
