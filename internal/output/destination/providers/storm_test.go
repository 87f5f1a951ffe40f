package providers_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/testing/fake"
)

// wordyStorm is a reminder with two incidents of each rule, and long text wherever there is room for it.
func wordyStorm(rules, nameBytes int) notification.Notification {
	n := sample(notification.Remind, 2*rules)
	n.StormSize, n.Note, n.Width = 2*rules, strings.Repeat("note ", 300), "90 incidents at 3 destinations"
	for i := range n.Alerts {
		rule := fmt.Sprintf("Rule%03d", i/2) + strings.Repeat("x", nameBytes-len("Rule000"))
		a := &n.Alerts[i]
		a.New, a.Folded = true, notification.Folded{Fingerprint: fingerprint.Fingerprint(fmt.Sprint("fp2:", i)), Rule: rule, Scope: strings.Repeat("s", 80)}
		a.Annotations = model.LabelSet{"summary": model.LabelValue(strings.Repeat("a > b ", 90)), "runbook_url": model.LabelValue("https://wiki.example/" + rule)}
	}
	return n
}

func TestAStormNamesEveryRuleWhateverTheTemplate(t *testing.T) {
	const long = `{{ range .Alerts }}{{ .Annotations.summary }}{{ end }}`
	for _, nameBytes := range []int{7, 30, 60, 80} {
		slack, pagerDuty := fake.NewSlack(t), fake.NewPagerDuty(t)
		chat, pager := slackWebhookAt(slack.WebhookURL), declared("pagerduty", "url: %q, routing_key: %q, details: {text: own}", pagerDuty.URL, fake.RoutingKey)
		chat.Title, chat.Text, pager.Title, pager.Text = long+"<@U1>", long+"<!here>", long, long
		n := wordyStorm(notification.NamedRules, nameBytes)
		send(t, build(t, chat), n)
		send(t, build(t, pager), n)

		post, event := slack.State().Posts[0], pagerDuty.State().Events[0]
		for _, text := range []string{post.Shown(), fmt.Sprint(event.Payload.Details["text"])} {
			_, rules, _ := strings.Cut(text, "Rules:")
			for _, a := range n.Alerts {
				if !strings.Contains(rules, a.Folded.Rule) {
					t.Fatalf("%s is missing from %s", a.Folded.Rule, text)
				}
			}
		}
		if !strings.Contains(post.Text, "<@U1>") || !strings.Contains(post.Shown(), "<!here>") {
			t.Errorf("a mention was cut from %s", post.Shown())
		}
		first := n.Alerts[0].Folded.Rule
		equal(t, "first link", event.Links[0], fake.Link{Href: "https://wiki.example/" + first, Text: "Runbook: " + first})
	}
}

func TestAStormCountsTheRulesThatDoNotFit(t *testing.T) {
	const rules = 500
	slack := fake.NewSlack(t)
	send(t, build(t, slackWebhookAt(slack.WebhookURL)), wordyStorm(rules, 30))
	_, text, _ := strings.Cut(slack.State().Posts[0].Shown(), "Rules:")
	named := strings.Count(text, "x ×2")
	if named < notification.NamedRules || !strings.Contains(text, fmt.Sprintf("and %d more", rules-named)) {
		t.Errorf("%d rules are named, and the rest not counted, in %s", named, text)
	}
}

func TestAStormOfAwkwardTextIsAccepted(t *testing.T) {
	forEachProvider(t, func(t *testing.T, to target) {
		sender := build(t, to.Destination)
		for i, text := range awkwardTexts {
			n := awkward(text)
			n.ID, n.StormSize, n.Width = fmt.Sprint(i), len(n.Alerts), text
			n.Cause = notification.Cause{Fingerprint: key, Rule: text, Destinations: []string{text}}
			for j := range n.Alerts {
				n.Alerts[j].Folded = notification.Folded{Fingerprint: key, Rule: fmt.Sprint(j, text), Scope: text}
			}
			send(t, sender, n)
		}
		equal(t, "requests", to.Requests(), len(awkwardTexts))
	})
}
