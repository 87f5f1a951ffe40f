package browser

import (
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestFromAPageToItsIncident(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, `
destinations: [{name: pager, log: {}}]
route: {destinations: [pager], news_after: 1s}
first_seen: [{kind: error, matchers: ['alertname="AppError"'], destinations: [pager], fields: [{name: type, from: [type]}]}]`)
	full := func(host string) rig.Alert {
		a := rig.Firing("Full", "critical", rig.Labels{"service": "db", "hostname": host})
		a.Annotations = rig.Labels{"summary": host + " is full", "runbook_url": "https://runbooks.example/" + host}
		return a
	}
	failure := rig.Firing("AppError", "error", rig.Labels{"type": "Cast"})
	failure.Annotations = rig.Labels{"summary": "List<String> for user_id=42 not found"}
	fingerprint := gate.Post(full("db-1")).Incidents[0].Fingerprint
	gate.WaitDelivered()
	gate.Post(full("db-2"), failure)
	gate.Post(many(120, "Wide", "service")...)

	b := newTab(t, gate.URL)
	b.open("/hygiene?kind=error&q=" + url.QueryEscape("[NEW ERROR] Cast: List<String> for user_id=42 not found"))
	b.sees("#list", "1 result.", "Cast")
	b.open("/?q=wide")
	b.sees("#list", "120 results.")
	b.sees("#health", "too fine")
	for _, pasted := range []string{fingerprint + ":critical", "[STILL CRITICAL] 1 new: Full (db): db-2 is full (+1 more)"} {
		b.open("/?q=" + url.QueryEscape(pasted))
		b.sees("#list", "1 result.", "Full")
	}
	b.inspect("found")

	b.click("tbody a")
	b.sees(".heading", "db-2 is full (+1 more)", "db-2, db-1")
	b.counts(`.heading a[href="https://runbooks.example/db-2"]`, 1)
	b.sees("#updated", "Updated")
	b.counts("#health .banner", 0)
	b.onFirstScreen("#acknowledge")

	b.tolerate("status of 400")
	b.search(`hostname="db` + kb.Enter)
	b.sees("#members", "not closed")
	b.do(chromedp.Focus(chromedp.CSS("#name")), chromedp.KeyEvent("Ada"))
	b.click("#acknowledge")
	b.sees("#answered", "Acknowledged by Ada")
	b.inspect("mistyped")
	b.until(`(document.activeElement.blur(), true)`)
	b.search("hostname=db-1" + kb.Enter)
	b.until(`location.search == '?q=hostname%%3Ddb-1'`)
	b.open("/incidents/" + fingerprint + "?q=hostname%3Ddb-1")
	b.sees("#members", "1 result.", "db-1")
	b.until(`document.querySelector('#name').value == 'Ada'`)
}

func TestExplainGivesOneTrueAnswer(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, `
destinations: [{name: chat, log: {}}, {name: pager, log: {}}]
route: {destinations: [chat], spread: {}, storm: {after: 1, by: [cluster]}, routes: [{receivers: [db], destinations: [pager]}]}`)
	gate.Post(rig.Firing("First", "warning", rig.Labels{"cluster": "eu"}))
	gate.WaitDelivered()
	b := newTab(t, gate.URL)
	b.open("/explain")
	b.until(`document.querySelector('#labels')`)
	explain := func(text, lacks string, says ...string) {
		b.Helper()
		b.do(chromedp.SetValue(chromedp.CSS("#labels"), text))
		b.click("form button")
		b.sees("#result", says...)
		b.until(`!new RegExp(%s).test(document.querySelector('#result').textContent)`, lacks)
	}
	const twice = `{"labels": {"alertname": "Twice"}, "receivers": [{"name": "all"}, {"name": "db"}]`
	explain(twice+"}", "Not sent|object Object", "Opened at pager", "Opened at chat", "spread.factor=5")
	b.inspect("explain-receivers")
	explain(twice+`, "status": {"state": "suppressed"}}`, "Opened", "silenced", "Nothing would be sent")
	explain("Labels: alertname=Second, cluster=eu, note=two words, severity=warning", "[Oo]pened|Not sent", "rule=Second", "note=two words", "folded into a storm")
}
