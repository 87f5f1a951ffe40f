package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

func TestATimerFiresAfterACrash(t *testing.T) {
	t.Parallel()
	o := newOnCall(t)
	r := rig.Start(t, o.config("route: {destinations: [pager], resolve_after: 3s}"))
	alert := diskFull("critical", "a")
	fingerprint := wantDecision(t, r.Post(alert), "opened")
	r.WaitDelivered()
	o.expect("before the crash", "pagerduty trigger FP critical")

	wantDecision(t, r.Post(alert.Resolved()), "recovering")
	r.Kill()
	r.Start()
	r.Until("the incident has closed", func() bool { return r.Incident(fingerprint).State == "closed" })
	r.WaitDelivered()
	r.Stop()
	o.expect("after the crash", "pagerduty resolve FP")
	o.expectPages(1, 0)
}

func TestARestartPagesNobodyAgain(t *testing.T) {
	t.Parallel()
	o := newOnCall(t)
	r := rig.Start(t, o.config("route: {destinations: [pager]}"))
	alert := diskFull("critical", "a")
	wantDecision(t, r.Post(alert), "opened")
	r.WaitDelivered()

	r.Kill()
	r.Start()
	wantDecision(t, r.Post(alert), "suppressed")
	r.Stop()
	o.expect("both runs", "pagerduty trigger FP critical")
}

func TestSIGHUPTakesAGoodFileAndSurvivesABadOne(t *testing.T) {
	t.Parallel()
	o := newOnCall(t)
	r := rig.Start(t, o.config("route: {destinations: [chat]}"))

	if r.Reload(o.config("route: {destinations: [pager], cooldwn: 1h}")) {
		t.Fatal("a file with an unknown key was taken")
	}
	if !strings.Contains(r.Log(), "alertgate.yml:1") {
		t.Error("the log does not give the line of the mistake")
	}
	wantDecision(t, r.Post(rig.Firing("First", "critical", nil)), "opened")
	r.WaitDelivered()
	o.expect("under the old file", "slack post [CRITICAL] First <!here>")

	if !r.Reload(o.config(`route: {destinations: [chat], routes: [{matchers: ['alertname="Second"'], destinations: [pager]}]}`)) {
		t.Fatal("a good file was refused")
	}
	wantDecision(t, r.Post(rig.Firing("Second", "critical", nil)), "opened")
	r.WaitDelivered()
	r.Stop()
	o.expect("under the new file", "pagerduty trigger FP critical")
}

func TestSIGTERMFinishesADeliveryUnderWay(t *testing.T) {
	t.Parallel()
	o := newOnCall(t)
	arrived, release := make(chan struct{}, 1), make(chan struct{})
	o.pager.SetFault(func(request fake.Request) *fake.Fault {
		select {
		case arrived <- struct{}{}:
		default:
		}
		select {
		case <-release:
			return nil
		case <-request.Context.Done():
			return &fake.Fault{}
		}
	})
	r := rig.Start(t, o.config("route: {destinations: [pager]}"))
	wantDecision(t, r.Post(diskFull("critical", "a")), "opened")
	r.Until("the page is on its way", func() bool { return len(arrived) > 0 })

	r.Signal(syscall.SIGTERM)
	ready := servers.HTTPReady(r.URL + "/-/ready")
	r.Until("it is no longer ready", func() bool { return ready() != nil })
	close(release)
	if code := r.Wait(); code != 0 {
		t.Errorf("the exit code is %d, want 0", code)
	}
	o.expect("while draining", "pagerduty trigger FP critical")

	r.Start()
	r.WaitDelivered()
	r.Stop()
	o.expect("after a restart")
}
