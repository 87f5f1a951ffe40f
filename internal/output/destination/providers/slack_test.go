package providers_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/testing/fake"
)

// thread is a bot that keeps its receipt as the outbox does.
type thread struct {
	*fake.Slack
	t       *testing.T
	bot     destination.Sender
	receipt notification.Receipt
}

func newThread(t *testing.T) *thread {
	slack := fake.NewSlack(t)
	return &thread{Slack: slack, t: t, bot: build(t, botAt(slack.APIURL, fake.SlackToken, "#alerts"))}
}

// step sends a notification, and checks what the channel has had since the start.
func (th *thread) step(kind notification.Kind, members int, want string) destination.Result {
	th.t.Helper()
	n := sample(kind, members)
	n.Receipt = th.receipt
	result := send(th.t, th.bot, n)
	if result.Receipt != "" {
		th.receipt = result.Receipt
	}
	equal(th.t, "after "+kind.String(), th.State().String(), want)
	return result
}

func TestBotKeepsOneMessageAndItsThread(t *testing.T) {
	th := newThread(t)
	th.step(notification.Open, 1, "1 posts, 0 replies, 0 edits, 1 mentions")
	equal(t, "skipped", th.step(notification.Refresh, 1, "1 posts, 0 replies, 0 edits, 1 mentions").Skipped, true)
	th.step(notification.Escalate, 2, "1 posts, 1 replies, 0 edits, 2 mentions")
	th.step(notification.Refresh, 2, "1 posts, 1 replies, 1 edits, 2 mentions")
	th.step(notification.Refresh, 2, "1 posts, 1 replies, 1 edits, 2 mentions")
	th.step(notification.Remind, 2, "1 posts, 2 replies, 1 edits, 2 mentions")
	th.step(notification.Notice, 2, "1 posts, 3 replies, 1 edits, 2 mentions")
	th.step(notification.Close, 0, "1 posts, 3 replies, 2 edits, 2 mentions")

	s := th.State()
	equal(t, "broadcasts", []bool{s.Replies[0].Broadcast, s.Replies[1].Broadcast, s.Replies[2].Broadcast}, []bool{true, false, true})
	equal(t, "opening message", s.Current[s.Posts[0].TS].Text, ":white_check_mark: [RESOLVED] DiskFull (checkout)")
	equal(t, "requests", th.Requests(), 6)
}

func TestBotWithoutReceipt(t *testing.T) {
	for _, kind := range []notification.Kind{notification.Refresh, notification.Close} {
		equal(t, "result", newThread(t).step(kind, 1, "0 posts, 0 replies, 0 edits, 0 mentions"), destination.Result{Skipped: true})
	}
	for _, kind := range []notification.Kind{notification.Escalate, notification.Remind} {
		th := newThread(t)
		th.step(kind, 1, "1 posts, 0 replies, 0 edits, 1 mentions")
		th.step(notification.Close, 0, "1 posts, 0 replies, 1 edits, 1 mentions")
	}
	equal(t, "result", newThread(t).step(notification.Notice, 1, "1 posts, 0 replies, 0 edits, 0 mentions"), destination.Result{})
}

func TestBotReplacesDeletedMessage(t *testing.T) {
	th := newThread(t)
	th.step(notification.Open, 1, "1 posts, 0 replies, 0 edits, 1 mentions")
	th.Delete(th.State().Posts[0].TS)
	th.step(notification.Refresh, 2, "2 posts, 0 replies, 0 edits, 1 mentions")
	th.step(notification.Close, 0, "2 posts, 0 replies, 1 edits, 1 mentions")
}

func TestBotPostsPastLockedThread(t *testing.T) {
	th := newThread(t)
	th.SetFault(func(r fake.Request) *fake.Fault {
		if bytes.Contains(r.Body, []byte("thread_ts")) {
			return &fake.Fault{Status: 200, Body: `{"ok":false,"error":"restricted_action_thread_locked"}`}
		}
		return nil
	})
	th.step(notification.Open, 1, "1 posts, 0 replies, 0 edits, 1 mentions")
	equal(t, "result", th.step(notification.Escalate, 1, "2 posts, 0 replies, 0 edits, 2 mentions"), destination.Result{})
}

func TestSlackErrorsUnderStatus200(t *testing.T) {
	th := newThread(t)
	for code, want := range map[string]destination.Reason{
		"ratelimited": destination.RateLimited, "internal_error": destination.ServerError, "never_seen_before": destination.ServerError,
		"invalid_blocks": destination.Content, "token_revoked": destination.Credential, "not_in_channel": destination.Credential,
	} {
		th.SetFault(always(fake.Fault{Status: 200, Body: `{"ok":false,"error":"` + code + `"}`}))
		equal(t, code, failure(t, th.bot).Reason, want)
	}
	th.SetFault(always(fake.Fault{Status: 200, Body: "<html>Please log in</html>"}))
	equal(t, "a proxy's page", failure(t, build(t, slackWebhookAt(th.WebhookURL))).Reason, destination.ServerError)
}

func TestSlackWebhookPostsEachChange(t *testing.T) {
	slack := fake.NewSlack(t)
	sendLifecycle(t, build(t, slackWebhookAt(slack.WebhookURL)))
	equal(t, "channel", slack.State().String(), "4 posts, 0 replies, 0 edits, 2 mentions")
}

func TestAlertTextIsNeverLiveInSlack(t *testing.T) {
	slack := fake.NewSlack(t)
	d := botMentioning(slack.APIURL, fake.SlackToken, "#alerts", "")
	byDefault := build(t, d)
	d.Title, d.Text = "{{ .CommonAnnotations.summary | toUpper }}", "{{ .Alerts | toJson }}"
	templated := build(t, d)
	for _, text := range awkwardTexts {
		n := awkward(text)
		send(t, byDefault, n)
		send(t, templated, n)
		n.Plain = true
		send(t, byDefault, n)
	}
	equal(t, "mentions", slack.State().Mentions, nil)
	for _, post := range slack.State().Posts {
		for _, link := range post.Links() {
			if !strings.Contains(link, "|") && strings.HasPrefix(strings.ToLower(link), "<https://") {
				continue // without a label, it shows its own address
			}
			if !strings.HasPrefix(link, "<https://ok.example/") && !strings.HasPrefix(link, "<https://gate.example/") || strings.Count(link, "|") != 1 {
				t.Errorf("forged link %s", link)
			}
		}
	}
}

func TestBotMovesToAChannelThatWasMadeAnew(t *testing.T) {
	for kind, mentions := range map[notification.Kind]int{notification.Escalate: 2, notification.Remind: 2, notification.Refresh: 1} {
		th := newThread(t)
		th.step(notification.Open, 1, "1 posts, 0 replies, 0 edits, 1 mentions")
		th.RemakeChannel()
		th.step(kind, 2, fmt.Sprintf("2 posts, 0 replies, 0 edits, %d mentions", mentions))
		th.step(notification.Close, 0, fmt.Sprintf("2 posts, 0 replies, 1 edits, %d mentions", mentions))
	}
	for _, kind := range []notification.Kind{notification.Notice, notification.Close} {
		for _, code := range []string{"is_archived", "is_inactive", "channel_not_found", "not_in_channel"} {
			th := newThread(t)
			th.step(notification.Open, 1, "1 posts, 0 replies, 0 edits, 1 mentions")
			th.SetFault(func(r fake.Request) *fake.Fault {
				if bytes.Contains(r.Body, []byte(fake.SlackChannelID)) {
					return &fake.Fault{Status: 200, Body: `{"ok":false,"error":"` + code + `"}`}
				}
				return nil
			})
			th.step(kind, 1, "2 posts, 0 replies, 0 edits, 1 mentions")
		}
	}
}

func TestEscalationThatCallsTheChannelIsNotInAThread(t *testing.T) {
	for _, c := range []struct{ mention, text string }{
		{mention: "<!here>"}, {mention: "<!channel|channel>"}, {mention: "cc <!everyone>"}, {text: "<!here> look"},
	} {
		th := newThread(t)
		d := botMentioning(th.APIURL, fake.SlackToken, "#alerts", c.mention)
		d.Text = c.text
		th.bot = build(t, d)
		th.step(notification.Open, 1, "1 posts, 0 replies, 0 edits, 1 mentions")
		th.step(notification.Escalate, 1, "2 posts, 0 replies, 0 edits, 2 mentions")
		th.step(notification.Remind, 1, "2 posts, 1 replies, 0 edits, 2 mentions")
		th.step(notification.Close, 0, "2 posts, 1 replies, 1 edits, 2 mentions")
		equal(t, "closed message", th.State().Edits[0].TS, th.State().Posts[0].TS)
	}
}

func TestBotTellsALimitedEditFromALimitedPost(t *testing.T) {
	th := newThread(t)
	n := sample(notification.Close, 0)
	n.Receipt = th.step(notification.Open, 1, "1 posts, 0 replies, 0 edits, 1 mentions").Receipt
	th.Delete(th.State().Posts[0].TS) // so a post follows the edit
	for method, want := range map[string]bool{"chat.update": true, "chat.postMessage": false} {
		th.SetFault(func(r fake.Request) *fake.Fault {
			if strings.HasSuffix(r.Path, method) {
				return &fake.Fault{Status: 429}
			}
			return nil
		})
		_, err := th.bot.Send(t.Context(), n)
		if f, ok := errors.AsType[*destination.Failure](err); !ok || f.OfEdit != want {
			t.Errorf("a limit on %s gave %#v", method, err)
		}
	}
}
