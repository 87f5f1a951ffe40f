package browser

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func TestThePageOffersEachCallerWhatWillWork(t *testing.T) {
	t.Parallel()
	findChromium(t)
	const config = logOnly + `drop: [{tag: JUNK, matchers: ['junk="yes"'], permanent: true}]` + "\n"
	gate := rig.Start(t, config)
	path := "/incidents/" + gate.Post(rig.Firing("DiskFull", "critical", nil)).Incidents[0].Fingerprint
	gate.Post(rig.Firing("Junk", "info", rig.Labels{"junk": "yes"}))
	gate.Reload(config + "auth: {read_token: read-0123456789abcdef, admin_token: admin-0123456789abcdef, proxy: {user_header: X-User, trusted_networks: 127.0.0.1}}")
	cannotDelete := func(b *tab) {
		b.open("/hygiene")
		b.sees("#list", "JUNK", "Deleting an entry needs the admin token.")
		b.counts("#list button", 0)
	}

	t.Run("a reader", func(t *testing.T) {
		b := newTab(t, gate.URL)
		b.do(chromedp.Navigate(strings.Replace(gate.URL, "://", "://anyone:read-0123456789abcdef@", 1) + path))
		b.sees("main", "DiskFull", "You signed in with the read token")
		b.sees("#caller", "Read only")
		b.counts("main button", 0)
		b.inspect("reader")
		cannotDelete(b)
	})

	t.Run("behind the proxy", func(t *testing.T) {
		target, err := url.Parse(gate.URL)
		if err != nil {
			t.Fatal(err)
		}
		front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Set("X-User", hostile)
		}})
		t.Cleanup(front.Close)
		b := newTab(t, front.URL)
		b.open(path)
		b.sees("#caller", hostile)
		b.click("#acknowledge")
		b.sees("#answered", "Acknowledged by "+hostile)
		b.inspect("signed-in")
		cannotDelete(b)
	})
}
