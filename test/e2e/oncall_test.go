package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/alertgate/alertgate/internal/testing/fake"
)

// onCall is the receiving end: PagerDuty and Slack, and what the test has read of them.
type onCall struct {
	t     *testing.T
	pager *fake.PagerDuty
	slack *fake.Slack

	events, posts, replies, edits int
	// When the test last looked before it read the first trigger.
	quietAt time.Time
}

func newOnCall(t *testing.T) *onCall {
	return &onCall{t: t, pager: fake.NewPagerDuty(t), slack: fake.NewSlack(t), quietAt: time.Now()}
}

// config completes an alertgate configuration with the destinations pager and chat.
func (o *onCall) config(start string) string {
	return start + fmt.Sprintf(`
destinations:
  - name: pager
    pagerduty: {routing_key: %s, url: %q}
  - name: chat
    slack: {token: %s, channel: "#alerts", mention: "<!here>", api_url: %q}
    rate_limit: {per_minute: 6000, burst: 100}
`, fake.RoutingKey, o.pager.URL, fake.SlackToken, o.slack.APIURL)
}

// expect logs what has arrived since it was last called, and fails the test
// unless that is exactly want. The caller first waits for deliveries to end.
func (o *onCall) expect(step string, want ...string) {
	o.t.Helper()
	got := append(o.newEvents(), o.newMessages()...)
	o.t.Logf("%s: %s", step, strings.Join(append([]string{fmt.Sprint(len(got), " received")}, got...), "\n"))
	for i := range got {
		got[i] = fingerprints.ReplaceAllString(got[i], "FP")
	}
	if diff := cmp.Diff(strings.Join(want, "\n"), strings.Join(got, "\n")); diff != "" {
		o.t.Fatalf("%s (-missing +extra):\n%s", step, diff)
	}
}

// expectPages checks how many PagerDuty incidents there have been, and how many are open.
func (o *onCall) expectPages(created, open int) {
	o.t.Helper()
	if state := o.pager.State(); len(state.Created) != created || len(state.Open) != open {
		o.t.Errorf("PagerDuty has %v, want %d created and %d open", state, created, open)
	}
}

var fingerprints = regexp.MustCompile(`fp2:[0-9a-f]{24}`)

func (o *onCall) newEvents() (lines []string) {
	events := o.pager.State().Events
	if len(events) == 0 {
		o.quietAt = time.Now()
	}
	for ; o.events < len(events); o.events++ {
		e := events[o.events]
		if !o.isEcho(e, events[:o.events]) {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("pagerduty %s %s %s", e.Action, e.DedupKey, e.Payload.Severity)))
		}
	}
	return lines
}

// isEcho spots the resolve that alertgate repeats after a minute, because
// PagerDuty promises no order. Only a very slow run lasts long enough to see one.
func (o *onCall) isEcho(e fake.Event, earlier []fake.Event) bool {
	return e.Action == "resolve" && time.Since(o.quietAt) >= time.Minute &&
		slices.ContainsFunc(earlier, func(old fake.Event) bool { return old.Action == e.Action && old.DedupKey == e.DedupKey })
}

func (o *onCall) newMessages() (lines []string) {
	state := o.slack.State()
	read := func(kind string, messages []fake.Message, seen *int) {
		fresh := messages[*seen:]
		for i, m := range fresh {
			// Edits notify nobody, and a busy replica merges them: a message's last one counts.
			if kind == "edit" && slices.ContainsFunc(fresh[i+1:], func(later fake.Message) bool { return later.TS == m.TS }) {
				continue
			}
			_, title, _ := strings.Cut(m.Text, " ") // after the emoji
			lines = append(lines, "slack "+kind+" "+title)
		}
		*seen = len(messages)
	}
	read("edit", state.Edits, &o.edits)
	read("post", state.Posts, &o.posts)
	read("reply", state.Replies, &o.replies)
	return lines
}
