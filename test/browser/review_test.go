package browser

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestTheReviewCountsWhatWasDelivered(t *testing.T) {
	t.Parallel()
	pager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }))
	t.Cleanup(pager.Close)
	gate, base := behindProxy(t, "destinations: [{name: pager, pagerduty: {routing_key: "+strings.Repeat("a", 32)+", url: '"+pager.URL+"'}}]\nroute: {destinations: [pager]}\n", true)
	b := newTab(t, base)
	_, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Pacific/Auckland"})
	b.must(err)

	b.open("/")
	b.click(`header nav a[href$="review"]`)
	b.sees("#review", "No incident is recorded for this period.", "Pacific/Auckland")
	b.inspect("review-empty")

	gate.Post(
		rig.Firing("DiskFull", "critical", rig.Labels{"service": "orders", "team": "db"}),
		rig.Firing("DiskFull", "critical", rig.Labels{"service": "users", "team": "db"}),
		rig.Firing(hostile+strings.Repeat("W", 100), "critical", rig.Labels{"service": "shop"}))
	gate.WaitDelivered()
	b.open("/review")
	b.reviewRows("DiskFull 2", hostile+strings.Repeat("W", 100)+" 1", "Total 3")
	b.until(`[...document.querySelectorAll('.week rect.current')].reduce((sum, cell) => sum + Number(cell.textContent.split(' ')[2]), 0) == 3`)
	b.until(`document.querySelector('.days rect.current:not([height="0%%"])')`)
	b.sees("#unseen", "api_token")
	b.until(`!/unacknowledged/i.test(document.querySelector('#review').textContent)`)
	b.inspect("review-hostile")

	b.do(chromedp.SetValue(chromedp.CSS("[name=by]"), "team"))
	b.click("form button")
	b.reviewRows("db 2", "(none) 1", "Total 3")

	b.search(`service='orders'` + kb.Enter)
	b.reviewRows("db 1", "Total 1")
	b.until(`(fetch(document.querySelector('#csv').href).then((r) => r.text()).then((text) => { window.csv = text; }), true)`)
	b.until(`window.csv?.includes('\ndb,1,1,')`)

	b.click("#earlier")
	b.sees("#review", "No recorded incident in this period matches the filter.")
	b.click("#latest")
	b.reviewRows("db 1", "Total 1")

	b.open("/review?since=90d")
	b.sees("#review .banner", "store.report_retention")

	b.tolerate("400")
	b.open("/review?tz=Mars/Olympus")
	b.sees("#review [role=alert]", "Mars/Olympus")
}

func TestAReviewsAddressNamesItsPeriod(t *testing.T) {
	t.Parallel()
	gate, base := behindProxy(t, `
destinations: [{name: db, log: {stands_for: pagerduty}}, {name: web, log: {stands_for: pagerduty}}]
route: {destinations: [db], routes: [{matchers: ['team="web"'], destinations: [web]}]}`, true)
	gate.Post(rig.Firing("DiskFull", "critical", rig.Labels{"team": "db"}), rig.Firing("DiskFull", "critical", rig.Labels{"team": "web"}))
	gate.WaitDelivered()
	b := newTab(t, base)

	b.open("/review?by=team")
	b.reviewRows("db 1", "web 1", "Total 2")
	b.until(`['from', 'to', 'tz'].every((name) => new URL(location).searchParams.get(name) === document.querySelector('.review-form').elements[name].value)`)
	b.counts(".days rect.current", 7)

	b.open("/review?since=2d")
	b.until(`['since', 'until'].every((name) => /^\d{4}-.*Z$/.test(new URL(location).searchParams.get(name))) && document.querySelector('[name=from]').value !== ''`)

	b.do(chromedp.SetValue(chromedp.CSS("[name=from]"), "2025-09-07"), chromedp.SetValue(chromedp.CSS("[name=to]"), "2025-09-13"), chromedp.SetValue(chromedp.CSS("[name=tz]"), "America/Santiago"))
	b.click("form button")
	b.sees(".period", "Sep 7, 2025 to Sep 13, 2025, America/Santiago.")
	b.click("#earlier")
	b.sees(".period", "Aug 31, 2025 to Sep 6, 2025")

	b.open("/review?from=2025-09-13&to=2025-09-07")
	b.sees("#review [role=alert]", "From is later than To.")
}

// reviewRows waits for the table to have these keys, each with its pages.
func (b *tab) reviewRows(rows ...string) {
	b.Helper()
	b.until("[...document.querySelectorAll('#review tbody tr')].map(({cells}) => `${cells[0].textContent} ${cells[2].textContent}`).join('|') == %s", strings.Join(rows, "|"))
}
