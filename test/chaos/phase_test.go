package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

// scale is the size of a run.
type scale struct {
	incidents, kills, failovers int
	providerOutages             int // of each provider

	length time.Duration // incidents begin and end, and faults happen, for this long
	repeat time.Duration // Alertmanager's repeat_interval
	// As with the defaults, it is longer than a replica's restart or a failover.
	resolveAfter time.Duration
}

var (
	short = scale{
		incidents: 200, kills: 5, failovers: 1, providerOutages: 2,
		length: 16 * time.Second, repeat: 2 * time.Second, resolveAfter: 12 * time.Second,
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

// phase is a part of a run, with incidents and faults of its own.
type phase struct {
	scale
	first int // the number of its first incident
	// mixed has one replica of the previous release, and so no storm and no acknowledgement.
	mixed bool
}

// phases gives a fifth of the incidents to the previous release, if there is one.
func (s scale) phases(incidents int, withPrevious bool) []phase {
	if !withPrevious {
		return []phase{{scale: s.with(incidents)}}
	}
	early := incidents / 5
	return []phase{{scale: s.with(early), mixed: true}, {scale: s.with(incidents - early), first: early}}
}

const (
	// Of every zoneEvery incidents, zoneSize share a zone and begin within zoneBurst.
	zoneEvery, zoneSize = 30, 10
	zoneBurst           = 2 * time.Second

	acknowledgeOneIn = 5
)

// life is what happens to one incident.
type life struct {
	name                  string
	labels                rig.Labels
	begins, lasts, repeat time.Duration
	acknowledged          bool
}

// life has half of the incidents clear before their first repeat, so that no repeat can hide a lost write.
func (p phase) life(i int, random *rand.Rand) life {
	latest := p.length - 2*p.repeat
	l := life{name: alertName(p.first + i), begins: upTo(random, latest), lasts: upTo(random, 2*p.repeat), repeat: p.repeat}
	if p.mixed {
		return l
	}
	l.acknowledged = random.IntN(acknowledgeOneIn) == 0
	if i%zoneEvery < zoneSize {
		// Zones fail at even intervals, so that some do while the store is up.
		zone := i / zoneEvery
		l.labels = rig.Labels{"zone": fmt.Sprint("z", zone)}
		l.begins = (latest-zoneBurst)/time.Duration(p.incidents)*time.Duration(zone*zoneEvery) + upTo(random, zoneBurst)
	}
	return l
}
