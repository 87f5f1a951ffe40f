package chaos

import "time"

// scale is the size of a run.
type scale struct {
	incidents, kills, failovers int
	providerOutages             int // of each provider

	length time.Duration // episodes begin, and faults happen, for this long
	repeat time.Duration // Alertmanager's repeat_interval
	// As with the defaults, it is longer than a replica's restart or a failover.
	resolveAfter time.Duration
}

var (
	short = scale{
		incidents: 400, kills: 6, failovers: 2, providerOutages: 4,
		length: 45 * time.Second, repeat: 2 * time.Second, resolveAfter: 8 * time.Second,
	}
	full = scale{
		incidents: 10_000, kills: 36, failovers: 4, providerOutages: 8,
		length: 120 * time.Second, repeat: 5 * time.Second, resolveAfter: 20 * time.Second,
	}
)

// with keeps the rates of incidents and of faults, so more incidents take longer.
// Fewer get the same time and faults.
func (s scale) with(incidents int) scale {
	grow := func(n int) int { return max(n, n*incidents/s.incidents) }
	s.kills, s.failovers, s.providerOutages = grow(s.kills), grow(s.failovers), grow(s.providerOutages)
	s.length = time.Duration(grow(int(s.length.Seconds()))) * time.Second
	s.incidents = incidents
	return s
}

func (s scale) maxResolveAfter() time.Duration { return 2 * s.resolveAfter }
