package routing_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/routing"
)

func matchers(tb testing.TB, lines ...string) routing.Matchers {
	tb.Helper()
	m, err := routing.ParseMatchers(lines...)
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

// newRouter gives each route its own cooldown, which shows whose policy a target has.
func newRouter(tb testing.TB) *routing.Router {
	tb.Helper()
	route := func(seconds time.Duration, matcher string, destinations ...string) routing.Route {
		return routing.Route{Matchers: matchers(tb, matcher), Destinations: destinations, Policy: routing.Policy{Cooldown: seconds * time.Second}}
	}
	audit := route(2, `audit="yes"`, "log", "chat", "log")
	audit.Continue = true
	team := route(3, `team="pay"`, "pay-chat")
	page := route(4, "", "pager", "chat")
	page.MinSeverity = routing.Error
	team.Routes = []routing.Route{route(5, `env="dev"`), page}
	root := route(1, "", "chat")
	root.Routes = []routing.Route{audit, team, route(6, `team=~"p.*"`, "other")}
	return routing.New(routing.Config{Root: root, Escalations: map[string]routing.Escalation{"pager": routing.Reopen}})
}

func TestRoute(t *testing.T) {
	t.Parallel()
	router := newRouter(t)
	for name, tc := range map[string]struct {
		labels model.LabelSet
		want   string
	}{
		"no child matches":         {model.LabelSet{}, "chat 1s"},
		"the first match wins":     {model.LabelSet{"team": "pay", "severity": "warning"}, "pay-chat 3s"},
		"a later sibling":          {model.LabelSet{"team": "platform"}, "other 6s"},
		"min_severity, overridden": {model.LabelSet{"team": "pay", "severity": "P1"}, "pager 4s reopen, chat 4s"},
		"discarded":                {model.LabelSet{"team": "pay", "env": "dev"}, ""},
		"continue skips the root":  {model.LabelSet{"audit": "yes"}, "log 2s, chat 2s"},
		"the first policy wins":    {model.LabelSet{"audit": "yes", "team": "pay"}, "log 2s, chat 2s, pager 4s reopen"},
		"a discard undoes nothing": {model.LabelSet{"audit": "yes", "team": "pay", "env": "dev"}, "log 2s, chat 2s"},
		"merging shares no memory": {model.LabelSet{"audit": "yes", "team": "platform"}, "log 2s, chat 2s, other 6s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var got []string
			for _, target := range router.Route(tc.labels, router.Severity(tc.labels)) {
				got = append(got, strings.TrimSpace(fmt.Sprintln(target.Destination, target.Policy.Cooldown, target.Policy.Escalation)))
			}
			if diff := cmp.Diff(tc.want, strings.Join(got, ", ")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTrace(t *testing.T) {
	t.Parallel()
	want := []routing.Match{
		{Path: "route.routes[0]", Matchers: `audit="yes"`, Destinations: []string{"log", "chat", "log"}, Policy: routing.Policy{Cooldown: 2 * time.Second}},
		{Path: "route.routes[1].routes[1]", MinSeverity: routing.Error, Destinations: []string{"pager", "chat"}, Policy: routing.Policy{Cooldown: 4 * time.Second}},
	}
	if diff := cmp.Diff(want, newRouter(t).Trace(model.LabelSet{"audit": "yes", "team": "pay"}, routing.Critical)); diff != "" {
		t.Error(diff)
	}
}

func TestMatcherSyntax(t *testing.T) {
	t.Parallel()
	labels := model.LabelSet{"team": "pay ments", "service.name": "cart", "地域": "東京", "code": "503"}
	for line, want := range map[string]bool{
		`team = pay ments`:             true,
		`{code="503", team!="x"}`:      true,
		`service.name="cart"`:          true,
		`"地域"="東京"`:                    true,
		`code=~"\d+"`:                  true,
		`absent=""`:                    true,
		`team=~"pay"`:                  false,
		`code="503", team!~"pay.*nts"`: false,
	} {
		if got := matchers(t, line).Matches(labels); got != want {
			t.Errorf("%s matches: %t, want %t", line, got, want)
		}
	}
}

func TestSeverity(t *testing.T) {
	t.Parallel()
	router := routing.New(routing.Config{
		SeverityLabel: "priority", DefaultSeverity: routing.Warning,
		Aliases: map[string]routing.Severity{"HIGH": routing.Critical, "fyi": routing.Info},
	})
	for value, want := range map[model.LabelValue]routing.Severity{
		" Critical ": routing.Critical, "SEV2": routing.Error, "high": routing.Critical, "FYI": routing.Info, "odd": routing.Warning, "": routing.Warning,
	} {
		if got := router.Severity(model.LabelSet{"priority": value, "severity": "info"}); got != want {
			t.Errorf("%q is %s, want %s", value, got, want)
		}
	}
}

func TestSeverityRoundTripsAsText(t *testing.T) {
	t.Parallel()
	for level := range routing.Critical + 1 {
		text, _ := level.MarshalText()
		got := routing.Warning
		if err := got.UnmarshalText(text); err != nil || got != level {
			t.Errorf("%q reads as %s, %v", text, got, err)
		}
	}
	if _, err := routing.ParseSeverity("page"); err == nil {
		t.Error("an alias was taken for a level")
	}
}

func TestShadows(t *testing.T) {
	t.Parallel()
	later := routing.Route{Matchers: matchers(t, `a="1"`, `b="2"`), MinSeverity: routing.Error}
	for name, tc := range map[string]struct {
		earlier routing.Route
		want    bool
	}{
		"catch-all":       {routing.Route{}, true},
		"fewer matchers":  {routing.Route{Matchers: matchers(t, `b=2`), MinSeverity: routing.Error}, true},
		"continues":       {routing.Route{Continue: true}, false},
		"other matcher":   {routing.Route{Matchers: matchers(t, `b!="2"`)}, false},
		"higher severity": {routing.Route{MinSeverity: routing.Critical}, false},
	} {
		if got := tc.earlier.Shadows(later); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func BenchmarkRoute(b *testing.B) {
	router := newRouter(b)
	labels := model.LabelSet{"team": "pay", "severity": "critical"}
	b.ReportAllocs()
	for b.Loop() {
		router.Route(labels, router.Severity(labels))
	}
}

func TestKnowsSeverity(t *testing.T) {
	router := routing.New(routing.Config{Aliases: map[string]routing.Severity{"Wake": routing.Critical}})
	for value, want := range map[string]bool{"error": true, " PAGE ": true, "wake": true, "urgent": false, "": false} {
		if got := router.KnowsSeverity(value); got != want {
			t.Errorf("KnowsSeverity(%q) = %t, want %t", value, got, want)
		}
	}
}

func TestAReservedNameGoesOnlyToRoutesThatNameIt(t *testing.T) {
	for matcher, want := range map[string]int{
		`alertname="Watchdog"`: 1, `alertname=~"Other|Watchdog"`: 1, `alertname=~"(?i)watchdog"`: 1,
		`alertname=~".+"`: 0, `alertname!="Other"`: 0, `alertname!="Watchdog"`: 0, `team="a"`: 0,
	} {
		child := routing.Route{Matchers: matchers(t, matcher), Routes: []routing.Route{{Destinations: []string{"drill"}}}}
		router := routing.New(routing.Config{Root: routing.Route{Destinations: []string{"chat"}, Routes: []routing.Route{child}}, Reserved: []model.LabelValue{"Watchdog"}})
		if got := router.Route(model.LabelSet{"alertname": "Watchdog", "team": "a"}, routing.Info); len(got) != want {
			t.Errorf("under %s it goes to %v", matcher, got)
		}
	}
}
