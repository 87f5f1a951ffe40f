package providers_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/testing/fake"
)

func TestSlackControlsAndIconFollowTheIncident(t *testing.T) {
	slack := fake.NewSlack(t)
	sender := build(t, declared("slack", "api_url: %q, token: %q, channel: a, signing_secret: s", slack.APIURL, fake.SlackToken))
	var receipt notification.Receipt
	for _, step := range []struct {
		kind           notification.Kind
		ack            notification.Acknowledgement
		muted          bool
		icon, controls string
	}{
		{kind: notification.Open, icon: ":red_circle:", controls: "Acknowledge,Snooze,Close?"},
		{kind: notification.Remind, icon: ":red_circle:", controls: "Acknowledge,Snooze,Close?"},
		{kind: notification.Refresh, ack: notification.Acknowledgement{At: began}, icon: ":eyes:", controls: "Take back,Snooze,Close?"},
		{kind: notification.Refresh, ack: notification.Acknowledgement{At: began, Snoozed: true}, icon: ":zzz:", controls: "End snooze,Snooze,Close?"},
		{kind: notification.Refresh, muted: true, icon: ":no_bell:", controls: "Acknowledge,Snooze,Close?"},
		{kind: notification.Close, icon: ":white_check_mark:"},
	} {
		n := sample(step.kind, 1)
		n.OpenedAt, n.Receipt, n.Acknowledged.Acknowledgement, n.Alerts[0].Muted = began, receipt, step.ack, step.muted
		receipt = cmp.Or(send(t, sender, n).Receipt, receipt)
		state := slack.State()
		m := state.Current[state.Posts[0].TS]
		equal(t, "icon and controls", []string{strings.Fields(m.Text)[0], strings.Join(m.Controls(), ",")}, []string{step.icon, step.controls})
	}
	equal(t, "a reply's controls", slack.State().Replies[0].Controls(), nil)
}

func TestSlackWithoutASecretHasNoControlsAndAnAcknowledgementMentionsNobody(t *testing.T) {
	slack := fake.NewSlack(t)
	for _, d := range []config.Destination{botAt(slack.APIURL, fake.SlackToken, "a"), slackWebhookAt(slack.WebhookURL)} {
		for kind, mentions := range map[notification.Kind]int{notification.Open: 1, notification.Acknowledge: 0} {
			n := sample(kind, 1)
			n.OpenedAt = began
			send(t, build(t, d), n)
			posts := slack.State().Posts
			last := posts[len(posts)-1]
			equal(t, "controls and mentions", []int{len(last.Controls()), len(last.Mentions())}, []int{0, mentions})
		}
	}
}

func TestSlackSecretsThatCannotWorkAreWarnedOf(t *testing.T) {
	for keys, says := range map[string]string{
		"slack: {token: t, channel: a, app_token: xapp-1}":                       "",
		"slack: {token: t, channel: a, app_token: xoxb-1}":                       "does not begin with xapp-",
		"slack: {token: t, channel: a, signing_secret: xapp-1}":                  "holds a token",
		"slack: {token: t, channel: a, signing_secret: s}, send_resolved: false": "no message is edited",
		"slack: {webhook_url: 'http://127.0.0.1/', signing_secret: s}":           "no effect on an incoming webhook",
	} {
		cfg, err := config.Parse([]byte("route: {destinations: [a]}\ndestinations: [{name: a, "+keys+"}]"), "test.yml", "")
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(cfg.Warnings, "\n"); !strings.Contains(got, says) || (got == "") != (says == "") {
			t.Errorf("%s: got %q", keys, got)
		}
	}
}
