package providers_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/testing/fake"
)

func TestEachProviderHasItsOwnSuccess(t *testing.T) {
	const pagerDuty, bot, hook, page = "pagerduty", "slack bot", "slack webhook", "<html>Sign in to go on</html>"
	server := fake.NewWebhook(t)
	senders := map[string]destination.Sender{
		pagerDuty: build(t, pagerDutyAt(server.URL, fake.RoutingKey)),
		bot:       build(t, botAt(server.URL, fake.SlackToken, "#alerts")),
		hook:      build(t, slackWebhookAt(server.URL)),
	}
	for _, c := range []struct {
		status   int
		body     string
		delivers []string
	}{
		{202, `{"status":"success"}`, []string{pagerDuty, hook}},
		{200, `{"status":"success"}`, []string{pagerDuty, hook}},
		{202, "", []string{pagerDuty, hook}},
		{200, `{"ok":true,"channel":"C1","ts":"1.2"}`, []string{bot, hook}},
		{200, "", []string{hook}},
		{204, "", []string{hook}},
		{200, "ok\n", []string{hook}},
		{200, "OK", []string{hook}},
		{200, "1", []string{hook}},
		{200, `{"success": true, "error": null}`, []string{hook}},
		{200, `{"result":"success","msg":""}`, []string{hook}},
		{200, `{"id":"12","content":"DiskFull"}`, []string{hook}},
		{200, page, nil},
		{202, page, nil},
		{200, "Message delivery failed", nil},
		{200, "null", nil},
		{200, `{"ok":false}`, nil},
		{200, `{"success": false}`, nil},
		{200, `{"error":{"code":7}}`, nil},
		{202, `{"status":"error"}`, nil},
		{500, `{"status":"success","ok":true}`, nil},
	} {
		server.SetFault(always(fake.Fault{Status: c.status, Body: c.body}))
		for name, sender := range senders {
			if slices.Contains(c.delivers, name) {
				send(t, sender, sample(notification.Open, 1))
			} else {
				equal(t, fmt.Sprint(name, " on ", c.status, " ", c.body), failure(t, sender).Reason, destination.ServerError)
			}
		}
	}
}
