package alertmanager

import (
	"fmt"
	"net/url"

	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/incident"
)

// Plan is what to poll under one configuration.
type Plan struct {
	entries       []config.Alertmanager
	severityLabel model.LabelName
	clusters      []cluster
}

// cluster is one entry of alertmanagers.
type cluster struct {
	config.Alertmanager
	source incident.Source
	peers  []peer
}

// NewPlan reads the entries' certificates. It sends nothing.
func NewPlan(cfg *config.Config) (*Plan, error) {
	plan := &Plan{entries: cfg.Alertmanagers, severityLabel: cfg.Router.SeverityLabel()}
	for i, entry := range cfg.Alertmanagers {
		// Polls are far apart, and a kept connection could have died meanwhile.
		client, err := commoncfg.NewClientFromConfig(entry.HTTP, "alertmanager", commoncfg.WithKeepAlivesDisabled())
		if err != nil {
			return nil, fmt.Errorf("alertmanagers[%d].http_config: %w", i, err)
		}
		c := cluster{Alertmanager: entry}
		if c.source, err = sourceOf(cfg.Alertmanagers, i); err != nil {
			return nil, fmt.Errorf("alertmanagers[%d].http_config: %w", i, err)
		}
		var suffix string // so that one tenant's answers hide no other's failures
		if len(neighbours(cfg.Alertmanagers, i)) > 0 {
			suffix = fmt.Sprintf("#%d", i)
		}
		for _, text := range entry.URLs {
			u, err := url.Parse(text)
			if err != nil {
				return nil, fmt.Errorf("alertmanagers[%d].urls: %w", i, withoutURL(err))
			}
			c.peers = append(c.peers, peer{u, client, u.Scheme + "://" + u.Host + u.EscapedPath() + suffix})
		}
		plan.clusters = append(plan.clusters, c)
	}
	return plan, nil
}
