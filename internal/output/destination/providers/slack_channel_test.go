package providers_test

import (
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/routing"
)

func TestATemplatedChannelIsKeptFromTheOpening(t *testing.T) {
	const channel = "#on-{{ .CommonLabels.instance }}"
	slack := fake.NewSlack(t)
	bot := build(t, botAt(slack.APIURL, fake.SlackToken, channel))
	hook := build(t, declared("slack", "webhook_url: %q, channel: %q", slack.WebhookURL, channel))
	opening, closing := sample(notification.Open, 1), sample(notification.Close, 2) // two share no instance
	opening.Plain = true

	closing.Receipt = send(t, bot, opening).Receipt
	slack.RemakeChannel() // so that the closing is posted by name
	send(t, bot, closing)
	closing.Receipt = send(t, hook, opening).Receipt
	send(t, hook, closing)

	posts := slack.State().Posts
	equal(t, "posts", len(posts), 4)
	for _, post := range posts {
		equal(t, "channel", post.Channel, "#on-db-0")
	}
}

func TestABadTemplatedChannelFailsItsLaneAlone(t *testing.T) {
	slack := fake.NewSlack(t)
	slack.RemakeChannel()
	for channel, ofLane := range map[string]bool{
		"#{{ .CommonLabels.team }}":                 true,
		`{{ print "` + fake.SlackChannelID + `" }}`: true,
		fake.SlackChannelID:                         false,
	} {
		equal(t, channel, failure(t, build(t, botAt(slack.APIURL, fake.SlackToken, channel))).OfLane, ofLane)
	}
}

func TestLinkNamesIsForTheTemplateAlone(t *testing.T) {
	slack := fake.NewSlack(t)
	n := sample(notification.Open, 1)
	n.Alerts[0].Annotations["summary"] = "@channel <!everyone> a@b.example https://x.example/@path"
	n.Via.RouteLabels = routing.NewLabelPairs(model.LabelSet{"oncall": "S1"}, 100)
	send(t, build(t, declared("slack", "api_url: %q, token: %q, channel: c, link_names: true, text: %q", slack.APIURL, fake.SlackToken,
		`@here @dba <!subteam^{{ routeLabels "oncall" }}> {{ .RouteLabels.oncall }}{{ .RouteLabels.none }}, {{ .NotificationReason }}: {{ .CommonAnnotations.summary }}`)), n)

	post := slack.State().Posts[0]
	equal(t, "mentions", strings.Join(post.Mentions(), " "), "<!here> <!subteam^S1>")
	equal(t, "text", *post.Blocks[1].Text, fake.TextObject{
		Type: "mrkdwn",
		Text: "<!here> @dba <!subteam^S1> S1, first notification: @\u200bchannel &lt;!everyone&gt; a@b.example <https://x.example/@path>",
	})
}

func TestAnotherHostGetsTheWholeMessageAsText(t *testing.T) {
	slack := fake.NewSlack(t)
	n := sample(notification.Open, 2)
	n.Alerts[0].Annotations["description"] = "@all [runbook](https://x.example)"
	send(t, build(t, slackWebhookAt(slack.WebhookURL)), n)

	post := slack.State().Posts[0]
	equal(t, "blocks", len(post.Blocks), 0)
	for _, want := range []string{"DiskFull", mention, "instance=db-1", "|Incident>", "@\u200ball [runbook]\u200b("} {
		equal(t, want, strings.Contains(post.Text, want), true)
	}
}
