package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// polled is a replica that polls the real Alertmanager in front of it.
type polled struct {
	*rig.Replica
	*onCall
	alertmanager *rig.Alertmanager
}

func startPolled(t *testing.T, inhibitRules string) *polled {
	servers.FindAlertmanager(t) // Skip before anything is started.
	p := &polled{onCall: newOnCall(t)}
	p.Replica = rig.Start(t, p.config("route: {destinations: [pager]}\n"))
	p.alertmanager = rig.StartAlertmanager(t, rig.AlertmanagerConfig(p.Replica)+inhibitRules)
	p.poll("0s")
	return p
}

func (p *polled) poll(minUptime string) {
	if !p.Reload(p.config(fmt.Sprintf(`
route: {destinations: [pager], resolve_after: 1s}
alertmanagers: [{urls: [%q], interval: 1s, min_uptime: %s}]
`, p.alertmanager.URL, minUptime))) {
		p.t.Fatal("the reload failed")
	}
}

// waitFor waits until the one incident is in a state and has an event in its timeline.
func (p *polled) waitFor(state, event string) {
	p.t.Helper()
	p.Until(state+" after "+event, func() bool {
		for _, listed := range p.Incidents("state=" + state) {
			for _, entry := range p.Incident(listed.Fingerprint).Timeline {
				if entry.Event == event {
					return true
				}
			}
		}
		return false
	})
	p.WaitDelivered()
}

func (p *polled) waitPolls(result string) {
	count := func() float64 {
		return p.Metric("alertgate_alertmanager_polls_total", fmt.Sprintf("result=%q", result))
	}
	enough := count() + 4 // to have ended an alert, were they believed
	p.Until("polls that are "+result, func() bool { return count() >= enough })
}

func TestASilencedAlertShowsAsMutedAndClosesWhenItClears(t *testing.T) {
	t.Parallel()
	p, alert := startPolled(t, ""), diskFull("critical", "a")
	p.alertmanager.Send(alert)
	p.waitFor("open", "opened")
	p.alertmanager.Silence(rig.Labels{"instance": "a"})
	p.waitFor("open", "muted")
	p.waitPolls("ok")
	if _, body := request(t, nil, p.URL+"/api/v1/incidents/"+p.Incidents("")[0].Fingerprint); !strings.Contains(body, `"muted":true`) {
		t.Errorf("no member is muted: %s", body)
	}
	p.expectPages(1, 1)

	p.alertmanager.Send(alert.Resolved())
	p.waitFor("closed", "cleared")
	p.expectPages(1, 0)
}

func TestAWarningThatClearsWhileInhibitedIsEnded(t *testing.T) {
	t.Parallel()
	p := startPolled(t, `inhibit_rules: [{source_matchers: ['severity="critical"'], target_matchers: ['severity="warning"']}]`)
	warning, critical := diskFull("warning", "a"), diskFull("critical", "a")
	p.alertmanager.Send(warning)
	p.waitFor("open", "opened")
	p.alertmanager.Send(critical)
	p.waitFor("open", "muted")
	p.alertmanager.Send(warning.Resolved())
	p.waitFor("open", "cleared")
	p.alertmanager.Send(critical.Resolved())
	p.waitFor("closed", "resolved")
	p.expectPages(2, 0) // the rise paged anew
}

func TestAnUnreachableOrRestartedAlertmanagerClosesNothing(t *testing.T) {
	t.Parallel()
	p := startPolled(t, "")
	p.poll("5m")
	p.alertmanager.Send(diskFull("critical", "a"))
	p.waitFor("open", "opened")
	p.waitPolls("starting") // so that it has been listed

	p.alertmanager.Kill()
	p.waitPolls("failed")
	p.alertmanager.Process = servers.Start(t, exec.Command(servers.FindAlertmanager(t),
		"--config.file", writeTemp(t, "alertmanager.yml", rig.AlertmanagerConfig(p.Replica)), "--storage.path", t.TempDir(),
		"--cluster.listen-address=", "--web.listen-address", strings.TrimPrefix(p.alertmanager.URL, "http://")))
	p.waitPolls("starting")
	if open := p.Incidents("state=open"); len(open) != 1 {
		t.Fatalf("open incidents: %v", open)
	}
	p.expectPages(1, 1)

	p.poll("0s") // as if min_uptime had passed with the alert not sent again
	p.waitFor("closed", "cleared")
}
