package browser

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

const (
	chatAndPager = `
destinations: [{name: chat, log: {}}, {name: pager, log: {}}]
route: {destinations: [chat], routes: [{min_severity: warning, destinations: [pager]}]}
`
	hygieneRules = `
drop: [{tag: JUNK, matchers: ['junk="yes"']}]
first_seen: [{kind: error, matchers: ['alertname="AppError"'], destinations: [chat], fields: [{name: type, from: [error_type]}]}]
audit: {reentries: 1, divert: true, destinations: [chat]}
canary: {min_suppressed: 10, ratio: 2, destinations: [chat]}
`
)

func TestNoiseAndTheRegistriesSayWhatIsSo(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, chatAndPager+hygieneRules)
	errs := many(3, "AppError", "pod")
	for i := range errs {
		errs[i].Labels["error_type"], errs[i].Annotations = "Timeout", rig.Labels{"summary": "Order 4711 timed out"}
	}
	for range 20 {
		gate.Post(errs...)
	}
	gate.Post(rig.Firing("Spam", "info", rig.Labels{"junk": "yes", "pod": "spam-7"}))
	// It comes back at info, which flags it, and then rises to a level that the pager wants.
	flaky := rig.Firing("Flaky", "info", nil)
	for _, severity := range []string{"info", "info", "warning"} {
		flaky.StartsAt, flaky.Labels["severity"] = flaky.StartsAt.Add(time.Second), severity
		gate.Post(flaky)
	}
	gate.Stop()
	gate.Start()

	b := newTab(t, gate.URL)
	b.open("/noise")
	b.sees("tbody tr", "AppError", "20")
	b.sees("#health", "The canary has tripped.", "AppError")
	b.inspect("noise")

	b.click("tbody a")
	b.sees("#list", "Order 4711 timed out")
	b.sees("[data-heading=Seen]", "60")
	b.inspect("first-seen")
	signature, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector("#list code").textContent`))
	b.must(err)
	b.open("/hygiene?kind=error&q=" + url.QueryEscape("[NEW ERROR] Timeout: Order 4711 timed out "+signature))
	b.counts("tbody tr", 1)

	b.open("/hygiene")
	b.sees("#list", "pod=spam-7")
	b.counts("tbody a", 0)
	b.inspect("drops")

	b.open("/hygiene?show=audits")
	b.sees("[aria-current=true] small", "1")
	b.click("tbody button")
	b.sees("dialog", "This may page someone now.", "diverted to chat")
	b.inspect("audit-delete")
	b.click("dialog .primary")
	b.until(`!document.querySelector('dialog')`)
	count, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector('.tabs [aria-current] small').textContent`))
	if b.must(err); count != "0" {
		t.Errorf("the tab counts %s entries once the dialog has closed", count)
	}

	gate.Reload(chatAndPager)
	b.sees("#off", "The audit is off")
	b.until(`!document.querySelector('main').innerText.includes('No entries')`)
	b.inspect("audit-off")
}

func TestExplainReadsWhatIsPastedAndWorksWithoutTheStore(t *testing.T) {
	t.Parallel()
	findChromium(t)
	redis := servers.Redis(t)
	gate := rig.Start(t, chatAndPager+fmt.Sprintf("store: {redis: {url: %q}}", redis.URL))
	b := newTab(t, gate.URL)
	b.open("/explain")
	b.until(`document.querySelector('#labels')`)
	explain := func(text string) {
		b.do(chromedp.SetValue(chromedp.CSS("#labels"), text))
		b.click("form button")
	}
	for name, text := range map[string]string{
		"Quoted":  `alertname='Quoted' severity='critical'`,
		"FromAPI": `{"labels": {"alertname": "FromAPI", "severity": "critical"}, "status": {"state": "active"}}`,
		"Hooked":  `{"receiver": "gate", "alerts": [{"labels": {"alertname": "Hooked", "severity": "critical"}}]}`,
	} {
		explain(text)
		b.sees("#result", "rule="+name, "Opened at pager", "critical")
	}

	b.tolerate("status of") // 400 for the bad text, then 503 without the store
	explain(`alertname="Unclosed`)
	b.sees("#result [role=alert]", "not closed")

	redis.Kill()
	explain("alertname=Outage severity=critical")
	b.sees("#result", "what this replica would do", "Opened at pager", "[CRITICAL] Outage")
	b.inspect("explain-outage")
}
