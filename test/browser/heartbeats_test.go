package browser

import (
	"fmt"
	"testing"

	"github.com/alertgate/alertgate/internal/intake/heartbeat"
	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestSourcesThatAreNotWatchedAreNamed(t *testing.T) {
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
