package alertmanager

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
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
		name := strings.Join(slices.Sorted(slices.Values(entry.URLs)), " ")
		c := cluster{Alertmanager: entry, source: incident.Source(xxhash.Sum64String(name)) | 1}
		for _, text := range entry.URLs {
			u, err := url.Parse(text)
			if err != nil {
				return nil, fmt.Errorf("alertmanagers[%d].urls: %w", i, withoutURL(err))
			}
			c.peers = append(c.peers, peer{u, client})
		}
		plan.clusters = append(plan.clusters, c)
	}
	return plan, nil
}

// snapshot is one poll of all of a cluster's peers.
type snapshot struct {
	began  time.Time // zero if none answered
	alerts alertSet
	// settledAt is since when every peer has been up for min_uptime. It is zero
	// unless all answered, and that was before the snapshot began.
	settledAt time.Time
}

// merge takes an answer for each peer, which is empty if that failed.
func (c *cluster) merge(began time.Time, answers []answer) snapshot {
	s, complete := snapshot{alerts: alertSet{}}, true
	for _, a := range answers {
		if a.alerts != nil {
			s.began = began
		}
		for id, presence := range a.alerts {
			s.alerts[id] = max(s.alerts[id], presence)
		}
		complete = complete && c.settled(a, began)
	}
	if complete {
		youngest := slices.MaxFunc(answers, func(a, b answer) int { return a.startedAt.Compare(b.startedAt) })
		s.settledAt = youngest.startedAt.Add(c.MinUptime)
	}
	return s
}

// settled reports whether a peer has had time to be sent every alert: it keeps
// none across a restart.
func (c *cluster) settled(a answer, at time.Time) bool {
	return a.alerts != nil && at.Sub(a.startedAt) >= c.MinUptime
}

func (c *cluster) listing(earlier, latest snapshot) incident.Listing {
	l := incident.Listing{Source: c.source, Began: latest.began, Alerts: latest.alerts, Earlier: earlier.alerts}
	// A restart between the two puts settledAt after the earlier one.
	if !earlier.settledAt.IsZero() && !latest.settledAt.IsZero() && !latest.settledAt.After(earlier.began) {
		l.CompleteSince = earlier.began
	}
	return l
}
