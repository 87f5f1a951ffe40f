package browser

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestListAndItsBannersTellTheTruth(t *testing.T) {
	t.Parallel()
	findChromium(t)
	var status atomic.Int32
	status.Store(http.StatusOK)
	pager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	t.Cleanup(pager.Close)
	config := fmt.Sprintf(`
destinations: [{name: chat, log: {}}, {name: pager, webhook: {url: %q}}, {name: slow, webhook: {url: %q}, rate_limit: {per_minute: 1, burst: 1}}]
route:
  destinations: [chat]
  routes:
    - {matchers: ['alertname="Queued"'], destinations: [slow]}
    - {matchers: ['team="payments"'], destinations: [pager], resolve_after: 0s, max_hold: 10m, max_resolve_after: 0s, continue: true}
    - {destinations: [chat]}
`, pager.URL, pager.URL+"/slow")
	gate := rig.Start(t, config)
	down := rig.Firing("Down", "page", rig.Labels{"team": "payments", "pod": "checkout-000"})
	fingerprint := gate.Post(down).Incidents[0].Fingerprint
	gate.WaitDelivered()
	gate.Post(down.Resolved())
	gate.WaitDelivered()
	gate.Post(down, rig.Firing("Down", "page", rig.Labels{"team": "payments", "pod": "checkout-001"}))
	gate.Post(many(60, "Queued", "service")...)

	b := newTab(t, gate.URL)
	b.open("/")
	b.sees("tbody tr", "Down", "pager (held)") // the oldest, and the worst
	b.sees("#list", "slow (queued)")
	b.sees("#health", "slow has a backlog.")
	b.sees(".tabs", "Held1")
	b.inspect("list")
	b.until("(scrollTo(0, 900), scrollY == 900)")
	b.until("(setTimeout(() => document.querySelector('tbody a').click()), true)")
	b.counts("#members tbody tr", 2)
	b.search("pod=checkout-000\r")
	b.counts("#members tbody tr", 1)
	b.until("(setTimeout(() => history.back()), true)")
	b.until("document.querySelector('#list') && Math.abs(scrollY - 900) < 5")

	b.open("/?show=held")
	b.sees("#list", "Down")

	b.open("/?q=" + url.QueryEscape("team='payments' severity==“critical” state=open"))
	b.counts("tbody tr", 1)
	b.search(kb.Tab)
	status.Store(http.StatusBadRequest)
	gate.Post(rig.Firing("Refused", "critical", rig.Labels{"team": "payments"}))
	b.counts("tbody tr", 2)
	b.sees("tbody tr:last-child a:focus", "Down") // the focus follows its incident
	b.sees("#health", "pager is refusing notifications.")
	status.Store(http.StatusOK)
	gate.Post(rig.Firing("Accepted", "critical", rig.Labels{"team": "payments"}))
	b.until("!document.querySelector('#health').textContent.includes('refusing')")

	for path, want := range map[string]string{
		"/incidents/" + fingerprint + "/":      `data-view="incident"`,
		"/api/v1/incidents/?limit=1&since=1h":  `"warnings":["the parameter \"since\"`,
		"/api/v1/report?team=db":               `"warnings":["the parameter \"team\"`,
		"/api/v1/incidents?filter=&filter=a=b": `"incidents":[]`,
		"/api/v1/incidents?severity=info":      `"incidents":[]`,
		"/api/v1/incidents?search=team%3D%27a": "is not closed",
	} {
		response, err := http.Get(gate.URL + path)
		b.must(err)
		body, err := io.ReadAll(response.Body)
		b.must(err)
		b.must(response.Body.Close())
		if !strings.Contains(string(body), want) {
			t.Errorf("%s lacks %s: %.300s", path, want, body)
		}
	}

	token := filepath.Join(t.TempDir(), "token")
	b.must(os.WriteFile(token, []byte("open-sesame-seed-bun"), 0o600))
	b.tolerate("Failed to load resource")
	b.open("/ui/icon.svg") // a page that asked for its data now would meet the password prompt
	gate.Reload(config + fmt.Sprintf("auth: {admin_token_file: %q}", token))
	b.do(chromedp.Navigate(strings.Replace(gate.URL, "://", "://anyone:open-sesame-seed-bun@", 1) + "/?q=Down"))
	b.sees("#list", "Down")
	b.must(os.Remove(token))
	b.sees("#health", "A token file cannot be read.")
}
