package providers_test

import (
	"encoding/json"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/routing"
)

func sendLifecycle(t *testing.T, s destination.Sender) {
	t.Helper()
	opening := sample(notification.Open, 1)
	opening.Severity = routing.Warning
	send(t, s, opening)
	for _, kind := range []notification.Kind{notification.Escalate, notification.Refresh, notification.Remind, notification.Close} {
		send(t, s, sample(kind, 1))
	}
}

func TestPagerDutyLifecycleIsOneIncident(t *testing.T) {
	pagerDuty := fake.NewPagerDuty(t)
	sendLifecycle(t, build(t, pagerDutyAt(pagerDuty.URL, fake.RoutingKey)))
	s := pagerDuty.State()
	equal(t, "events", s.Actions(), []string{"warning", "critical", "critical", "resolve"})
	equal(t, "created", s.Created, []string{key})
	equal(t, "open", len(s.Open), 0)
	equal(t, "source", s.Events[0].Payload.Source, "db-0")
	equal(t, "links", s.Events[0].Links, []fake.Link{{Href: "https://gate.example/incidents/" + key, Text: "Incident"}})
}

func TestPagerDutySourceIsTheMostPreciseSharedLabel(t *testing.T) {
	for want, labels := range map[string]model.LabelSet{
		"web-1":      {"pod": "web-1", "job": "web", "namespace": "shop"},
		"shop":       {"app": " ", "namespace": "shop", "area": "b"},
		"site=north": {"alertname": "DiskFull", "severity": "critical", "site": "north"},
		"alertgate":  {"alertname": "DiskFull", "severity": "critical"},
	} {
		pagerDuty, n := fake.NewPagerDuty(t), sample(notification.Open, 1)
		n.Alerts[0].Labels = labels
		send(t, build(t, pagerDutyAt(pagerDuty.URL, fake.RoutingKey)), n)
		equal(t, "source", pagerDuty.State().Events[0].Payload.Source, want)
	}
}

func TestPagerDutyReminderReopensWhatWasResolvedByHand(t *testing.T) {
	pagerDuty := fake.NewPagerDuty(t)
	sender := build(t, pagerDutyAt(pagerDuty.URL, fake.RoutingKey))
	send(t, sender, sample(notification.Open, 1))
	pagerDuty.ResolveByHand(fake.AlertKey{RoutingKey: fake.RoutingKey, DedupKey: key})
	send(t, sender, sample(notification.Remind, 1))
	equal(t, "created", pagerDuty.State().Created, []string{key, key})
}

func TestPagerDutyRefusalOfTheKeyIsNotContent(t *testing.T) {
	pagerDuty := fake.NewPagerDuty(t)
	sender := build(t, pagerDutyAt(pagerDuty.URL, "too-short"))
	equal(t, "reason", failure(t, sender).Reason, destination.Credential)
	equal(t, "rules broken", len(pagerDuty.TakeBroken()), 1)
	pagerDuty.SetFault(always(fake.Fault{Status: 400, Body: "Invalid routing key"}))
	equal(t, "failure", failure(t, sender).Error(), "credential: HTTP 400 Invalid routing key")
}

func TestWebhookBodyIsTheDocumentedOne(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/api-and-commands.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```json\n")
	example, _, _ = strings.Cut(example, "```")

	webhook := fake.NewWebhook(t)
	n := sample(notification.Open, 1)
	n.ID, n.Destination = "an-opaque-id", "other-tool"
	send(t, build(t, webhookAt(webhook.URL)), n)
	var got, want any
	equal(t, "decoding", []error{json.Unmarshal(webhook.State().Deliveries[0].Body, &got), json.Unmarshal([]byte(example), &want)}, []error{nil, nil})
	equal(t, "body", got, want)
}

func TestWebhookRetryAfterLostResponseHasOneEffect(t *testing.T) {
	webhook := fake.NewWebhook(t)
	sender := build(t, webhookAt(webhook.URL))
	webhook.SetFault(always(*fake.LoseResponse()))
	equal(t, "reason", failure(t, sender).Reason, destination.Network)
	webhook.SetFault(nil)
	sendLifecycle(t, sender)
	s := webhook.Wait(t, "the closing", func(s fake.WebhookState) bool { return len(s.Open) == 0 })
	equal(t, "endpoint", s.String(), "4 deliveries, 1 repeats, 0 open")
}

func TestLogWritesOneLineEach(t *testing.T) {
	var output strings.Builder
	sender, err := declared("log", "").NewSender("", slog.New(slog.NewTextHandler(&output, nil)))
	if err != nil {
		t.Fatal(err)
	}
	sendLifecycle(t, sender)
	equal(t, "lines", strings.Count(output.String(), "\n"), 4)
	if want := "kind=open fingerprint=" + key + ` severity=warning firing=1 title="[WARNING] DiskFull (checkout) on db-0: Disk is nearly full"`; !strings.Contains(output.String(), want) {
		t.Errorf("no %s in\n%s", want, &output)
	}
}
