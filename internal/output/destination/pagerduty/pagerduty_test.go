package pagerduty_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/routing"
)

var began = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

func parse(keys string) (*config.Config, error) {
	return config.Parse([]byte("route: {destinations: [p]}\ndestinations: [{name: p, pagerduty: {"+keys+"}}]"), "c.yml", "")
}

func v1(pd *fake.PagerDuty) string {
	return fmt.Sprintf("service_key: %s, url: %q", fake.RoutingKey, pd.URL+fake.PathV1)
}

func v2(pd *fake.PagerDuty) string {
	return fmt.Sprintf("routing_key: %s, url: %q", fake.RoutingKey, pd.URL)
}

func build(t *testing.T, keys string) (config.Destination, destination.Sender) {
	t.Helper()
	cfg, err := parse(keys)
	if err != nil {
		t.Fatal(err)
	}
	sender, err := cfg.Destinations[0].NewSender("https://gate.example", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sender.Disconnect)
	return cfg.Destinations[0], sender
}

// opening has an alert at each level, the worst first.
func opening(levels ...routing.Severity) notification.Notification {
	n := notification.Notification{Kind: notification.Open, Key: "k", Fingerprint: "k", Severity: levels[0], Since: began}
	for i, level := range levels {
		n.Alerts = append(n.Alerts, notification.Alert{Severity: level, StartsAt: began, Labels: model.LabelSet{
			"alertname": "DiskFull", "severity": model.LabelValue(level.String()), "instance": model.LabelValue(fmt.Sprint("db-", i)),
		}})
	}
	return n
}

// send returns the event that n became.
func send(t *testing.T, pd *fake.PagerDuty, keys string, n notification.Notification) fake.Event {
	t.Helper()
	_, sender := build(t, keys)
	if _, err := sender.Send(t.Context(), n); err != nil {
		t.Fatal(err)
	}
	events := pd.State().Events
	return events[len(events)-1]
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAServiceKeyPagesIsPolledAndResolves(t *testing.T) {
	pd, n := fake.NewPagerDuty(t), opening(routing.Warning)
	keys := v1(pd) + fmt.Sprintf(", group: db, api_token: %s, api_url: %q", fake.APIToken, pd.APIURL)
	n.Alerts[0].Annotations = model.LabelSet{"summary": model.LabelValue(strings.Repeat("é", 2000))}
	e := send(t, pd, keys, n)
	equal(t, "links", e.Links, []fake.Link{{Href: "https://gate.example/incidents/k", Text: "Incident"}})
	equal(t, "details", []any{e.Payload.Details["severity"], e.Payload.Details["group"], e.Payload.Details["num_firing"]}, []any{"warning", "db", 1.0})

	n.Kind = notification.Acknowledge
	send(t, pd, keys, n)
	d, _ := build(t, keys)
	client, err := destination.NewClient("p", d.HTTP, d.Timeout)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Disconnect()
	answers, err := d.Provider.(destination.Pollable).NewPoller(client).Poll(t.Context(), []notification.Question{{Key: "k"}}, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "polled", answers.ByKey["k"].Status, notification.RemoteAcknowledged)

	n.Kind = notification.Close
	send(t, pd, keys, n)
	equal(t, "events", pd.State().Actions(), []string{"trigger", "acknowledge", "resolve"})
	equal(t, "open", len(pd.State().Open), 0)
}

func TestRefusalsDependOnTheVersion(t *testing.T) {
	pd := fake.NewPagerDuty(t)
	for _, c := range []struct {
		keys  string
		fault fake.Fault
		want  string
	}{
		{v1(pd), fake.Fault{Status: 403, Body: "slow down " + fake.RoutingKey}, "rate_limited: HTTP 403 slow down <secret>"},
		{v2(pd), fake.Fault{Status: 403, Body: "no"}, "credential: HTTP 403 no"},
		{v1(pd), fake.Fault{Status: 400, Body: "Service key is wrong"}, "credential: HTTP 400 Service key is wrong"},
		{v1(pd), fake.Fault{Status: 400, Body: "no"}, "content: HTTP 400 no"},
		{v1(pd), fake.Fault{Status: 200, Body: "Sign in"}, "server_error: HTTP 200 Sign in"},
	} {
		pd.SetFault(func(fake.Request) *fake.Fault { return &c.fault })
		_, sender := build(t, c.keys)
		_, err := sender.Send(t.Context(), opening(routing.Critical))
		equal(t, "failure", fmt.Sprint(err), c.want)
	}
}

func TestAKeyIsOnePlaceInBothVersions(t *testing.T) {
	pd := fake.NewPagerDuty(t)
	_, old := build(t, v1(pd))
	_, current := build(t, v2(pd))
	first, err1 := old.Address()
	second, err2 := current.Address()
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	equal(t, "address", first, second)
}

func TestSeverityIsFixedOrRenderedOrSafe(t *testing.T) {
	const byLabel = `{{ if eq .CommonLabels.severity "critical" }}critical{{ else }}info{{ end }}`
	warning, plain := opening(routing.Warning), opening(routing.Warning)
	plain.Plain = true
	pd := fake.NewPagerDuty(t)
	for _, c := range []struct {
		severity string
		n        notification.Notification
		want     string
	}{
		{"", warning, "warning"},
		{"Critical", warning, "critical"},
		{"critical", plain, "critical"},
		{byLabel, warning, "info"},
		{byLabel, opening(routing.Critical, routing.Critical, routing.Warning), "critical"},
		{byLabel, plain, "error"},
		{" {{ .CommonLabels.severity | toUpper }} ", warning, "warning"},
		{"{{ .CommonLabels.absent }}", warning, "error"},
		{"{{ .Nope }}", warning, "error"},
		{"{{ .CommonLabels.alertname }}", opening(routing.Critical), "critical"},
	} {
		equal(t, c.severity, send(t, pd, v2(pd)+", severity: '"+c.severity+"'", c.n).Payload.Severity, c.want)
	}
}

func TestEventsHaveAlertmanagersDetails(t *testing.T) {
	pd, n := fake.NewPagerDuty(t), opening(routing.Critical, routing.Critical)
	equal(t, "resolved", send(t, pd, v2(pd), n).Payload.Details["resolved"], any([]any{}))

	cleared := n.Alerts[1]
	cleared.EndsAt = began.Add(time.Minute)
	for range 5000 {
		n.Alerts = append(n.Alerts, cleared)
	}
	d := send(t, pd, v2(pd), n).Payload.Details
	equal(t, "counts", []any{d["firing"], d["num_firing"], d["num_resolved"]}, []any{2.0, 2.0, 5000.0})
	equal(t, "status", d["resolved"].([]any)[0].(map[string]any)["status"], "resolved")
}

func TestADetailIsJSONOnlyIfItsTemplateWritesIt(t *testing.T) {
	pd, n := fake.NewPagerDuty(t), opening(routing.Critical)
	n.Alerts[0].Annotations = model.LabelSet{"object": `{"team":"other"}`, "number": "1.10"}
	for template, want := range map[string]any{
		`{{ .CommonAnnotations | toJson }}`:                            map[string]any{"object": `{"team":"other"}`, "number": "1.10"},
		`{{ .CommonAnnotations.object | toJson }}`:                     `{"team":"other"}`,
		`{{ define "x" }}[1]{{ end }}{{ template "x" }}`:               []any{1.0},
		`{"on": "{{ .CommonLabels.instance }}"}`:                       map[string]any{"on": "db-0"},
		`{{ .Alerts.Firing | len }}`:                                   1.0,
		`[{{ .Status }}]`:                                              "[firing]",
		`{{ if len .Alerts }}{{ .CommonAnnotations.object }}{{ end }}`: `{"team":"other"}`,
		`{{ .CommonAnnotations.number }}`:                              "1.10",
	} {
		equal(t, template, send(t, pd, v2(pd)+", details: {d: '"+template+"'}", n).Payload.Details["d"], want)
	}
}

func TestKeysThatCannotWorkAreNamed(t *testing.T) {
	for keys, want := range map[string]string{
		"service_key: a, routing_key: b":                     "needs exactly one of",
		"service_key: a, url: 'http://127.0.0.1/v2/enqueue'": "url: is an address of Events API v2",
		"routing_key: a, severity: page":                     "severity: expected critical",
		"service_key: a, severity: info":                     "severity: only shows among the details",
		"service_key: '${KEY}'":                              "holds an environment variable",
		"service_key_file: " + fake.RoutingKey:               "looks like the secret itself",
		"service_key: a, api_token: rest":                    "",
	} {
		cfg, err := parse(keys)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(cfg.Warnings, "\n")
		}
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: said %q, want %q", keys, got, want)
		}
	}
}
