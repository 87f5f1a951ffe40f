package config

import (
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	commoncfg "github.com/prometheus/common/config"

	"github.com/alertgate/alertgate/internal/config/strictyaml"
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

func readAlertmanagers(list strictyaml.Value) []Alertmanager {
	var clusters []Alertmanager
	for _, item := range list.Items() {
		b := item.Block()
		cluster := Alertmanager{
			Interval:  b.Get("interval").PositiveDuration(defaultPollInterval),
			MinUptime: b.Get("min_uptime").Duration(defaultMinUptime),
			HTTP:      b.Get("http_config").HTTPConfig(),
		}
		for _, entry := range b.Get("urls").Items() {
			text := strings.TrimRight(entry.HTTPURL(""), "/")
			if u, err := url.Parse(text); err == nil && u.User != nil {
				entry.Errorf("holds credentials; move them to http_config.basic_auth")
			} else if slices.Contains(cluster.URLs, text) {
				entry.Errorf("is listed twice; keep one of the two")
			} else if slices.ContainsFunc(clusters, func(other Alertmanager) bool {
				return slices.Contains(other.URLs, text) && reflect.DeepEqual(other.HTTP, cluster.HTTP)
			}) {
				entry.Errorf("is in an earlier entry with the same http_config; keep one of the two, or give each its tenant's header or credentials")
			}
			cluster.URLs = append(cluster.URLs, text)
		}
		if len(cluster.URLs) == 0 {
			b.Get("urls").Errorf("is required; list every peer of one Alertmanager cluster")
		}
		b.RefuseUnknown()
		clusters = append(clusters, cluster)
	}
	return clusters
}
