package config

import (
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/routing"
)

// Destination is a place that notifications go to, with every default filled
// in. Exactly one of PagerDuty, Slack, Webhook and Log is set.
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

	PagerDuty *PagerDuty
	Slack     *Slack
	Webhook   *Webhook
	Log       *Log
}

// RateLimit paces a destination. The zero value is no limit.
type RateLimit struct {
	PerMinute float64
	Burst     int
}

// PagerDuty is an Events API v2 integration.
type PagerDuty struct {
	RoutingKey Secret
	URL        string
}

// Slack is a bot (Token and Channel) or an incoming webhook (WebhookURL).
type Slack struct {
	Token, WebhookURL Secret
	Channel, Mention  string
	// APIURL ends in a slash. It is empty for an incoming webhook.
	APIURL string
}

// Webhook is an endpoint that takes alertgate's own JSON.
type Webhook struct {
	URL Secret
}

// Log writes notifications to the process's log.
type Log struct{}
