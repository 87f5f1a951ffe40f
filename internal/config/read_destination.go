package config

import (
	"strings"
	"time"
	"unicode"

	"github.com/alertgate/alertgate/internal/message"
)

const (
	defaultFallbackAfter = 2 * time.Minute
	defaultTimeout       = 10 * time.Second
	defaultPagerDutyURL  = "https://events.pagerduty.com/v2/enqueue"
	defaultSlackAPIURL   = "https://slack.com/api/"
)

// providers lists the kinds of destination. Each reader fills in its part of
// the Destination, and the default rate limit.
var providers = []struct {
	key  string
	read func(*block, *Destination)
}{
	{"pagerduty", readPagerDuty},
	{"slack", readSlack},
	{"webhook", readWebhook},
	{"log", func(_ *block, d *Destination) { d.Log = &Log{} }},
}

// readDestination also returns where the fallback is named, for checking later.
func readDestination(v value) (Destination, value) {
	b := v.block()
	defer b.refuseUnknown()
	d := Destination{Name: b.get("name").name(""), Escalation: readEscalation(b, "")}
	if strings.ContainsFunc(d.Name, unicode.IsControl) {
		b.get("name").errorf("must be one line of plain text; remove the control characters")
	}

	var provider *block
	var keys []string
	for _, p := range providers {
		keys = append(keys, p.key)
		switch settings := b.get(p.key); {
		case !settings.written():
		case provider != nil:
			settings.errorf("a destination has one provider, and this one has another on line %d; make it two destinations", provider.line)
		default:
			provider = settings.block()
			p.read(provider, &d)
		}
	}
	if provider == nil {
		v.errorf("has no provider; add one of %s", strings.Join(keys, ", "))
		provider = value{source: v.source}.block()
	}
	defer provider.refuseUnknown()

	d.RateLimit = readRateLimit(b.get("rate_limit"), d.RateLimit)
	d.Timeout = defaultTimeout
	if d.Log == nil {
		readNetworkSettings(b, provider, &d)
	}

	fallback, after := b.get("fallback"), b.get("fallback_after")
	if fallback.present() {
		d.Fallback, d.FallbackAfter = fallback.name(""), after.duration(defaultFallbackAfter)
	} else if after.present() {
		after.errorf("has no effect without a fallback; add one, or remove this")
	}
	return d, fallback
}

// readNetworkSettings reads the keys that may stand on the destination or, as
// in Alertmanager, in its provider's block.
func readNetworkSettings(outer, provider *block, d *Destination) {
	get := func(key string) value {
		first, second := outer.get(key), provider.get(key)
		if !second.present() {
			return first
		}
		if first.present() {
			second.errorf("is also set on line %d; keep one of the two", first.line)
		}
		return second
	}
	d.Timeout = get("timeout").positiveDuration(d.Timeout)
	d.HTTP = readHTTPConfig(get("http_config"))

	title, text := get("title"), get("text")
	d.Title, d.Text = title.text(""), text.text("")
	checkTemplates(title, d.Title, "")
	checkTemplates(text, "", d.Text)
}

func checkTemplates(at value, title, text string) {
	if !at.present() {
		return
	}
	if _, err := message.ParseTemplates(title, text); err != nil {
		at.errorf("%v; correct the template, or remove it to get the default", err)
	}
}

func readPagerDuty(b *block, d *Destination) {
	d.RateLimit = RateLimit{PerMinute: 100, Burst: 20}
	d.PagerDuty = &PagerDuty{
		RoutingKey: b.requiredSecret("routing_key", nil),
		URL:        b.get("url").httpURL(defaultPagerDutyURL),
	}
}

func readSlack(b *block, d *Destination) {
	slack := &Slack{
		Token:      b.secret("token", nil),
		WebhookURL: b.secret("webhook_url", checkHTTPURL),
		Mention:    b.get("mention").text(""),
	}
	d.Slack = slack
	channel, apiURL := b.get("channel"), b.get("api_url")
	switch {
	case slack.Token.IsSet() == slack.WebhookURL.IsSet():
		b.errorf("needs exactly one of token (a bot) and webhook_url (an incoming webhook), or its _file twin")
	case slack.Token.IsSet():
		d.RateLimit = RateLimit{PerMinute: 50, Burst: 10}
		slack.Channel = channel.name("")
		slack.APIURL = strings.TrimRight(apiURL.httpURL(defaultSlackAPIURL), "/") + "/"
	default:
		d.RateLimit = RateLimit{PerMinute: 60, Burst: 5}
		for _, botOnly := range []value{channel, apiURL} {
			if botOnly.present() {
				botOnly.errorf("has no effect on an incoming webhook, whose URL fixes where it posts; remove it, or use a bot token")
			}
		}
	}
}

func readWebhook(b *block, d *Destination) {
	d.Webhook = &Webhook{URL: b.requiredSecret("url", checkHTTPURL)}
}

func readRateLimit(v value, defaults RateLimit) RateLimit {
	b := v.block()
	defer b.refuseUnknown()
	perMinute, burst := b.get("per_minute"), b.get("burst")
	limit := RateLimit{PerMinute: perMinute.number(defaults.PerMinute), Burst: burst.positiveInt(max(defaults.Burst, 1))}
	switch {
	case limit.PerMinute > 0:
		return limit
	case defaults.PerMinute > 0:
		perMinute.errorf("must be more than 0, since the provider has a limit of its own; remove it to get %v", defaults.PerMinute)
	case burst.present():
		burst.errorf("has no effect without a rate; add per_minute")
	}
	return RateLimit{}
}
