package tune

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/routing"
)

var (
	disk    = model.LabelSet{"alertname": "Disk"}
	roughly = cmp.Options{cmpopts.EquateApprox(0, 1e-9), cmp.AllowUnexported(Figures{})}
)

func TestFigures(t *testing.T) {
	t.Parallel()
	warning, critical := disk.Merge(model.LabelSet{"severity": "warning"}), disk.Merge(model.LabelSet{"severity": "critical"})
	for name, c := range map[string]struct {
		entries []history.Entry
		want    Figures
	}{
		"back before it closes":       {fires(disk, 0, 1, 4, 5), Figures{Other: 1, ClearHours: 0.15}},
		"back and staying":            {fires(disk, 0, 1, 10, 30), Figures{Other: 2, LongestDelay: 10 * time.Minute, ClearHours: 0.2}},
		"back and gone":               {fires(disk, 0, 1, 10, 12), Figures{Other: 1, Unpaged: 1, ClearHours: 0.1}},
		"clear at the deadline":       {fires(disk, 0, 1, 10, 19, 23, 30), Figures{Other: 2, LongestDelay: 13 * time.Minute, ClearHours: 0.2}},
		"an escalation that is held":  {merged(fires(warning, 0, 40), fires(critical, 1, 2, 10, 40)), Figures{Other: 3, LongestDelay: 10 * time.Minute, ClearHours: 0.1}},
		"two waits, far enough apart": {fires(disk, 0, 1, 10, 12, 20, 22), Figures{Other: 1, Unpaged: 2, ClearHours: 0.1}},
	} {
		if diff := cmp.Diff(c.want, measured(t, plain, c.entries), roughly); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestPrintedConfigKeepsThePromise(t *testing.T) {
	t.Parallel()
	for name, file := range map[string]string{
		"empty":                          "",
		"comments":                       "# nothing yet\n---\n",
		"null keys":                      "route:\n  routes:\n",
		"overrides of its own":           "overrides:\n  - {matchers: team=a, cooldown: 3h}\nroute: {<<: {cooldown: 2h}}",
		"no last line break":             "route: {} # all",
		"JSON":                           `{"route": {"cooldown": "30m", "routes": [{"matchers": "team=a"}]}}`,
		"CRLF":                           "\ufeffroute:\r\n\r\n  cooldown: 30m\r\n",
		"one incident for several rules": "fingerprint: {fields: [{name: team, from: [team]}]}",
		"branches": destinations + `
canary: {min_suppressed: 1}
route:
  destinations: [chat]
  routes:
    - {matchers: ['alertname="C"'], destinations: []}
    - {matchers: ['team="a"'], destinations: [team], continue: Yes}
    - min_severity: critical
      destinations: [pager]
      max_hold: 0s
      routes: [{matchers: ['team="b"'], destinations: [pager, team]}]
    - {matchers: ['alertname="B"'], cooldown: 2h}`,
		"anchors": destinations + `
route:
  destinations: [chat]
  routes:
    - &a
      matchers: &m ['team="a"']
      routes: &children [{min_severity: critical, destinations: [pager]}]
    - {<<: *a, matchers: ['team="b"'], destinations: [team]}
    - {matchers: ['alertname="A"'], resolve_after: &r 7m}
    - {matchers: ['alertname="B"'], resolve_after: *r, routes: *children}
first_seen: [{kind: k, matchers: *m, fields: [{name: n, from: [alertname]}], continue: true, destinations: [chat]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sets, entries := randomHistory()
			report := tuned(t, file, entries, defaults())
			if report.Recommended.Other >= report.Current.Other || report.Recommended.Unpaged > report.Current.Unpaged {
				t.Errorf("from %+v to %+v is no gain", report.Current, report.Recommended)
			}
			got := []Figures{measured(t, file, entries), measured(t, report.Config, entries)}
			if diff := cmp.Diff([]Figures{report.Current, report.Recommended}, got, roughly); diff != "" {
				t.Errorf("promised against replayed: %s\n%s", diff, report.Config)
			}

			before, after := parsed(t, file), parsed(t, report.Config)
			if len(after.Warnings) > len(before.Warnings) {
				t.Errorf("new warnings: %q", after.Warnings)
			}
			for _, set := range sets {
				for level := routing.Info; level <= routing.Critical; level++ {
					was, is := before.Router.Route(set, level), after.Router.Route(set, level)
					if diff := cmp.Diff(was, is, cmpopts.IgnoreFields(routing.Policy{}, "Cooldown", "MaxHold", "ResolveAfter", "MaxResolveAfter", "NewsAfter", "Storm"), cmpopts.EquateEmpty()); diff != "" {
						t.Errorf("%v at %v is routed otherwise: %s\n%s", set, level, diff, report.Config)
					}
				}
			}
		})
	}
}

func randomHistory() (sets []model.LabelSet, entries []history.Entry) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []model.LabelValue{"A", "B", "C"} {
		for _, team := range []model.LabelValue{"a", "b", "c"} {
			for _, severity := range []model.LabelValue{"warning", "critical"} {
				set := model.LabelSet{"alertname": name, "team": team, "job": team, "severity": severity}
				minutes := []int{random.IntN(60)}
				for range 5 {
					minutes = append(minutes, minutes[len(minutes)-1]+1+random.IntN(25))
				}
				sets, entries = append(sets, set), merged(entries, fires(set, minutes...))
			}
		}
	}
	return sets, entries
}

func TestLimits(t *testing.T) {
	t.Parallel()
	brief := fires(disk, 0, 1, 40, 42, 80, 82) // too far apart for any resolve_after
	for name, c := range map[string]struct {
		delay   time.Duration
		unpaged int
		pages   int
	}{
		"no delay":            {0, 9, 2}, // as it is: a longer cooldown would need a hold
		"no problem unpaged":  {time.Hour, 0, 3},
		"one problem unpaged": {time.Hour, 1, 2},
		"room for both":       {time.Hour, 2, 1},
	} {
		opts := defaults()
		opts.MaxDelay, opts.MaxUnpaged = &c.delay, &c.unpaged
		if got := tuned(t, plain, brief, opts).Recommended; got.Other != c.pages || got.LongestDelay > c.delay || got.Unpaged > c.unpaged {
			t.Errorf("%s: got %+v, want %d pages", name, got, c.pages)
		}
	}
}

func TestTieKeepsTheFileAndWarnsOfShortResolveAfter(t *testing.T) {
	t.Parallel()
	const file = "route:\n\n    resolve_after: 1m # as typed\n"
	report := tuned(t, file, fires(disk, 0, 5), defaults())
	if report.Config != file || report.Overrides != "" {
		t.Errorf("changed to %q", report.Config)
	}
	if notes := fmt.Sprint(report.Rules[0].Notes); !strings.Contains(notes, "resolve_after: 1m, which is not above a group_interval of 5m") {
		t.Errorf("notes: %s", notes)
	}
}

func TestStrictRouteIsRelaxedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	const file = destinations + "route: {destinations: [chat], routes: [{min_severity: critical, max_hold: 0s, destinations: [pager]}]}"
	critical := disk.Merge(model.LabelSet{"severity": "critical", "job": "db"})
	for _, relax := range []bool{false, true} {
		opts := defaults()
		opts.RelaxStrict = relax
		report := tuned(t, file, merged(flaps(disk), flaps(critical)), opts)
		was, is := parsed(t, file).Router.Route(critical, routing.Critical), parsed(t, report.Config).Router.Route(critical, routing.Critical)
		if changed := was[0] != is[0]; changed != relax || report.Overrides == "" {
			t.Errorf("with relax %v:\n%s", relax, report.Config)
		}
	}
}

func TestAStrictRouteProtectsADestinationThatItShares(t *testing.T) {
	t.Parallel()
	entries := merged(flaps(disk), fires(disk.Merge(model.LabelSet{"severity": "critical", "job": "db"}), 0, 1))
	if r := tuned(t, "route: {routes: [{min_severity: critical}]}", entries, defaults()); strings.Contains(r.Overrides, "resolve_after") {
		t.Error(r.Overrides)
	}
}

func TestTuningAgainAddsALaterOverride(t *testing.T) {
	t.Parallel()
	first := tuned(t, "", flaps(disk), defaults())
	second := tuned(t, first.Config, fires(disk, 0, 15, 40, 60), defaults())
	if want := first.Config + "  - matchers: ['alertname=\"Disk\"']\n    resolve_after: 30m\n"; second.Config != want {
		t.Errorf("from\n%sto\n%s", first.Config, second.Config)
	}
}

func TestRuleNamesStayText(t *testing.T) {
	t.Parallel()
	for _, name := range []model.LabelValue{
		"", `a",b="c`, `back\`, `\n`, "x'\n- destinations: []", "\x1b[2J\u202e\t", "<script>alert(1)</script>", ".*", "{磁盘} #", " padded ",
	} {
		report := tuned(t, "", merged(flaps(model.LabelSet{"alertname": name, "job": "j"}), fires(disk, 0, 1)), defaults())
		router := parsed(t, report.Config).Router
		for value, want := range map[model.LabelValue]time.Duration{name: 15 * time.Minute, name + "x": 6 * time.Minute} {
			if got := router.Route(model.LabelSet{"alertname": value}, routing.Error)[0].Policy.ResolveAfter; got != want {
				t.Errorf("%q has resolve_after %v:\n%s", value, got, report.Config)
			}
		}
		var text, page strings.Builder
		if report.WriteText(&text) != nil || report.WriteHTML(&page) != nil {
			t.Fatalf("%q: no report", name)
		}
		if strings.ContainsAny(text.String()+report.Config+page.String(), "\x1b\u202e\t") || strings.Contains(page.String(), "<script") {
			t.Errorf("%q got through", name)
		}
	}
}

func TestHistoryPastTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	_, err := collect(t.Context(), history.Of(flaps(disk)), &Document{config: parsed(t, "")}, defaults(), 7)
	if err == nil || !strings.Contains(err.Error(), "over 7 alerts") {
		t.Errorf("got %v", err)
	}
}
