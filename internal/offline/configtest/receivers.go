package configtest

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/pkg/labels"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/routing"
)

// CheckReceivers returns an error for each of Alertmanager's receivers that would raise UnknownReceiver.
func CheckReceivers(cfg *config.Config, file string, am *amconfig.Config) error {
	var known []string // where the receivers that the routes name send
	for _, r := range am.Receivers {
		if cfg.Router.Names(r.Name) {
			known = append(known, webhooksOf(r)...)
		}
	}
	toGate := func(address string) bool {
		return len(known) == 0 || slices.Contains(known, address) || strings.Contains(address, "alertgate") || strings.HasSuffix(address, ":9797")
	}
	var failures []error
	for _, r := range am.Receivers {
		if slices.ContainsFunc(webhooksOf(r), toGate) && mayStray(cfg, am, r.Name) {
			failures = append(failures, fmt.Errorf("%s:%d: the receiver %q sends to alertgate, but no route in %s names it, so its criticals would page nobody; add a route with receivers: [%[3]q]",
				am.File.Name, r.Line, r.Name, file))
		}
	}
	return errors.Join(failures...)
}

// webhooksOf returns the hosts of the webhooks that may be alertgate's, or the text that stands for their URLs.
func webhooksOf(r *amconfig.Receiver) (addresses []string) {
	for _, in := range r.Integrations {
		if in.Kind != amconfig.Webhook {
			continue
		}
		b := in.Block()
		text := b.Get("url").Text(b.Get("url_file").Text(""))
		if u, err := url.Parse(text); err != nil || u.Host == "" {
			addresses = append(addresses, text)
		} else if strings.HasSuffix(strings.TrimRight(u.Path, "/"), "/webhook") {
			addresses = append(addresses, strings.ToLower(u.Host))
		}
	}
	return addresses
}

// mayStray tries, for each route to a receiver, a critical with the labels that the route requires.
func mayStray(cfg *config.Config, am *amconfig.Config, receiver string) bool {
	critical := model.LabelSet{cfg.Router.SeverityLabel(): model.LabelValue(routing.Critical.String())}
	used := false
	for route := range am.Route.All() {
		if route.Receiver != receiver {
			continue
		}
		used = true
		set := critical.Clone()
		for r := route; r != nil; r = r.Parent {
			for _, m := range r.Matchers {
				if m.Type == labels.MatchEqual {
					set[model.LabelName(m.Name)] = model.LabelValue(m.Value)
				}
			}
		}
		if _, routed := heartbeat.SourcesOf(cfg, receiver, set); routed && cfg.Strays(receiver, set) {
			return true
		}
	}
	return !used && cfg.Strays(receiver, critical)
}
