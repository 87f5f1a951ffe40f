package providers_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/testing/fake"
)

func TestAnOpeningTellsItsHistoryWhateverTheTemplate(t *testing.T) {
	n := sample(notification.Open, 1)
	n.History = notification.History{Episodes: 13, Span: 14 * 24 * time.Hour, Note: notification.Remark{Text: "Rotate <!channel>", By: "<@U9>", At: began}}
	for _, text := range []string{"", "own words"} {
		slack, pagerDuty, webhook := fake.NewSlack(t), fake.NewPagerDuty(t), fake.NewWebhook(t)
		chat, pager, hook := slackWebhookAt(slack.WebhookURL), pagerDutyAt(pagerDuty.URL, fake.RoutingKey), webhookAt(webhook.URL)
		if text != "" {
			pager = declared("pagerduty", "url: %q, routing_key: %q, details: {text: own}", pagerDuty.URL, fake.RoutingKey)
		}
		chat.Text, pager.Text, hook.Text = text, text, text
		send(t, build(t, chat), n)
		send(t, build(t, pager), n)
		send(t, build(t, hook), n)

		post := slack.State().Posts[0].Shown()
		for _, got := range []string{post, fmt.Sprint(pagerDuty.State().Events[0].Payload.Details), string(webhook.State().Deliveries[0].Body)} {
			if strings.Count(got, "Fired 13 times before in 14 days.") != 1 || !strings.Contains(got, "Rotate") {
				t.Errorf("want the history once in %s", got)
			}
		}
		if strings.Contains(post, "<!channel>") || strings.Contains(post, "<@U9>") {
			t.Errorf("a note mentions someone: %s", post)
		}
	}
}
