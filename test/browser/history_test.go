package browser

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
)

func startWithPager(t *testing.T, timers string) (*rig.Replica, *fake.PagerDuty) {
	t.Helper()
	findChromium(t)
	pager := fake.NewPagerDuty(t)
	return rig.Start(t, fmt.Sprintf("destinations: [{name: pager, pagerduty: {routing_key: %s, url: %q}}]\nroute: {destinations: [pager], %s}",
		fake.RoutingKey, pager.URL, timers)), pager
}

func firingNow(severity string) rig.Alert {
	alert := rig.Firing("DiskFull", severity, nil)
	alert.StartsAt = time.Now()
	return alert
}

func TestANoteFromThePageIsListedWithItsEpisodeAndSentWithTheNext(t *testing.T) {
	t.Parallel()
	const note = "Rotate the logs <img src=x onerror=alert(1)>"
	gate, pager := startWithPager(t, "resolve_after: 0s, max_resolve_after: 0s")
	b := newTab(t, gate.URL)
	for episode := range 3 {
		alert := firingNow("critical")
		b.open("/incidents/" + gate.Post(alert).Incidents[0].Fingerprint)
		pager.Wait(t, "a page", func(s fake.PagerDutyState) bool { return len(s.Events) > 2*episode })
		switch episode {
		case 1:
			b.click("#acknowledge")
			b.sees("#answered", "Acknowledged")
			b.click("#note input")
			b.do(chromedp.KeyEvent(note + "\r"))
			b.sees("#note-result", "Saved")
			b.sees("#recap", note)
		case 2:
			pager.Wait(t, "the history", func(s fake.PagerDutyState) bool {
				details := fmt.Sprint(s.Events[len(s.Events)-1].Payload.Details)
				return strings.Contains(details, "Fired 2 times before") && strings.Contains(details, note)
			})
			continue
		}
		gate.Post(alert.Resolved())
		b.counts("#episodes tbody tr", episode+1)
	}
	b.sees("#recap", "Fired 2 times before", "usually cleared within", note)
	b.sees("#episodes tbody tr", "Cleared after", "Acknowledged by", note)

	b.tolerate("400")
	b.until(`document.querySelector('#note input').value = 'x'.repeat(281)`)
	b.click("#save-note")
	b.sees("#note-result", "at most 280 characters")
	b.until(`document.querySelector('#note input').value.length == 281`)
	b.inspect("episodes")
}

func TestTheTimelineSaysWhoWasWokenAndKeepsTheOpening(t *testing.T) {
	t.Parallel()
	gate, pager := startWithPager(t, "resolve_after: 1h")
	fingerprint := gate.Post(firingNow("warning")).Incidents[0].Fingerprint
	pager.Wait(t, "a page", func(s fake.PagerDutyState) bool { return len(s.Events) > 0 })
	alert := firingNow("critical")
	gate.Post(alert)
	b := newTab(t, gate.URL)
	b.open("/incidents/" + fingerprint)
	b.sees(".timeline [data-effect=silent]", "woke nobody", "the incident goes on in a newer one")
	b.counts(".timeline [data-effect=paged]", 2)
	b.inspect("timeline")

	for range 60 {
		warning := firingNow("warning")
		gate.Post(alert.Resolved(), warning.Resolved())
		alert = firingNow("critical")
		gate.Post(alert)
	}
	b.sees(".timeline .gap", "no longer kept")
	b.sees(".timeline li:last-child", "Opened at pager as warning")
	b.sees(".timeline", "so it stays open there")
	b.counts(".timeline [data-effect=paged]", 2)
	b.until(`(document.querySelector('.timeline').scrollTop = 1e6)`)
	b.inspect("timeline-flaps")
}
