package browser

import (
	"testing"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestAcknowledgeSnoozeAndUndoTakeOneTapEach(t *testing.T) {
	t.Parallel()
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

const twoPagers = `
route: {destinations: [red], routes: [{matchers: ['team="blue"'], destinations: [blue]}]}
destinations: [{name: red, log: {}}, {name: blue, log: {}}]
`

func TestADoubleTapIsOneAction(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, twoPagers)
	b := newTab(t, gate.URL)
	b.emulate(375, "light")
	b.open("/incidents/" + gate.Post(rig.Firing("DiskFull", "critical", nil)).Incidents[0].Fingerprint)
	b.sees(".on-it", "Nobody has")
	for _, id := range []string{"#acknowledge", "#snooze"} {
		b.until(`(() => {
			const button = document.querySelector(%s), { x, y } = button.getBoundingClientRect();
			window.tap = () => document.elementFromPoint(x + 20, y + 10).click();
			tap();
			tap();
			return button.ariaBusy === 'true';
		})()`, id)
		b.counts(id+"[data-done]", 1)
		b.until(`(tap(), !document.querySelector('[aria-busy]'))`)
	}
	if got := gate.Metric("alertgate_actions_total"); got != 2 {
		t.Errorf("two buttons made %v actions", got)
	}
}

func TestThePageSaysWhatAnAnswerCoversAndWhatFailed(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, twoPagers)
	b := newTab(t, gate.URL)
	b.tolerate("409")
	b.open("/incidents/" + gate.Post(rig.Firing("DiskFull", "warning", nil)).Incidents[0].Fingerprint)
	b.sees(".on-it", "Nobody has")
	gate.Post(rig.Firing("DiskFull", "critical", nil))
	b.click("#acknowledge")
	b.sees("#failure", "Could not acknowledge it", "more severe than warning")
	b.click("#acknowledge")
	b.counts("#failure p", 0)

	gate.Post(rig.Firing("DiskFull", "critical", rig.Labels{"team": "blue"}))
	b.sees("#unanswered", "blue")
	b.sees("#answered", "That covers red.")
	b.inspect("partly-answered")
	b.open("/")
	b.sees("#list", "not at blue")
}
