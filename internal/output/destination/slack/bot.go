package slack

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
)

const (
	postMethod   = "chat.postMessage"
	updateMethod = "chat.update"
)

// bot keeps one message per incident up to date in a channel, and adds news in its thread.
type bot struct {
	style
	channelSetting
	app     App
	Mention string // Slack markup
}

func (bot) Traits() notification.Traits {
	return notification.Traits{Medium: notification.Chat, Edits: true, Threads: true, Shows: notification.Listed}
}

func (bot) DefaultRateLimit() destination.RateLimit {
	return destination.RateLimit{PerMinute: 50, Burst: 10}
}
func (bot) UsesHTTP() bool { return true }

func (b bot) Warnings(use destination.Use) []string {
	if b.app.takesClicks() && use.OmitsClosings {
		return []string{"with send_resolved: false no message is edited, so its buttons never change and stay after the incident closes; remove that key, or app_token and signing_secret"}
	}
	return nil
}

// App implements Interactive.
func (b bot) App() (App, bool) { return b.app, b.app.takesClicks() }

func (b bot) NewSender(t destination.Tools) destination.Sender { return &botSender{b, t} }

type botSender struct {
	bot
	destination.Tools
}

var _ destination.EditLimiter = (*botSender)(nil)

// IsEdit is true of what goes to chat.update, which Slack limits apart from posts.
func (*botSender) IsEdit(n notification.Notification) bool {
	return n.Receipt != "" && (n.Kind == notification.Refresh || n.Kind == notification.Close)
}

// Send makes one request, and a second only if Slack rules out the edit, the
// thread or the channel that the incident began in.
func (b *botSender) Send(ctx context.Context, n notification.Notification) (destination.Result, error) {
	opening, found := parseReceipt(n.Receipt)
	isEdit := n.Kind == notification.Refresh || n.Kind == notification.Close
	if isEdit && !found {
		return destination.Result{Skipped: true}, nil
	}

	c := addressed{b.compose(b.Renderer, n), opening.name}
	if c.channel == "" || b.template == nil {
		c.channel = b.render(b.Renderer, n)
	}
	if b.app.takesClicks() {
		c.controls = controlsFor(n)
	}
	switch {
	case isEdit:
		return b.edit(ctx, opening, c, n.Kind)
	case found && n.Kind != notification.Open:
		return b.followUp(ctx, opening, c, n.Kind)
	}
	return b.begin(ctx, c, n.Kind)
}

// addressed is content with the name of its lane's channel.
type addressed struct {
	content
	channel string
}

// begin posts for an incident that has no message to add to.
func (b *botSender) begin(ctx context.Context, c addressed, kind notification.Kind) (destination.Result, error) {
	if kind == notification.Notice || kind == notification.Acknowledge {
		c.controls = nil
		_, err := b.post(ctx, c, "")
		return destination.Result{}, err
	}
	return b.post(ctx, c, b.Mention)
}

func (b *botSender) post(ctx context.Context, c addressed, mention string) (destination.Result, error) {
	if c.channel == "" {
		return destination.Result{}, noChannel()
	}
	r := c.request(mention)
	r.Channel = c.channel
	a, err := b.call(ctx, postMethod, r)
	if err != nil {
		return destination.Result{}, err
	}
	posted := receipt{channel: a.Channel, ts: a.TS, digest: c.digest()}
	if b.template != nil {
		posted.name = c.channel
	}
	return destination.Result{Receipt: posted.encode()}, nil
}

func (b *botSender) edit(ctx context.Context, opening receipt, c addressed, kind notification.Kind) (destination.Result, error) {
	if kind == notification.Refresh && c.digest() == opening.digest {
		return destination.Result{Skipped: true}, nil
	}
	r := c.request("")
	r.Channel, r.TS = opening.channel, opening.ts
	a, err := b.call(ctx, updateMethod, r)
	if a.cannotEdit() || a.channelLost() {
		return b.post(ctx, c, "")
	}
	if err != nil {
		return destination.Result{}, err
	}
	opening.digest = c.digest()
	return destination.Result{Receipt: opening.encode()}, nil
}

// followUp adds news to the opening message. While their channel lasts it leaves
// the receipt alone, even when it posts at top level: the opening message is
// still the one to be marked as closed.
func (b *botSender) followUp(ctx context.Context, opening receipt, c addressed, kind notification.Kind) (destination.Result, error) {
	bare := c
	bare.controls = nil // no edit would ever take them away
	var mention string
	if kind == notification.Escalate {
		mention = b.Mention
	}
	r := bare.request(mention)
	r.Channel = opening.channel
	if kind != notification.Escalate || !c.callsChannel(mention) {
		r.ThreadTS, r.Broadcast = opening.ts, kind != notification.Remind && kind != notification.Acknowledge
	}
	a, err := b.call(ctx, postMethod, r)
	switch {
	case a.channelLost():
		return b.begin(ctx, c, kind)
	case a.cannotThread():
		_, err = b.post(ctx, bare, mention)
	}
	return destination.Result{}, err
}

func (b *botSender) call(ctx context.Context, method string, r request) (answer, error) {
	token, err := destination.ReadSecret(b.app.Token)
	if err != nil {
		return answer{}, err
	}
	a, err := callAPI(ctx, b.Client, b.app.APIURL+"/"+method, token, r)
	if failure := (*destination.Failure)(nil); errors.As(err, &failure) {
		b.blame(a, r.Channel, failure)
	}
	return a, err
}

// callAPI calls the method of the Web API at url. An error is a *destination.Failure.
func callAPI[T any](ctx context.Context, c *destination.Client, url, token string, body T) (answer, error) {
	resp, err := c.Post(ctx, destination.Request{URL: url, Header: http.Header{"Authorization": {"Bearer " + token}}, Body: body, Secret: token})
	if err != nil {
		return answer{}, err
	}
	a := readAnswer(resp)
	if resp.OK() && a.OK {
		return a, nil
	}
	failure := a.failure(resp)
	failure.OfEdit = strings.HasSuffix(url, updateMethod)
	return a, failure
}

// Address keeps its Place when the token is rotated, since the messages stay the bot's own.
func (b bot) Address() (destination.Address, error) {
	token, err := destination.ReadSecret(b.app.Token)
	if err != nil {
		return destination.Address{}, err
	}
	return destination.Address{
		Place: destination.Hash("slack-channel", b.app.APIURL, b.Channel),
		Quota: destination.Hash("slack-token", token),
	}, nil
}

// receipt finds a message again, and tells what it says. It is stored as its
// fields, separated by spaces.
type receipt struct {
	channel string // the id: edits do not take a name
	ts      string
	digest  string
	name    string // what a templated channel gave
}

func (r receipt) encode() notification.Receipt {
	return notification.Receipt(strings.TrimSpace(r.channel + " " + r.ts + " " + r.digest + " " + r.name))
}

func parseReceipt(stored notification.Receipt) (receipt, bool) {
	fields := strings.Fields(string(stored))
	if len(fields) < 3 {
		return receipt{}, false
	}
	return receipt{channel: fields[0], ts: fields[1], digest: fields[2], name: strings.Join(fields[3:], " ")}, true
}
