package replay_test

import (
	"testing"

	"github.com/alertgate/alertgate/internal/offline/replay"
)

const storms = "fingerprint: {version: 2, fields: [{name: rule, from: [alertname]}, {name: pod, from: [pod]}]}" +
	"\nroute: {destinations: [pager], storm: {after: 1}}"

func TestFoldedPagesAreDelayedAndNotLost(t *testing.T) {
	for name, c := range map[string]struct {
		events                        []string
		opened, folded, delayed, same int
		naming                        replay.Naming
	}{
		"a storm":       {[]string{"0s +a", "1s +b", "2s +c", "20m -a", "20m -b", "20m -c"}, 2, 2, 2, 1, replay.Naming{Late: 2, LongestSeconds: 30}},
		"one alone":     {[]string{"0s +a", "1s +b", "20m -a", "20m -b"}, 2, 0, 1, 1, replay.Naming{Late: 1, LongestSeconds: 30}},
		"a late one":    {[]string{"0s +a", "1s +b", "2s +c", "1m +d", "20m -a", "20m -b", "20m -c", "20m -d"}, 2, 3, 2, 2, replay.Naming{Late: 3, LongestSeconds: 300}},
		"late and gone": {[]string{"0s +a", "1s +b", "2s +c", "1m +d", "2m -d", "20m -a", "20m -b", "20m -c"}, 2, 3, 2, 2, replay.Naming{Late: 2, Never: 1, LongestSeconds: 60}},
	} {
		r := run(t, story(c.events...), parse(t, storms), parse(t, byPod))
		a := r.Against
		if r.Opened != c.opened || r.Resolved != c.opened || r.Folded != c.folded || r.Naming != c.naming || a.Delayed != c.delayed || a.Same != c.same || a.Lost+a.Gained+r.Held != 0 {
			t.Errorf("%s:\n%s", name, r.Text("no storms"))
		}
	}
}

func TestAgainstWaitsForThePageThatNamesANewRule(t *testing.T) {
	const route = "destinations: [one], routes: [{matchers: [team=web], destinations: [two]}]"
	source := teamStory("0s +Down db a", "1s +Slow db b", "2s +Slow db c", "1m +Slow db d", "2m +Loss db e", "2m +Full db f", "2m +Loss web g")
	r := run(t, source, parse(t, ownConfig(route+", storm: {after: 1}", true)), parse(t, ownConfig(route, true)))
	if a := r.Against; a.Same != 3 || a.Delayed != 4 || a.Lost+a.Gained != 0 || a.Examples.Delayed[0].ShiftSeconds != 211 {
		t.Error(r.Text("no storms"))
	}
}

func TestASpreadIsOneEscalation(t *testing.T) {
	cfg := parse(t, "route: {destinations: [pager], spread: {factor: 2, min_members: 2}}")
	r := run(t, story("0s +a", "10m +b", "20m -a", "20m -b"), cfg, nil)
	if r.Counts != (replay.Counts{Opened: 1, Escalated: 1, Resolved: 1, Reach: r.Reach}) || r.Pages != 2 || r.Naming != (replay.Naming{}) {
		t.Error(r.Text(""))
	}
}

func TestAgainstCountsTheTimeUntilAMemberIsNamed(t *testing.T) {
	source := story("0s +a", "10m +b", "50m -b", "55m -a")
	r := run(t, source, parse(t, "route: {destinations: [pager], news_after: 1h}"), parse(t, ""))
	if r.Naming != (replay.Naming{Never: 1, LongestSeconds: 2400}) || r.Against.Naming != (replay.Naming{Late: 1, LongestSeconds: 300}) {
		t.Error(r.Text("news"))
	}
}
