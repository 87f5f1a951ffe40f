package config

import (
	"fmt"
	"log/slog"
	"strings"
	"time"
	"unicode"

	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/output/destination/providers"
	"github.com/alertgate/alertgate/internal/output/message"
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
	// Templates word its messages. An empty one means the default.
	message.Templates
	// OmitsClosings is send_resolved: false.
	OmitsClosings bool

	// ProviderName is the key that Provider was read from, such as "slack".
	ProviderName string
	Provider     destination.Provider
}

// RateLimit paces a destination.
type RateLimit = destination.RateLimit

// Traits are the provider's, as the destination's own keys change them.
func (d Destination) Traits() notification.Traits {
	traits := d.Provider.Traits()
	if d.OmitsClosings {
		traits.OmitsClosings, traits.Edits = true, false
	}
	if d.Title != "" || d.Text != "" || len(d.Links)+len(d.Values) > 0 {
		traits.Shows = 0 // a template is given every alert
	}
	return traits
}

// NewRenderer words notifications as d is sent them. They link to incident pages
// under externalURL, unless it is empty.
func (d Destination) NewRenderer(externalURL string, logger *slog.Logger) (*message.Renderer, error) {
	return d.Templates.NewRenderer(d.Provider.Markup(), externalURL, logger)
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
	sender := d.Provider.NewSender(destination.Tools{Client: client, Renderer: renderer, Logger: logger})
	if d.OmitsClosings {
		sender = destination.WithoutClosings(sender)
	}
	return sender, nil
}

const (
	defaultFallbackAfter = 2 * time.Minute
	defaultTimeout       = 10 * time.Second
)

// readDestination also returns where the fallback is named, for checking later.
func readDestination(v strictyaml.Value, defaults destinationDefaults, library *message.Library) (Destination, strictyaml.Value) {
	b := v.Block()
	defer b.RefuseUnknown()
	d := Destination{Name: b.Get("name").Name(""), Escalation: readEscalation(b.Get("escalation"), "")}
	if strings.ContainsFunc(d.Name, unicode.IsControl) {
		b.Get("name").Errorf("must be one line of plain text; remove the control characters")
	}

	d.Timeout = defaultTimeout
	var defaultLimit RateLimit
	settings := readProvider(b, defaults, &d)
	defer settings.RefuseUnknown()
	if d.Provider != nil {
		defaultLimit = d.Provider.DefaultRateLimit()
	}
	d.RateLimit = readRateLimit(b.Get("rate_limit"), defaultLimit)
	readSharedKeys(b, settings, library, &d)
	warnOfPlaceholders(b)
	warnOfPlaceholders(settings)

	fallback, after := b.Get("fallback"), b.Get("fallback_after")
	if fallback.Present() {
		d.Fallback, d.FallbackAfter = fallback.Name(""), after.Duration(defaultFallbackAfter)
	} else if after.Present() {
		after.Errorf("has no effect without a fallback; add one, or remove this")
	}
	return d, fallback
}

// readProvider returns the provider's block, which is empty if there is none.
func readProvider(b *strictyaml.Block, defaults destinationDefaults, d *Destination) *strictyaml.Block {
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
			inherit(b, block, defaults[p.Key], p.Excludes)
			d.ProviderName, d.Provider = p.Key, p.Read(block)
		}
	}
	if block == nil {
		b.Errorf("has no provider; add one of %s", strings.Join(keys, ", "))
		return settings.Block()
	}
	return block
}

// eitherKey returns a key that may stand on the destination or, as in
// Alertmanager, in its provider's block.
func eitherKey(outer, provider *strictyaml.Block, key string) strictyaml.Value {
	first, second := outer.Get(key), provider.Get(key)
	if !second.Present() {
		return first
	}
	if first.Present() {
		second.Errorf("is also set on line %d; keep one of the two", first.Line)
	}
	return second
}

// readSharedKeys reads the keys that may stand in either block.
func readSharedKeys(outer, provider *strictyaml.Block, library *message.Library, d *Destination) {
	if d.Provider == nil || d.Provider.UsesHTTP() {
		d.Library = library
		readNetworkSettings(outer, provider, d)
	}
	if v := eitherKey(outer, provider, "send_resolved"); v.Present() && v.Cleanly(func() { d.OmitsClosings = !v.Boolean() }) {
		if d.OmitsClosings && d.Provider != nil && d.Provider.Traits().Keyed {
			v.Errorf("would leave every incident open there, so that its next outbreak wakes nobody; remove it")
		}
	}
}

func readNetworkSettings(outer, provider *strictyaml.Block, d *Destination) {
	get := func(key string) strictyaml.Value { return eitherKey(outer, provider, key) }
	d.Timeout = get("timeout").PositiveDuration(d.Timeout)
	d.HTTP = get("http_config").HTTPConfig()

	markup := message.PlainText
	if d.Provider != nil {
		markup = d.Provider.Markup()
	}
	d.Title = readTemplate(d.Library, markup, "title", get("title"))
	d.Text = readTemplate(d.Library, markup, "text", get("text"))
	d.Links = readLinks(d.Library, get("links"))
	d.Values = readValues(d.Library, d.Provider)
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
