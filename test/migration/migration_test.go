// Package migration imports generated Alertmanager configurations, and replays outages through them.
package migration

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/history"
	"github.com/alertgate/alertgate/internal/offline/importer"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

var (
	importedAt    = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	importedTeams = []string{"ant", "bee", "cat", "dog"}
)

func TestWhoeverAlertmanagerWouldWakeIsWokenInTimeOrTheReportSaidSo(t *testing.T) {
	var pages, later, stayed int
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 23))
		original, entries := generateAlertmanagerConfig(random), generateOutages(random)
		before, err := amconfig.Parse([]byte(original), "am.yml", t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		result, err := importer.Convert(before, importer.Options{Now: importedAt})
		if err != nil {
			t.Fatal(err)
		}
		m, err := replay.NewMigration(before, result)
		if err != nil {
			t.Fatal(err)
		}
		report, err := replay.RunMigration(t.Context(), history.Of(entries), m.Imported, m)
		if err != nil {
			t.Fatal(err)
		}
		faults := slices.Concat(latePages(report.Alertmanager, before, result), hiddenPages(m, result, entries))
		if len(faults) > 0 {
			t.Fatalf("seed %d: %s\n%s\n%s", seed, faults[0], original, result.Gate)
		}
		pages, later, stayed = pages+report.Alertmanager.Pages, later+len(report.Alertmanager.Later), stayed+report.Alertmanager.Stayed.Pages
	}
	if later == 0 || stayed == 0 || stayed > pages/4 {
		t.Errorf("of %d pages, %d came later and %d stayed with Alertmanager; want some of each, and most to move", pages, later, stayed)
	}
}

// latePages lists the pages that are lost, or later than the report said.
func latePages(am *replay.AlertmanagerAlone, before *amconfig.Config, result *importer.Result) (faults []string) {
	said := func(line int, words string) bool {
		return slices.ContainsFunc(result.Notes, func(n importer.Note) bool {
			return n.Topic == importer.Less && n.Line == line && strings.Contains(n.Text, words)
		})
	}
	for _, p := range slices.Concat(am.NotSent, am.Later) {
		folded := p.ShiftSeconds > 0 && p.ShiftSeconds <= 300 && said(before.Receiver(p.Receiver).Line, "waits up to 5m")
		if !folded {
			faults = append(faults, fmt.Sprintf("lost or late: %+v", p))
		}
	}
	return faults
}

// hiddenPages lists what a replay cannot see, since it takes any open page of a rule as
// a page for it: an incident, a storm or a timer that spans what Alertmanager kept apart.
func hiddenPages(m replay.Migration, result *importer.Result, entries []history.Entry) (faults []string) {
	type incidentAt struct {
		fingerprint fingerprint.Fingerprint
		route       *amconfig.Route
	}
	groups, routesOf := map[incidentAt]string{}, map[string][]*amconfig.Route{}
	cfg := m.Imported
	for _, entry := range entries {
		labels := entry.Payload.Alerts[0].Labels
		routes, id := m.Before.Route.Match(labels), cfg.Scheme.Of(labels)
		fault := func(what string) { faults = append(faults, fmt.Sprintf("%s: %s", labels, what)) }
		routes = slices.DeleteFunc(routes, func(route *amconfig.Route) bool {
			return !slices.ContainsFunc(result.Moves, func(move importer.Move) bool { return move.Receiver == route.Receiver })
		})
		for _, route := range routes {
			same := fmt.Sprint(id, labels["severity"])
			if other := routesOf[same]; other != nil && !slices.Equal(other, routes) {
				fault("shares an incident with an alert of another route")
			}
			routesOf[same] = routes
			group := route.GroupLabels(labels)
			delete(group, "severity")
			if other, seen := groups[incidentAt{id, route}]; seen && other != group.String() {
				fault("shares an incident with the group " + other)
			}
			groups[incidentAt{id, route}] = group.String()

			options := m.Before.Receiver(route.Receiver).Integrations[0].Block()
			policy := cfg.Router.RouteVia(routing.Via{Receiver: route.Receiver}, labels, cfg.Router.Severity(labels))[0].Policy
			switch folds := policy.Storm != (routing.Storm{}); {
			case folds && strings.HasPrefix(options.Get("routing_key").Text(""), "R"):
				fault("may be folded, though PagerDuty routes its key")
			case folds && strings.Contains(options.Get("group").Text(""), ".zone") && !slices.Contains(policy.Storm.By.Names(), "zone"):
				fault("may be folded with another zone")
			case policy.MaxHold > 0 || policy.ResolveAfter > 16*time.Minute:
				fault(fmt.Sprintf("is held or kept open by %+v", policy))
			case len(routes) == 1 && (policy.RemindEvery != route.RepeatInterval || policy.StaleAfter <= route.RepeatInterval):
				fault(fmt.Sprintf("has another route's timers: %+v", policy))
			}
		}
	}
	return faults
}

func oneOf(random *rand.Rand, values ...string) string { return values[random.IntN(len(values))] }

// generateAlertmanagerConfig gives each team a pager. Some share a key, and some have a slow route.
func generateAlertmanagerConfig(random *rand.Rand) string {
	grouping := func() string {
		return oneOf(random, "alertname", "alertname, instance", "alertname, zone", "instance", "'...'")
	}
	var routes, receivers strings.Builder
	for i, team := range append([]string{"ops"}, importedTeams...) {
		key := oneOf(random, team, team, "shared", "Rglobal")
		fmt.Fprintf(&receivers, "  - {name: %s, pagerduty_configs: [{routing_key: %s%s}]}\n", team, (key + strings.Repeat("0", 32))[:32],
			oneOf(random, "", ", group: '{{ .CommonLabels.zone }}'", ", details: {owner: "+team+"}"))
		if i == 0 {
			continue
		}
		fmt.Fprintf(&routes, "    - {receiver: %s, matchers: [%s]%s%s%s}\n", team,
			oneOf(random, "team="+team, "team="+team, "team="+team+", severity=critical", `'instance=~"a|b"'`),
			oneOf(random, "", ", group_by: ["+grouping()+"]"), oneOf(random, "", "", "", ", continue: true"),
			oneOf(random, "", ", routes: [{matchers: [alertname=CertExpires], group_interval: 12h, repeat_interval: 1d}]", ", repeat_interval: 30m"))
	}
	return fmt.Sprintf("global: {pagerduty_url: 'http://127.0.0.1:9'}\nroute:\n  receiver: ops\n  group_by: [%s]\n  routes:\n%sreceivers:\n%s", grouping(), &routes, &receivers)
}

// generateOutages returns two bursts of alerts, six hours apart.
func generateOutages(random *rand.Rand) (entries []history.Entry) {
	for _, burst := range []time.Time{importedAt, importedAt.Add(6 * time.Hour)} {
		for range 20 {
			labels := model.LabelSet{}
			for _, label := range [][]string{
				{"alertname", "Down", "Down", "DiskFull", "CertExpires"},
				{"severity", "critical", "critical", "warning"},
				{"instance", "a", "b", "c"},
				{"zone", "east", "west"},
				append([]string{"team", "none"}, importedTeams...),
			} {
				labels[model.LabelName(label[0])] = model.LabelValue(oneOf(random, label[1:]...))
			}
			start := burst.Add(time.Duration(random.IntN(1200)) * time.Second)
			end := start.Add(time.Duration(2+random.IntN(60)) * time.Minute)
			entries = append(entries,
				history.Entry{At: start, Payload: receiver.Payload{Alerts: []receiver.Alert{{Labels: labels}}}},
				history.Entry{At: end, Payload: receiver.Payload{Alerts: []receiver.Alert{{Labels: labels, Resolved: true}}}})
		}
	}
	slices.SortStableFunc(entries, func(a, b history.Entry) int { return a.At.Compare(b.At) })
	return entries
}
