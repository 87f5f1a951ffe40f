// Package gate turns webhook payloads and people's actions into events for incidents.
package gate

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/internal/config/inforce"
	"github.com/alertgate/alertgate/internal/intake/firstseen"
	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/internal/intake/noise"
	"github.com/alertgate/alertgate/internal/intake/storm"
	"github.com/alertgate/alertgate/internal/intake/strays"
	"github.com/alertgate/alertgate/internal/state/outage"
	"github.com/alertgate/alertgate/internal/state/versions"
)

// Options names the parts that a Gate works with.
type Options struct {
	Rules      *inforce.Holder
	Stores     *outage.Stores
	Versions   *versions.Tracker
	FirstSeen  *firstseen.Registry
	Noise      *noise.Monitor
	Heartbeats *heartbeat.Monitor
	Storms     *storm.Folder
	Strays     *strays.Watcher
	Now        func() time.Time
	Registerer prometheus.Registerer
}

// Gate is safe for concurrent use.
type Gate struct {
	opts    Options
	metrics *metrics
	actions *prometheus.CounterVec
	// These go by a destination's place.
	firstUses    sync.Map // of firstUse
	configuredAt sync.Map // of time.Time
}

// New returns a Gate.
func New(opts Options) *Gate {
	g := &Gate{opts: opts, metrics: newMetrics(opts.Registerer), actions: newActionCounter(opts.Registerer)}
	opts.Rules.Watch(g.notePlaces)
	return g
}
