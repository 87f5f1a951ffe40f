package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/rig"
)

func disk(host, severity, status, description string) string {
	return fmt.Sprintf(`{"alerts": [{"status": %q, "startsAt": "2020-01-02T03:04:05Z",
		"labels": {"alertname": "DiskFull", "service": "db", "instance": %q, "severity": %q},
		"annotations": {"description": %q, "runbook_url": "https://runbooks.example/disk"}}]}`, status, host, severity, description)
}

func TestAnIncidentsPageSaysWhatIsSo(t *testing.T) {
	t.Parallel()
	findChromium(t)
	var status atomic.Int32
	status.Store(http.StatusBadRequest)
	firstAnswer := make(chan struct{})
	pager := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		select {
		case <-firstAnswer:
		case <-t.Context().Done():
		}
		w.WriteHeader(int(status.Load()))
	}))
	t.Cleanup(pager.Close)
	gate := rig.Start(t, fmt.Sprintf("destinations: [{name: pager, webhook: {url: %q}}]\nroute: {destinations: [pager]}", pager.URL))
	b := newTab(t, gate.URL)
	fingerprint := gate.PostBody(disk("k-1", "warning", "firing", "k-1 is 81% full")).Incidents[0].Fingerprint
	b.open("/incidents/" + fingerprint)
	b.sees(".card", "Decided", "DeliveredNot yet", "Queuedthe opening")
	b.sees("main", "Not delivered to pager yet")
	b.click("#members summary")

	// The new member goes above the unfolded one.
	gate.PostBody(disk("k-9", "critical", "firing", "k-9 is 99% full"))
	close(firstAnswer)
	b.sees(".heading", "k-9 is 99% full (+1 more)", "k-9, k-1", "2020", "Runbook")
	b.sees(".on-it", "Nobody has acknowledged")
	b.counts("#members details[open]", 1)
	b.sees("#members details[open]", "k-1")

	b.sees("#losses", "it refused the message (HTTP 400", "mend the cause and resend")
	gate.WaitDelivered()
	b.sees(".card", "given up", "DeliveredNo")
	b.emulate(375, "light")
	b.until(`document.querySelector('.heading').getBoundingClientRect().bottom + scrollY < innerHeight`)
	b.inspect("incident-lost")

	status.Store(http.StatusOK)
	b.click("#resend")
	b.click("dialog .primary")
	b.counts("#losses, .card [data-word=given_up]", 0)
	b.until(`/Delivered\d+s ago/.test(document.querySelector('.card').textContent)`)
	b.inspect("incident")

	status.Store(http.StatusBadRequest)
	b.click("#close")
	b.click("dialog .primary")
	b.sees("#losses", "the closing was lost", "Resend")
	b.sees(".timeline", "closed by hand")
	b.until(`!/closed_by_hand|given_up|content: /.test(document.querySelector('main').textContent)`)
	b.counts(`#members td.number time[datetime^="2020-01-02"]`, 2)
	b.click("#dismiss")
	b.counts("#losses", 0)
	b.sees(".card", "given up")
	b.sees("main", "Not delivered to pager: its last notification was given up")
	b.open("/?show=all")
	b.sees("#list", "pager (given up)")
	if left := gate.Incidents("losses=true"); len(left) > 0 {
		t.Errorf("still listed with losses: %v", left)
	}
}
