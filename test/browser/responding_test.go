package browser

import (
	"testing"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestAcknowledgeSnoozeAndUndoTakeOneTapEach(t *testing.T) {
	findChromium(t)
	gate := rig.Start(t, logOnly)
	page := "/incidents/" + gate.Post(rig.Firing("DiskFull", "critical", nil)).Incidents[0].Fingerprint

	b := newTab(t, gate.URL)
	b.emulate(375, "light")
	b.open(page)
	b.click("#acknowledge")
	b.sees("#answered", "Acknowledged on this page")
	b.open("/")
	b.sees("#list", "acknowledged")

	b.open(page)
	b.click("#snooze")
	b.sees("#answered", "Snoozed on this page")
	b.click("#unacknowledge")
	b.counts("#answered", 0)
	b.sees(".timeline", "taken back", "through web")
	b.inspect("responding")
}
