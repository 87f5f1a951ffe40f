package browser

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestStormIsListedInPlaceOfItsIncidents(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, "destinations: [{name: chat, log: {}}]\nroute: {destinations: [chat], storm: {after: 2, gather: 1s}}")
	gate.Post(rig.Firing("First", "warning", nil), rig.Firing("Second", "warning", nil))
	gate.WaitDelivered()
	gate.Post(append(many(9, "DiskFull", "service"), rig.Firing(hostile, "warning", rig.Labels{"zone": "b"}))...)
	gate.WaitDelivered()

	b := newTab(t, gate.URL)
	b.open("/")
	b.sees("#list", "AlertStorm", "12 incidents in one storm", "First", "Second")
	b.counts("tbody tr", 3)
	b.inspect("storm-list")

	b.search(`rule=AlertStorm` + kb.Enter)
	b.counts("tbody tr", 1)
	b.open("/?q=zone%3Db")
	b.counts("tbody tr", 2) // the incident, and the storm that it is in
	b.click(".lane a")
	b.sees("h1", "AlertStorm")
	b.counts("#members tbody tr", 12)
	b.sees("#members", hostile)
	b.inspect("storm-incidents")

	b.search("service-00004" + kb.Enter)
	b.counts("#members tbody tr", 1)
	b.click("#members tbody b a")
	b.sees("h1", "DiskFull")
	b.sees(".next", "It is part of a storm")
}

func TestFlappingAndSpreadAreShown(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, `
destinations: [{name: chat, log: {}}]
route: {destinations: [chat], max_hold: 0s, resolve_after: 1s, max_resolve_after: 1h, spread: {settle: 1s}}`)
	pods, flapper := many(10, "PodDown", "pod"), rig.Firing("Slow", "warning", nil)
	spreading := gate.Post(pods[0]).Incidents[0].Fingerprint
	flapping := gate.Post(flapper).Incidents[0].Fingerprint
	gate.Post(flapper.Resolved())

	b := newTab(t, gate.URL)
	gate.Until("it has closed", func() bool { return gate.Incident(flapping).State == "closed" })
	gate.Post(append(pods, rig.Firing("Slow", "warning", nil))...)

	b.open("/incidents/" + flapping)
	b.sees(".heading", "flapping")
	b.sees(".card", "Must stay clear for")
	b.open("/incidents/" + spreading)
	b.sees(".paged-again", "it has spread from 1 to 10", "See the alerts")
	b.onFirstScreen(".paged-again")
}

func TestTooCoarseFingerprintIsAnnounced(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, logOnly+"\nfingerprint: {version: 1}")
	gate.Post(many(2, "BudgetBurn", "sloth_id")...)

	b := newTab(t, gate.URL)
	b.open("/")
	b.sees("#health", "The fingerprint may be too coarse for BudgetBurn.", "sloth_id")
}
