// Package senders builds the sender for a configured destination.
package senders

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/delivery/console"
	"github.com/alertgate/alertgate/internal/delivery/pagerduty"
	"github.com/alertgate/alertgate/internal/delivery/provider"
	"github.com/alertgate/alertgate/internal/delivery/slack"
	"github.com/alertgate/alertgate/internal/delivery/webhook"
	"github.com/alertgate/alertgate/internal/message"
)

// New returns d's sender. It reads none of d's own secrets and makes no
// request. Messages link to incident pages under externalURL, unless it is empty.
func New(d config.Destination, externalURL string, logger *slog.Logger) (provider.Sender, error) {
	sender, err := build(d, externalURL, logger)
	if err != nil {
		return nil, fmt.Errorf("destination %q: %w", d.Name, err)
	}
	return sender, nil
}

func build(d config.Destination, externalURL string, logger *slog.Logger) (provider.Sender, error) {
	templates, err := message.ParseTemplates(d.Title, d.Text)
	if err != nil {
		return nil, err
	}
	renderer := message.NewRenderer(templates, externalURL, logger)
	if d.Log != nil {
		return &console.Sender{Logger: logger, Renderer: renderer}, nil
	}

	client, err := provider.NewClient(d.Name, d.HTTP, d.Timeout)
	if err != nil {
		return nil, fmt.Errorf("http_config: %w", err)
	}
	switch {
	case d.PagerDuty != nil:
		return &pagerduty.Sender{URL: d.PagerDuty.URL, RoutingKey: d.PagerDuty.RoutingKey.Read, Client: client, Renderer: renderer}, nil
	case d.Slack != nil && d.Slack.Token.IsSet():
		s := d.Slack
		return &slack.Bot{APIURL: s.APIURL, Token: s.Token.Read, Channel: s.Channel, Mention: s.Mention, Client: client, Renderer: renderer}, nil
	case d.Slack != nil:
		return &slack.Webhook{URL: d.Slack.WebhookURL.Read, Mention: d.Slack.Mention, Client: client, Renderer: renderer}, nil
	case d.Webhook != nil:
		return &webhook.Sender{URL: d.Webhook.URL.Read, Client: client, Renderer: renderer}, nil
	}
	return nil, errors.New("it names no provider")
}
