package importer

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
)

// outcome is an import, loaded.
type outcome struct {
	*Result
	cfg    *config.Config
	after  *amconfig.Config
	report string
}

func tryImport(t *testing.T, original, overlay string, replaced []byte) (*Result, error) {
	t.Helper()
	dir := t.TempDir()
	if err := writeAll(dir, []File{{"am.yml", []byte(loopback + original)}, {"ours.yml", []byte(overlay)}}); err != nil {
		t.Fatal(err)
	}
	return convertFile(filepath.Join(dir, "am.yml"), Options{Overlay: filepath.Join(dir, "ours.yml"), Replaced: replaced, Now: monday})
}

func importWith(t *testing.T, original, overlay string, replaced []byte) (o outcome) {
	t.Helper()
	var err error
	if o.Result, err = tryImport(t, original, overlay, replaced); err != nil {
		t.Fatalf("with the overlay %s: %v", overlay, err)
	}
	if o.cfg, err = config.Parse(o.Gate, GateFile, ""); err != nil {
		t.Fatal(err)
	}
	if o.after, err = amconfig.Parse(o.Alertmanager, AlertmanagerFile, ""); err != nil {
		t.Fatal(err)
	}
	var report strings.Builder
	o.Report(&report, "am.yml")
	o.report = report.String()
	return o
}

func TestABeatReachesAlertgateOrTheReportSaysThatNoneDoes(t *testing.T) {
	const receivers = "\nreceivers: [{name: a, pagerduty_configs: [{routing_key: a}]}, {name: 'null'}, {name: mail, email_configs: [{to: a}]}]"
	const beat = "alertname=Watchdog severity=none env=live"
	for _, c := range []struct {
		route, keeps string
		heard        bool
	}{
		{"{receiver: a, routes: [{match: {alertname: Watchdog}, receiver: 'null'}]}", "null", true},
		{"{receiver: a, routes: [{match_re: {alertname: InfoInhibitor|Watchdog}, receiver: 'null'}]}", "null", true},
		{"{receiver: mail, routes: [{match: {env: live}, receiver: a, routes: [{match: {alertname: Watchdog}, receiver: mail}]}]}", "mail", true},
		{"{receiver: a}", "a", true},
		{"{receiver: mail, routes: [{match: {severity: critical}, receiver: a}]}", "mail", false},
	} {
		o := importWith(t, "route: "+c.route+receivers, "", nil)
		toGate, heard := o.after.WebhooksTo(o.WebhookURL), false
		var reached []string
		for _, route := range o.after.Route.Match(alert(beat)) {
			reached = append(reached, route.Receiver)
			if all := o.after.Receiver(route.Receiver).Integrations; len(all) > 0 && toGate[&all[len(all)-1]] {
				sources, routed := heartbeat.SourcesOf(o.cfg, route.Receiver, alert(beat))
				heard = len(sources) > 0 && !routed
			}
		}
		if heard != c.heard || !slices.Contains(reached, c.keeps) || strings.Contains(o.report, "No route brings alertgate a heartbeat") == heard {
			t.Errorf("%s: heard: %t, reaches %q, and the report is\n%s", c.route, heard, reached, o.report)
		}
		if o.cfg.Heartbeats[0].MissingFor != 0 {
			t.Errorf("%s: a silence on the beat would page", c.route)
		}
		if got := o.after.Route.Match(alert("alertname=InfoInhibitor severity=none")); len(got) != 1 {
			t.Errorf("%s: what is no beat ends at %d routes", c.route, len(got))
		}
	}
	off := importWith(t, "route: {receiver: a, routes: [{match: {alertname: Watchdog}, receiver: 'null'}]}"+receivers, "heartbeats: []", nil)
	if got := targets(off.cfg, "alertgate-heartbeat", beat); len(got) > 0 || len(off.cfg.Warnings) > 0 {
		t.Errorf("with no heartbeat, a copy goes to %+v, and the warnings are %v", got, off.cfg.Warnings)
	}
}

func TestImportingAgainRaisesTheVersionOnlyIfTheFieldsChange(t *testing.T) {
	// The whole of this does not load until its placeholder is filled in.
	const receivers = "\nreceivers:\n- name: a\n  pagerduty_configs:\n  - routing_key: {{ .Values.key }}\n"
	const own = "fingerprint: {fields: [{name: zone, from: [zone]}]}"
	var replaced []byte
	for i, c := range []struct {
		groupBy, overlay string
		version          int
	}{
		{"alertname", "", 2},
		{"alertname", "", 2},
		{"team", "", 3},
		{"team", "", 3},
		{"team, shard", "", 4},
		{"team, shard", "", 4},
		{"alertname", "", 5},
		{"team", "", 6},
		{"team", own, 7},
		{"team", own, 7},
		{"team", "fingerprint: {version: 20}", 20},
		{"team", "", 20},
	} {
		o := importWith(t, "route: {receiver: a, group_by: ["+c.groupBy+"]}"+receivers, c.overlay, replaced)
		if replaced = o.Files[0].Data; i%2 == 0 {
			replaced = []byte(strings.ReplaceAll(string(replaced), "\n", "\r\n"))
		}
		if got := o.cfg.Scheme.Version(); got != c.version {
			t.Fatalf("import %d has version %d, want %d:\n%s", i, got, c.version, o.report)
		}
	}
	_, err := tryImport(t, "route: {receiver: a, group_by: [shard]}"+receivers, "fingerprint: {version: 20}", replaced)
	if err == nil || !strings.Contains(err.Error(), "remove fingerprint.version") {
		t.Errorf("the overlay keeps a version that alertgate would refuse: %v", err)
	}
}

const threeTeams = `route:
  receiver: a
  routes:
    - {match: {team: b}, receiver: b, repeat_interval: 1d, routes: [{match: {slow: 'yes'}, group_interval: 10m}]}
    - {match: {team: pods}, receiver: chat, group_by: [pod]}
    - {match: {team: runs}, receiver: chat, group_by: [run_id]}
    - {match: {team: all}, receiver: chat, group_by: ['...']}` + twoPagers

func TestEachPieceOfAdviceWorksAsAnOverlay(t *testing.T) {
	splits := func(team, label string) func(*config.Config) bool {
		apart := func(cfg *config.Config, pairs string) bool {
			return cfg.Scheme.Of(alert(pairs+"=1")) != cfg.Scheme.Of(alert(pairs+"=2"))
		}
		return func(cfg *config.Config) bool {
			return apart(cfg, "team="+team+" "+label) && !apart(cfg, "team=b "+label) && apart(cfg, "job") && apart(cfg, "team")
		}
	}
	undone := map[string]func(*config.Config) bool{
		"back within resolve_after": func(cfg *config.Config) bool { return targets(cfg, "b", "team=b slow=yes")[0].Policy.ResolveAfter == 0 },
		"has only Slack":            func(cfg *config.Config) bool { return targets(cfg, "chat", "severity=warning")[0].Policy.MaxHold == 0 },
		"After 2 new incidents": func(cfg *config.Config) bool {
			return targets(cfg, "b", "team=b slow=yes")[0].Policy.Storm.After == 0 && targets(cfg, "a", "")[0].Policy.Storm.After > 0
		},
		"a route that names them": func(cfg *config.Config) bool { return len(targets(cfg, "a", "alertname=Watchdog")) > 0 },
		"have stale_after":        func(cfg *config.Config) bool { return len(cfg.Alertmanagers) == 1 },
		`only in "pod"`:           splits("pods", "pod"),
		`only in "run_id"`:        splits("runs", "run_id"),
		"group_by: '...'":         splits("all", "disk"),
	}
	plain := importWith(t, threeTeams, "", nil)
	advice := regexp.MustCompile(`(?m)^(.*)To undo[^:]*: (.*)$`).FindAllStringSubmatch(plain.report, -1)
	if len(advice) != len(undone) {
		t.Fatalf("want %d pieces of advice in\n%s", len(undone), plain.report)
	}
	for about, works := range undone {
		i := slices.IndexFunc(advice, func(line []string) bool { return strings.Contains(line[1], about) })
		overlay := strings.NewReplacer("RECEIVER", "b", "URL", "'http://127.0.0.1:9'").Replace(advice[i][2])
		cfg := importWith(t, threeTeams, overlay, nil).cfg
		if works(plain.cfg) || !works(cfg) {
			t.Errorf("%s changes nothing", overlay)
		}
		for receiver, want := range map[string]string{"a": "a-pagerduty", "b": "b-pagerduty", "chat": "chat-slack"} {
			if got := targets(cfg, receiver, ""); len(got) != 1 || got[0].Destination != want {
				t.Errorf("with %s, %s goes to %+v", overlay, receiver, got)
			}
		}
	}
}

func TestARouteForAlertgateDownChoosesWhoIsToldOfAlertgate(t *testing.T) {
	o := importWith(t, "route: {receiver: a, routes: [{match: {alertname: AlertgateDown}, receiver: b}]}"+twoPagers, "", nil)
	direct := o.after.Receiver(o.after.Route.Match(alert("alertname=AlertgateOther"))[0].Receiver).Integrations
	if direct[0].Block().Get("routing_key").Text("") != "b" || !strings.Contains(o.report, `page "b"`) {
		t.Errorf("got\n%s%s", o.report, o.Alertmanager)
	}
}

func TestAnOverlaysNewRouteComesFirstAndNeedsDestinations(t *testing.T) {
	cfg := importWith(t, threeTeams, "route: {routes: [{matchers: [env=lab], destinations: [chat-slack]}]}", nil).cfg
	for pairs, want := range map[string]string{"env=lab": "chat-slack", "env=live": "b-pagerduty"} {
		if got := targets(cfg, "b", pairs)[0].Destination; got != want {
			t.Errorf("%s goes to %s", pairs, got)
		}
	}
	for _, route := range []string{"receivers: [a, b]", "receivers: [typo]", "matchers: [team=b]"} {
		if _, err := tryImport(t, threeTeams, "\nroute: {routes: [{"+route+", storm: false}]}", nil); err == nil || !strings.Contains(err.Error(), "ours.yml:2:") {
			t.Errorf("%s: %v", route, err)
		}
	}
}
