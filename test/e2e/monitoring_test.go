package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// query is PromQL, with the legend or the templates that show its result.
type query struct {
	Expr  string `json:"expr"`
	Shown string `json:"legendFormat"`
}

type alertRule struct {
	Alert, Expr         string
	Labels, Annotations map[string]string
}

func TestMonitoringNamesOnlyWhatIsExported(t *testing.T) {
	t.Parallel()
	alertmanager := rig.StartAlertmanager(t, "route: {receiver: nobody}\nreceivers: [{name: nobody}]")
	provider := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(provider.Close)
	// Nothing fires, so this also shows that the series exist before their first event.
	r := rig.Start(t, storeIn(servers.Redis(t))+fmt.Sprintf(`
alertmanagers: [{urls: [%q]}]
route: {destinations: [pager, chat]}
heartbeats: [{name: prometheus, matchers: ['alertname="Watchdog"'], ping_url: %[2]q}]
destinations:
  - {name: pager, pagerduty: {routing_key: key, url: %[2]q, api_token: token, api_url: %[2]q}}
  - {name: chat, slack: {token: xoxb-1, app_token: xapp-1, channel: "#alerts", api_url: %[2]q}}
`, alertmanager.URL, provider.URL))
	r.WaitHandedOver()
	r.Until("the heartbeats' sources are read", func() bool {
		now := exposition{}
		now.scrape(t, r.URL)
		return len(now["alertgate_heartbeat_sources"]) > 0
	})
	exported := exposition{"up": {{}}}
	exported.scrape(t, r.URL)
	exported.scrape(t, alertmanager.URL)

	queries := dashboardQueries(t)
	for _, rule := range monitoringRules(t) {
		queries = append(queries, query{rule.Expr, fmt.Sprint(rule.Labels, rule.Annotations)})
	}
	for _, q := range queries {
		if unknown := exported.unknownIn(q); len(unknown) > 0 {
			t.Errorf("%v not exported, in %s", unknown, q.Expr)
		}
	}

	mistaken := query{`sum by (reason) (alertgate_incidents{state="opne", kind!=""}) / alertgate_nothing`, "{{state}} {{ $labels.job2 }}"}
	want := []string{`state="opne"`, `kind!=""`, "alertgate_nothing", "reason", "job2"}
	if got := exported.unknownIn(mistaken); !slices.Equal(got, want) {
		t.Errorf("of the planted mistakes, %v were found, want %v", got, want)
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	t.Parallel()
	// The sources are read, since a metric with labels has no series until it is used.
	defined := map[string]bool{"build_info": true} // named by a library
	definition := regexp.MustCompile(`"alertgate_(\w+)"`)
	err := fs.WalkDir(os.DirFS("../.."), "internal", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, m := range definition.FindAllStringSubmatch(rig.ReadFile(t, path), -1) {
				defined[m[1]] = true
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	_, tables, _ := strings.Cut(rig.ReadFile(t, "docs/running-it.md"), "\n### Metrics\n")
	firstCells := strings.Join(regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(tables, -1), "")
	for _, m := range regexp.MustCompile("`(\\w+)(?:{[^}]*})?`").FindAllStringSubmatch(firstCells, -1) {
		if !defined[m[1]] {
			t.Errorf("docs/running-it.md lists alertgate_%s, which does not exist, or lists it twice", m[1])
		}
		delete(defined, m[1])
	}
	for name := range defined {
		t.Errorf("docs/running-it.md does not list alertgate_%s", name)
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	t.Parallel()
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, q := range dashboardQueries(t) {
		rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", i, strings.ReplaceAll(q.Expr, "$__rate_interval", "5m"))
	}
	promtool := exec.CommandContext(t.Context(), servers.Find(t, "promtool"), "check", "rules", "/dev/stdin")
	promtool.Stdin = strings.NewReader(rules)
	if output, err := promtool.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestMonitoringAlertsAreRoutedPastAlertgate(t *testing.T) {
	t.Parallel()
	amtool := servers.Find(t, "amtool")
	wantReceiver := func(receiver, name, severity string) {
		t.Helper()
		output, err := exec.CommandContext(t.Context(), amtool, "config", "routes", "test",
			"--config.file=../../examples/monitoring/alertmanager.yml", "--verify.receivers="+receiver,
			"alertname="+name, "severity="+severity).CombinedOutput()
		if err != nil {
			t.Errorf("%s (%s) does not go to %s alone: %v\n%s", name, severity, receiver, err, output)
		}
	}
	wantReceiver("alertgate", "DiskFull", "critical")
	for _, rule := range monitoringRules(t) {
		if rule.Alert == "Watchdog" {
			wantReceiver("alertgate,dead-mans-switch", rule.Alert, "none")
			continue
		}
		wantReceiver("direct-pager", rule.Alert, "critical")
		wantReceiver("direct-chat", rule.Alert, "warning")
	}
}

func monitoringRules(t *testing.T) (rules []alertRule) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []alertRule } }
	err := yaml.Unmarshal([]byte(rig.ReadFile(t, "examples/monitoring/rules.yml")), &file)
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	if err != nil || len(rules) == 0 {
		t.Fatalf("found %d rules: %v", len(rules), err)
	}
	return rules
}

func dashboardQueries(t *testing.T) (queries []query) {
	t.Helper()
	var dashboard struct {
		Panels     []struct{ Targets []query }
		Templating struct{ List []struct{ Query string } }
	}
	err := json.Unmarshal([]byte(rig.ReadFile(t, "examples/monitoring/dashboard.json")), &dashboard)
	for _, panel := range dashboard.Panels {
		queries = append(queries, panel.Targets...)
	}
	if err != nil || len(queries) == 0 {
		t.Fatalf("found %d queries: %v", len(queries), err)
	}
	for _, variable := range dashboard.Templating.List {
		if m := labelValues.FindStringSubmatch(variable.Query); m != nil {
			queries = append(queries, query{Expr: m[1], Shown: "{{" + m[2] + "}}"})
		}
	}
	return queries
}

// These cover the PromQL that the examples use. Its parser would bring in all of Prometheus.
var (
	labelValues  = regexp.MustCompile(`label_values\((.+), (\w+)\)`)
	grouping     = regexp.MustCompile(`\b(?:by|without|on|ignoring) \(([^)]*)\)`)
	notASelector = regexp.MustCompile(grouping.String() + `|\w+\(|\[[^]]*\]|\b(?:sum|max|and|or|unless)\b`)
	selector     = regexp.MustCompile(`([a-z]\w*)(\{[^}]*\})?`)
	labelMatcher = regexp.MustCompile(`(\w+)([=!~]+)"([^"]*)"`)
	shownLabel   = regexp.MustCompile(`\$labels\.(\w+)|\{\{(\w+)\}\}`)

	targetLabels = []string{"job", "instance"}
)

// exposition holds the series of each metric.
type exposition map[string][]model.Metric

func (e exposition) scrape(t *testing.T, url string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/metrics", nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	if err != nil {
		t.Fatal(err)
	}
	for _, sample := range samples {
		name := string(sample.Metric[model.MetricNameLabel])
		e[name] = append(e[name], sample.Metric)
	}
}

// unknownIn returns the metrics, matchers and labels of q that no series has.
func (e exposition) unknownIn(q query) (unknown []string) {
	var selected []model.Metric
	for _, s := range selector.FindAllStringSubmatch(notASelector.ReplaceAllString(q.Expr, " "), -1) {
		series := e[s[1]]
		if len(series) == 0 {
			unknown = append(unknown, s[1])
		}
		for _, m := range labelMatcher.FindAllStringSubmatch(s[2], -1) {
			if !hasLabel(series, m[1], m[3]) {
				unknown = append(unknown, m[0])
			}
		}
		selected = append(selected, series...)
	}

	var labels []string
	for _, m := range grouping.FindAllStringSubmatch(q.Expr, -1) {
		labels = append(labels, strings.Split(m[1], ", ")...)
	}
	for _, m := range shownLabel.FindAllStringSubmatch(q.Shown, -1) {
		labels = append(labels, m[1]+m[2])
	}
	return append(unknown, slices.DeleteFunc(labels, func(name string) bool { return hasLabel(selected, name, "") })...)
}

// hasLabel takes an empty value to mean any.
func hasLabel(series []model.Metric, name, value string) bool {
	return slices.Contains(targetLabels, name) || slices.ContainsFunc(series, func(m model.Metric) bool {
		got, ok := m[model.LabelName(name)]
		return ok && (value == "" || string(got) == value)
	})
}
