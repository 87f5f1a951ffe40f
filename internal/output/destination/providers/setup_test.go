package providers_test

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/routing"
)

const (
	key     = "fp2:152a93b8c6888b4e66af325f"
	mention = "<!subteam^S123>"
)

var began = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

func sample(kind notification.Kind, members int) notification.Notification {
	n := notification.Notification{
		ID: kind.String(), Kind: kind, Destination: "test", At: began.Add(time.Minute), Since: began,
		Fingerprint: key, Key: key, Severity: routing.Critical,
		Fields: []fingerprint.Value{{Name: "rule", Value: "DiskFull"}, {Name: "scope", Value: "checkout"}},
	}
	if kind == notification.Close {
		n.Ending = notification.Resolved
	}
	for i := range members {
		n.Alerts = append(n.Alerts, notification.Alert{
			Labels:      model.LabelSet{"alertname": "DiskFull", "instance": model.LabelValue(fmt.Sprint("db-", i))},
			Annotations: model.LabelSet{"summary": "Disk is nearly full"},
			Severity:    routing.Critical, StartsAt: began,
		})
	}
	return n
}

// declared reads a destination with these keys under the provider's.
func declared(provider, keys string, args ...any) config.Destination {
	text := fmt.Sprintf("route: {destinations: [test]}\ndestinations: [{name: test, %s: {%s}}]", provider, fmt.Sprintf(keys, args...))
	cfg, err := config.Parse([]byte(text), "test.yml", "")
	if err != nil {
		panic(err)
	}
	return cfg.Destinations[0]
}

func pagerDutyAt(url, key string) config.Destination {
	return declared("pagerduty", "url: %q, routing_key: %q", url, key)
}

func botMentioning(url, token, channel, mention string) config.Destination {
	return declared("slack", "api_url: %q, token: %q, channel: %q, mention: %q", url, token, channel, mention)
}

func botAt(url, token, channel string) config.Destination {
	return botMentioning(url, token, channel, mention)
}

func slackWebhookAt(url string) config.Destination {
	return declared("slack", "webhook_url: %q, mention: %q", url, mention)
}

func webhookAt(url string) config.Destination {
	return declared("webhook", "url: %q", url)
}

func build(t *testing.T, d config.Destination) destination.Sender {
	t.Helper()
	sender, err := d.NewSender("https://gate.example/", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sender.Disconnect)
	return sender
}

type server interface {
	SetFault(func(fake.Request) *fake.Fault)
	Requests() int
	Connections() int
}

// target is a destination with the fake behind it.
type target struct {
	config.Destination
	server
	secret string
}

func forEachProvider(t *testing.T, test func(*testing.T, target)) {
	t.Parallel()
	pagerDuty, bot, slack, webhook := fake.NewPagerDuty(t), fake.NewSlack(t), fake.NewSlack(t), fake.NewWebhook(t)
	for name, to := range map[string]target{
		"pagerduty":     {pagerDutyAt(pagerDuty.URL, fake.RoutingKey), pagerDuty, fake.RoutingKey},
		"slack bot":     {botAt(bot.APIURL, fake.SlackToken, "#alerts"), bot, fake.SlackToken},
		"slack webhook": {slackWebhookAt(slack.WebhookURL), slack, "not-a-real-secret"},
		"webhook":       {webhookAt(webhook.URL + "/hook?token=not-a-real-secret"), webhook, "not-a-real-secret"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, to)
		})
	}
}

func always(fault fake.Fault) func(fake.Request) *fake.Fault {
	return func(fake.Request) *fake.Fault { return &fault }
}

func send(t *testing.T, s destination.Sender, n notification.Notification) destination.Result {
	t.Helper()
	result, err := s.Send(t.Context(), n)
	if err != nil {
		t.Fatalf("%s: %v", n.Kind, err)
	}
	return result
}

func failure(t *testing.T, s destination.Sender) *destination.Failure {
	t.Helper()
	_, err := s.Send(t.Context(), sample(notification.Open, 1))
	f, ok := errors.AsType[*destination.Failure](err)
	if !ok {
		t.Fatalf("got %v, want a *Failure", err)
	}
	return f
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
