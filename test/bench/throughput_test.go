package bench

import (
	"testing"
	"time"
)

const openIncidents = 1000

func BenchmarkRepeats(b *testing.B) {
	b.Run("redis", func(b *testing.B) {
		load := groups(openIncidents)
		ours, _ := gate{redis: startRedis(b)}.open(b, 1, load, openIncidents)
		least, am := bare(b, load, openIncidents), alertmanager(b, load, openIncidents)
		race(b, ours, least, am)
		report(b, map[string]float64{
			"webhooks/s": ours.rate(), "bare/s": least.rate(), "alertmanager/s": am.rate(),
			"x-bare": ours.rate() / least.rate(), "x-alertmanager": ours.rate() / am.rate(),
		})
	})
	b.Run("redis, ten incidents a webhook", func(b *testing.B) {
		load := scattered(openIncidents * alertsPerWebhook)
		ours, _ := gate{redis: startRedis(b)}.open(b, 1, load, openIncidents)
		versus(b, ours, bare(b, load, openIncidents))
	})
	b.Run("embedded", func(b *testing.B) {
		ours, _ := gate{}.open(b, 1, groups(openIncidents), openIncidents)
		versus(b, ours, bare(b, groups(openIncidents), openIncidents))
	})
}

// A repeat is written unless it follows the last within 10 s. So a turn repeats each
// incident once, after that long, and each repeat costs what one does that comes minutes later.
func BenchmarkRepeatsMinutesApart(b *testing.B) {
	const incidents, unwritten = 10_000, 10 * time.Second
	for _, name := range []string{"redis", "embedded"} {
		b.Run(name, func(b *testing.B) {
			g, least := gate{noStorms: true}, bare(b, groups(incidents), incidents)
			if name == "redis" {
				g.redis = startRedis(b)
			}
			ours, _ := g.open(b, 1, groups(incidents), incidents)
			for range *rounds {
				time.Sleep(unwritten)
				ours.lap(b, incidents)
				least.lap(b, incidents)
			}
			reportRatio(b, ours, least)
		})
	}
}

// With a stale_after of 30 s, a repeat is written after 0.6 s, which is less than a lap takes. Each incident
// is also rewritten every 7.5 s and swept every 30 s, so the slower the machine, the more repeats take a step.
func BenchmarkRepeatsWithShortStaleAfter(b *testing.B) {
	const incidents = 10_000
	for _, name := range []string{"redis", "embedded"} {
		b.Run(name, func(b *testing.B) {
			g, least := gate{staleAfter: "30s", noStorms: true}, bare(b, groups(incidents), incidents)
			if name == "redis" {
				g.redis = startRedis(b)
			}
			ours, _ := g.open(b, 1, groups(incidents), incidents)
			versus(b, ours, least)
		})
	}
}

func BenchmarkNewIncidents(b *testing.B) {
	for _, c := range []struct {
		name string
		gate gate
		load workload
	}{
		{"in a storm", gate{}, groups(endless)},
		{"at PagerDuty's pace", gate{noStorms: true, paced: true}, groups(endless)},
		{"pacing lifted", gate{noStorms: true}, groups(endless)},
		{"ten a webhook, in a storm", gate{}, scattered(endless)},
		{"ten a webhook, at PagerDuty's pace", gate{noStorms: true, paced: true}, scattered(endless)},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.gate.redis = startRedis(b)
			t, replicas := c.gate.start(b, 1)
			ours, least := &contender{target: t, load: c.load}, bare(b, c.load, 0)
			if !c.gate.paced {
				// Its backlog must not be worked off during the other's turn.
				ours.settle = func() { waitDelivered(replicas[0]) }
			}
			versus(b, ours, least)
		})
	}
}

func BenchmarkOneLargeIncidentOnTwoReplicas(b *testing.B) {
	const members = 10_000
	ours, _ := gate{redis: startRedis(b)}.open(b, 2, oneIncident(members), members/alertsPerWebhook)
	versus(b, ours, bare(b, oneIncident(members), 0))
}
