package config

import (
	"net/url"
	"slices"
	"strings"
	"time"

	commoncfg "github.com/prometheus/common/config"
)

const (
	defaultPollInterval = time.Minute
	defaultMinUptime    = 5 * time.Minute
)

// Alertmanager is one HA cluster whose list of alerts is polled.
type Alertmanager struct {
	// URLs have no trailing slash and no credentials.
	URLs     []string
	Interval time.Duration
	// MinUptime is how long a peer must have run for an absence from it to count.
	MinUptime time.Duration
	HTTP      commoncfg.HTTPClientConfig
}

func readAlertmanagers(list value) []Alertmanager {
	var clusters []Alertmanager
	var seen []string
	for _, item := range list.items() {
		b := item.block()
		cluster := Alertmanager{
			Interval:  b.get("interval").positiveDuration(defaultPollInterval),
			MinUptime: b.get("min_uptime").duration(defaultMinUptime),
			HTTP:      readHTTPConfig(b.get("http_config")),
		}
		for _, entry := range b.get("urls").items() {
			text := strings.TrimRight(entry.httpURL(""), "/")
			if u, err := url.Parse(text); err == nil && u.User != nil {
				entry.errorf("holds credentials; move them to http_config.basic_auth")
			} else if slices.Contains(seen, text) {
				entry.errorf("is listed twice; keep one of the two")
			}
			seen, cluster.URLs = append(seen, text), append(cluster.URLs, text)
		}
		if len(cluster.URLs) == 0 {
			b.get("urls").errorf("is required; list every peer of one Alertmanager cluster")
		}
		b.refuseUnknown()
		clusters = append(clusters, cluster)
	}
	return clusters
}
