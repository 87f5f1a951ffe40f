// Package gate turns webhook payloads and people's actions into events for incidents.
package gate

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/failover"
	"github.com/alertgate/alertgate/internal/firstseen"
	"github.com/alertgate/alertgate/internal/heartbeat"
	"github.com/alertgate/alertgate/internal/incident"
	"github.com/alertgate/alertgate/internal/inforce"
	"github.com/alertgate/alertgate/internal/ledger"
	"github.com/alertgate/alertgate/internal/noise"
	"github.com/alertgate/alertgate/internal/versions"
)

// Options names the parts that a Gate works with.
type Options struct {
	Rules      *inforce.Holder
	Stores     *failover.Failover
	Versions   *versions.Tracker
	FirstSeen  *firstseen.Registry
	Noise      *noise.Monitor
	Heartbeats *heartbeat.Monitor
	Now        func() time.Time
	Registerer prometheus.Registerer
}

// Gate is safe for concurrent use.
type Gate struct {
	opts    Options
	metrics *metrics
}

// New returns a Gate.
func New(opts Options) *Gate { return &Gate{opts, newMetrics(opts.Registerer)} }

// Act applies what a person asked for. Closing a storm closes what is in it first,
// so that after an error in between the storm is still there to be closed again.
func (g *Gate) Act(ctx context.Context, fp fingerprint.Fingerprint, event incident.Event) (incident.Outcome, error) {
	l := g.opts.Stores.Ledger
	if _, closes := event.(incident.CloseNow); closes {
		// First, or a missing source would open its incident again.
		if err := g.opts.Heartbeats.Forget(ctx, fp); err != nil {
			return incident.Outcome{}, err
		}
		inc, err := l.ReadWhole(ctx, fp)
		if err != nil {
			return incident.Outcome{}, err
		}
		var ops []ledger.Op
		for _, folded := range inc.FoldedIncidents() {
			ops = append(ops, ledger.Op{Fingerprint: folded, Event: event})
		}
		if _, err := l.Apply(ctx, ops...); err != nil {
			return incident.Outcome{}, err
		}
	}
	return l.ApplyOne(ctx, fp, event)
}
