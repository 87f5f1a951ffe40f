package browser

import (
	"fmt"
	"testing"

	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestSourcesThatAreNotWatchedAreNamed(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, "heartbeats: [{name: prometheus, matchers: [alertname=Watchdog], by: [cluster], missing_for: 1h}]")
	var beats []rig.Alert
	for i := range heartbeat.MaxSources + 1 {
		beats = append(beats, rig.Firing("Watchdog", "none", rig.Labels{"cluster": fmt.Sprintf("c%04d", i)}))
	}
	gate.Post(beats...)

	b := newTab(t, gate.URL)
	b.open("/")
	b.sees("#health", "There are over 2,000 heartbeat sources.", `prometheus{cluster="c2000"}`)
}

func TestSilentSourcesAreOneBannerAndAList(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, `
destinations: [{name: chat, log: {}}]
route: {destinations: [chat]}
heartbeats: [{name: prometheus, matchers: [alertname=Watchdog], by: [cluster], missing_for: 1h}]`)
	beats, disk := many(6, "Watchdog", "cluster"), rig.Firing("DiskFull", "critical", rig.Labels{"cluster": "cluster-00001"})
	fingerprint := gate.Post(disk).Incidents[0].Fingerprint
	gate.Post(beats...)
	for _, beat := range beats[1:] {
		gate.Post(beat.Resolved())
	}
	b := newTab(t, gate.URL)
	b.open("/incidents/" + fingerprint)
	b.sees("#health", "No heartbeat from 5 sources.")
	b.counts("#health .banner", 1)
	b.onFirstScreen("#acknowledge")

	gate.Post(disk.Resolved())
	b.click("#health a")
	b.sees("#list", "1 of 6 sources beating.", "It holds 1 incident open", "It holds no incident open.")
	b.click("#list summary")
	b.inspect("heartbeats")
	b.click("#list details a")
	b.sees("h1", "DiskFull")
}
