package config

import (
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	commoncfg "github.com/prometheus/common/config"
)

const (
	defaultPollInterval = time.Minute
	defaultMinUptime    = 5 * time.Minute
)

// Alertmanager is one HA cluster, or one tenant of it, whose list of alerts is polled.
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
			} else if slices.Contains(cluster.URLs, text) {
				entry.errorf("is listed twice; keep one of the two")
			} else if slices.ContainsFunc(clusters, func(other Alertmanager) bool {
				return slices.Contains(other.URLs, text) && reflect.DeepEqual(other.HTTP, cluster.HTTP)
			}) {
				entry.errorf("is in an earlier entry with the same http_config; keep one of the two, or give each its tenant's header or credentials")
			}
			cluster.URLs = append(cluster.URLs, text)
		}
		if len(cluster.URLs) == 0 {
			b.get("urls").errorf("is required; list every peer of one Alertmanager cluster")
		}
		b.refuseUnknown()
		clusters = append(clusters, cluster)
	}
	return clusters
}
