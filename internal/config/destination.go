package config

import (
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode"

	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/internal/destination"
	"github.com/alertgate/alertgate/internal/destination/providers"
	"github.com/alertgate/alertgate/internal/message"
	"github.com/alertgate/alertgate/internal/strictyaml"
	"github.com/alertgate/alertgate/routing"
)

// Destination is a place that notifications go to, with every default filled in.
type Destination struct {
	Name string
	// Escalation overrides the route's, unless it is empty.
	Escalation routing.Escalation
	// Fallback names the destination that is told once this one has been failing
	// for FallbackAfter. It may be empty.
	Fallback      string
	FallbackAfter time.Duration
	RateLimit     RateLimit
	// Timeout bounds one request.
	Timeout time.Duration
	HTTP    commoncfg.HTTPClientConfig
	// Title and Text are templates. Empty means the default message.
	Title, Text string

	// ProviderName is the key that Provider was read from, such as "slack".
	ProviderName string
	Provider     destination.Provider
}

// RateLimit paces a destination.
type RateLimit = destination.RateLimit

// NewRenderer words notifications as d is sent them. They link to incident pages
// under externalURL, unless it is empty.
func (d Destination) NewRenderer(externalURL string, logger *slog.Logger) (*message.Renderer, error) {
	return message.NewRenderer(d.Provider.Markup(), d.Title, d.Text, externalURL, logger)
}

// NewSender reads none of the provider's secrets and makes no request.
func (d Destination) NewSender(externalURL string, logger *slog.Logger) (destination.Sender, error) {
	renderer, err := d.NewRenderer(externalURL, logger)
	if err != nil {
		return nil, err
	}
	client, err := destination.NewClient(d.Name, d.HTTP, d.Timeout)
	if err != nil {
		return nil, fmt.Errorf("http_config: %w", err)
	}
	return d.Provider.NewSender(destination.Tools{Client: client, Renderer: renderer, Logger: logger}), nil
}

const (
	defaultFallbackAfter = 2 * time.Minute
	defaultTimeout       = 10 * time.Second
)

// readDestination also returns where the fallback is named, for checking later.
func readDestination(v strictyaml.Value) (Destination, strictyaml.Value) {
	b := v.Block()
	defer b.RefuseUnknown()
	d := Destination{Name: b.Get("name").Name(""), Escalation: readEscalation(b, "")}
	if strings.ContainsFunc(d.Name, unicode.IsControl) {
		b.Get("name").Errorf("must be one line of plain text; remove the control characters")
	}

	d.Timeout = defaultTimeout
	var defaultLimit RateLimit
	settings := readProvider(b, &d)
	defer settings.RefuseUnknown()
	if d.Provider != nil {
		defaultLimit = d.Provider.DefaultRateLimit()
	}
	d.RateLimit = readRateLimit(b.Get("rate_limit"), defaultLimit)
	if d.Provider == nil || d.Provider.UsesHTTP() {
		readNetworkSettings(b, settings, &d)
	}

	fallback, after := b.Get("fallback"), b.Get("fallback_after")
	if fallback.Present() {
		d.Fallback, d.FallbackAfter = fallback.Name(""), after.Duration(defaultFallbackAfter)
	} else if after.Present() {
		after.Errorf("has no effect without a fallback; add one, or remove this")
	}
	return d, fallback
}

// readProvider returns the provider's block, which is empty if there is none.
func readProvider(b *strictyaml.Block, d *Destination) *strictyaml.Block {
	var settings strictyaml.Value
	var keys []string
	var block *strictyaml.Block
	for _, p := range providers.All {
		keys = append(keys, p.Key)
		switch settings = b.Get(p.Key); {
		case !settings.Written():
		case block != nil:
			settings.Errorf("a destination has one provider, and this one has another on line %d; make it two destinations", block.Line)
		default:
			block = settings.Block()
			d.ProviderName, d.Provider = p.Key, p.Read(block)
		}
	}
	if block == nil {
		b.Errorf("has no provider; add one of %s", strings.Join(keys, ", "))
		return settings.Block()
	}
	return block
}

// readNetworkSettings reads the keys that may stand on the destination or, as
// in Alertmanager, in its provider's block.
func readNetworkSettings(outer, provider *strictyaml.Block, d *Destination) {
	get := func(key string) strictyaml.Value {
		first, second := outer.Get(key), provider.Get(key)
		if !second.Present() {
			return first
		}
		if first.Present() {
			second.Errorf("is also set on line %d; keep one of the two", first.Line)
		}
		return second
	}
	d.Timeout = get("timeout").PositiveDuration(d.Timeout)
	d.HTTP = get("http_config").HTTPConfig()

	d.Title, d.Text = readTemplate("title", get("title")), readTemplate("text", get("text"))
}

func readTemplate(name string, v strictyaml.Value) string {
	source := v.Text("")
	if _, err := message.PlainText.Parse(name, source); err != nil {
		v.Errorf("%v; correct the template, or remove it to get the default", err)
	}
	return source
}

func readRateLimit(v strictyaml.Value, defaults RateLimit) RateLimit {
	b := v.Block()
	defer b.RefuseUnknown()
	perMinute, burst := b.Get("per_minute"), b.Get("burst")
	limit := RateLimit{PerMinute: perMinute.Number(defaults.PerMinute), Burst: burst.PositiveInt(max(defaults.Burst, 1))}
	switch {
	case limit.PerMinute > 0:
		return limit
	case defaults.PerMinute > 0:
		perMinute.Errorf("must be more than 0, since the provider has a limit of its own; remove it to get %v", defaults.PerMinute)
	case burst.Present():
		burst.Errorf("has no effect without a rate; add per_minute")
	}
	return RateLimit{}
}
