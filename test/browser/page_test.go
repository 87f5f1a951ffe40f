package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

const (
	prefix  = "/ops/gate"
	hostile = `<img src=x onerror=console.error(1)>"'</td><script>console.error(2)</script>`
	logOnly = "destinations: [{name: chat, log: {}}]\nroute: {destinations: [chat]}\n"
)

// behindProxy starts alertgate under prefix, and returns the address that people use.
func behindProxy(t *testing.T, config string, strip bool) (*rig.Replica, string) {
	t.Helper()
	findChromium(t)
	mux := http.NewServeMux()
	front := httptest.NewServer(mux)
	t.Cleanup(front.Close)
	gate := rig.Start(t, config, "--web.external-url", front.URL+prefix)
	target, err := url.Parse(gate.URL)
	if err != nil {
		t.Fatal(err)
	}
	var proxy http.Handler = httputil.NewSingleHostReverseProxy(target)
	if strip {
		proxy = http.StripPrefix(prefix, proxy)
	}
	mux.Handle(prefix+"/", proxy)
	return gate, front.URL + prefix
}

func many(n int, name, label string) []rig.Alert {
	alerts := make([]rig.Alert, n)
	for i := range alerts {
		alerts[i] = rig.Firing(name, "warning", rig.Labels{label: fmt.Sprintf("%s-%05d", label, i)})
	}
	return alerts
}

func TestHostileTextStaysTextInEveryView(t *testing.T) {
	t.Parallel()
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, hostile, http.StatusInternalServerError)
	}))
	t.Cleanup(broken.Close)
	config := fmt.Sprintf(`
destinations: [{name: chat, log: {}}, {name: pager, webhook: {url: %q}}]
route: {destinations: [chat, pager]}
drop: [{tag: JUNK, matchers: ['junk="yes"'], permanent: true}]
first_seen: [{kind: error, matchers: ['alertname="AppError"'], fields: [{name: type, from: [error_type]}]}]
`, broken.URL)
	gate, base := behindProxy(t, config, false)
	fingerprint := gate.PostBody(fmt.Sprintf(`{"alerts": [{"generatorURL": "javascript:console.error(3)",
		"labels": {"alertname": %[1]q, "service": %[1]q, "severity": "critical", "long": %[2]q},
		"annotations": {"summary": %[1]q, "runbook_url": " JavaScript:console.error(4)", "dashboard": "https://grafana.example/d/1"}}]}`,
		hostile, strings.Repeat("W", 400))).Incidents[0].Fingerprint
	gate.Post(rig.Firing("Junk", "info", rig.Labels{"junk": "yes", "service": hostile}), rig.Firing("AppError", "error", rig.Labels{"error_type": hostile}))
	gate.Reload(config + "auth: {admin_token: open-sesame-seed-bun}")

	b := newTab(t, base)
	b.do(chromedp.Navigate(strings.Replace(base, "://", "://anyone:open-sesame-seed-bun@", 1) + "/incidents/" + fingerprint))
	b.sees("h1", hostile)
	b.sees("#health", "pager is failing.")
	b.sees("main", "Delivery to pager is tried again", "Could not deliver to pager")
	b.click("summary")
	b.counts(`a[target=_blank]`, 1)
	b.counts(`a[href="https://grafana.example/d/1"]`, 1)
	b.inspect("hostile-incident")

	b.click("header nav a")
	b.sees("#list", hostile, "pager (failing)")
	b.inspect("hostile-incidents")

	b.open("/noise")
	b.sees("table", hostile)
	b.inspect("hostile-noise")

	for _, registry := range []string{"", "?kind=error"} {
		b.open("/hygiene" + registry)
		b.sees("#list", hostile)
		b.inspect("hostile-hygiene")
		b.click("tbody button")
		b.click("dialog .primary")
		b.sees("#list", "No entries.")
	}

	b.open("/explain")
	b.until(`document.querySelector('#labels')`)
	b.do(chromedp.SetValue(chromedp.CSS("#labels"), fmt.Sprintf("{alertname=%q, severity=page\n\nservice = two words}", hostile)))
	b.click("form button")
	b.sees("#result", "opened", "rule="+hostile, "scope=two words", "critical", "Opened at chat")
	b.inspect("hostile-explain")
}

func TestSearchAndActByKeyboardBehindAProxyThatStrips(t *testing.T) {
	t.Parallel()
	gate, base := behindProxy(t, logOnly, true)
	storm := gate.Post(many(600, "PodDown", "pod")...).Incidents[0].Fingerprint
	gate.Post(many(120, "DiskFull", "service")...)

	b := newTab(t, base)
	b.open("/")
	b.sees("#health", "The fingerprint is too fine for DiskFull.")
	b.counts("tbody tr", 50)
	b.click("[rel=next]")
	b.sees(".pager", "First")
	b.click("[rel=next]")
	b.counts("tbody tr", 21)

	b.search(`diskfull service=~"service-0000[1-3]"` + kb.Enter)
	b.counts("tbody tr", 3)
	b.search("POD-00599" + kb.Enter)
	b.counts("tbody tr", 1)
	b.search(kb.Tab + kb.Enter) // the first result

	b.sees("#members", "20 of 600 shown")
	b.inspect("storm")
	b.click("#members button")
	b.counts("#members tbody tr", 500)
	b.search("pod-00599" + kb.Enter)
	b.counts("#members tbody tr", 1)

	b.do(chromedp.Focus(chromedp.CSS("#resend")), chromedp.KeyEvent(kb.Enter+kb.Tab+kb.Enter))
	b.sees(".timeline", "as someone asked")
	b.until(`document.activeElement.id == 'resend'`)
	b.click("#close")
	b.click("dialog .primary")
	b.sees(".next", "Closed.")
	if state := gate.Incident(storm).State; state != "closed" {
		t.Errorf("the incident is %s, want closed", state)
	}

	b.tolerate("status of 40")
	b.open("/?q=" + url.QueryEscape(`pod=~"("`))
	b.sees("#list", "invalid matcher")
	b.open("/incidents/fp1:000000000000000000000000")
	b.sees("main", "no incident has this fingerprint")
}

func TestSearchGoesOnPastEmptyPages(t *testing.T) {
	t.Parallel()
	findChromium(t)
	gate := rig.Start(t, logOnly)
	gate.Post(rig.Firing("Needle", "warning", nil))
	target, err := url.Parse(gate.URL)
	if err != nil {
		t.Fatal(err)
	}
	// A large store answers so while it has found nothing.
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); r.URL.Path == "/api/v1/incidents" && !query.Has("cursor") {
			fmt.Fprint(w, `{"incidents": [], "next": "9000000000000_z"}`)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)

	b := newTab(t, front.URL)
	b.open("/?q=needle")
	b.sees("#list tbody", "Needle")
}

func TestFloodAndStoreOutageAreAnnounced(t *testing.T) {
	t.Parallel()
	findChromium(t)
	redis := servers.Redis(t)
	gate := rig.Start(t, logOnly+fmt.Sprintf("store: {redis: {url: %q}}\ncanary: {min_suppressed: 10, ratio: 2, destinations: [chat]}", redis.URL))
	for range 20 {
		gate.Post(rig.Firing("Chatty", "warning", nil))
	}
	b := newTab(t, gate.URL)
	b.open("/")
	b.sees("#health", "The canary has tripped.", "Chatty")
	b.sees("#list", "Chatty")

	b.tolerate("status of 503")
	redis.Kill()
	b.sees("#health", "The store is not answering.")
	b.sees("#list.stale", "Chatty")
	b.inspect("outage")

	b.search("chatty" + kb.Enter)
	b.sees("#list", "This cannot be read just now.")
	b.sees("#health", "The store is not answering.")

	redis.Start()
	b.sees("#list:not(.stale)", "Chatty", "Read at")
	b.until(`!document.querySelector('#health').textContent.includes('not answering')`)
}
