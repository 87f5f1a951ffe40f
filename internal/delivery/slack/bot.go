package slack

import (
	"context"
	"net/http"
	"strings"

	"github.com/alertgate/alertgate/internal/delivery/provider"
	"github.com/alertgate/alertgate/internal/message"
	"github.com/alertgate/alertgate/internal/notification"
)

const (
	postMethod   = "chat.postMessage"
	updateMethod = "chat.update"
)

// Bot is the provider.Sender for one channel. It keeps one message per
// incident up to date, and adds news in its thread.
type Bot struct {
	APIURL   string
	Token    provider.Secret
	Channel  string
	Mention  string // Slack markup
	Client   *provider.Client
	Renderer *message.Renderer
}

// Send makes one request, and a second only if Slack rules out the edit, the
// thread or the channel that the incident began in.
func (b *Bot) Send(ctx context.Context, n notification.Notification) (provider.Result, error) {
	opening, found := parseReceipt(n.Receipt)
	isEdit := n.Kind == notification.Refresh || n.Kind == notification.Close
	if isEdit && !found {
		return provider.Result{Skipped: true}, nil
	}

	c := compose(b.Renderer, n)
	switch {
	case isEdit:
		return b.edit(ctx, opening, c, n.Kind)
	case found && n.Kind != notification.Open:
		return b.followUp(ctx, opening, c, n.Kind)
	}
	return b.begin(ctx, c, n.Kind)
}

// begin posts for an incident that has no message to add to.
func (b *Bot) begin(ctx context.Context, c content, kind notification.Kind) (provider.Result, error) {
	if kind == notification.Notice {
		_, err := b.post(ctx, c, "")
		return provider.Result{}, err
	}
	return b.post(ctx, c, b.Mention)
}

func (b *Bot) post(ctx context.Context, c content, mention string) (provider.Result, error) {
	r := c.request(mention)
	r.Channel = b.Channel
	a, err := b.call(ctx, postMethod, r)
	if err != nil {
		return provider.Result{}, err
	}
	return provider.Result{Receipt: receipt{channel: a.Channel, ts: a.TS, digest: c.digest()}.encode()}, nil
}

func (b *Bot) edit(ctx context.Context, opening receipt, c content, kind notification.Kind) (provider.Result, error) {
	if kind == notification.Refresh && c.digest() == opening.digest {
		return provider.Result{Skipped: true}, nil
	}
	r := c.request("")
	r.Channel, r.TS = opening.channel, opening.ts
	a, err := b.call(ctx, updateMethod, r)
	if a.cannotEdit() || a.channelLost() {
		return b.post(ctx, c, "")
	}
	if err != nil {
		return provider.Result{}, err
	}
	opening.digest = c.digest()
	return provider.Result{Receipt: opening.encode()}, nil
}

// followUp adds news to the opening message. While their channel lasts it leaves
// the receipt alone, even when it posts at top level: the opening message is
// still the one to be marked as closed.
func (b *Bot) followUp(ctx context.Context, opening receipt, c content, kind notification.Kind) (provider.Result, error) {
	var mention string
	if kind == notification.Escalate {
		mention = b.Mention
	}
	r := c.request(mention)
	r.Channel = opening.channel
	if kind != notification.Escalate || !c.callsChannel(mention) {
		r.ThreadTS, r.Broadcast = opening.ts, kind != notification.Remind
	}
	a, err := b.call(ctx, postMethod, r)
	switch {
	case a.channelLost():
		return b.begin(ctx, c, kind)
	case a.cannotThread():
		_, err = b.post(ctx, c, mention)
	}
	return provider.Result{}, err
}

func (b *Bot) call(ctx context.Context, method string, r request) (answer, error) {
	token, err := b.Token.Read()
	if err != nil {
		return answer{}, err
	}
	resp, err := b.Client.Post(ctx, provider.Request{
		URL:    b.baseURL() + "/" + method,
		Header: http.Header{"Authorization": {"Bearer " + token}},
		Body:   r,
		Secret: token,
	})
	if err != nil {
		return answer{}, err
	}
	a := readAnswer(resp)
	if resp.OK() && a.OK {
		return a, nil
	}
	failure := a.failure(resp)
	failure.OfEdit = method == updateMethod
	return a, failure
}

func (b *Bot) baseURL() string { return strings.TrimRight(b.APIURL, "/") }

// Address keeps its Place when the token is rotated, since the messages stay the bot's own.
func (b *Bot) Address() (provider.Address, error) {
	token, err := b.Token.Read()
	if err != nil {
		return provider.Address{}, err
	}
	return provider.Address{
		Place: provider.Hash("slack-channel", b.baseURL(), b.Channel),
		Quota: provider.Hash("slack-token", token),
	}, nil
}

// Disconnect implements provider.Sender.
func (b *Bot) Disconnect() { b.Client.Disconnect() }
