package e2e

import (
	"fmt"
	"testing"

	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/internal/testing/servers"
)

// stack is a real Alertmanager that sends everything to both of two replicas on
// one real Redis, so each step also shows that a webhook received twice notifies once.
type stack struct {
	*onCall
	alertmanager *rig.Alertmanager
	replicas     []*rig.Replica
	redis        *servers.RedisServer
	escalation   string
}

func startStack(t *testing.T, escalation, inhibitRules string) *stack {
	servers.FindAlertmanager(t) // Skip before anything is started.
	s := &stack{onCall: newOnCall(t), redis: servers.Redis(t), escalation: escalation}
	// No flap can outlast an hour, however busy the machine.
	config := s.configWith("1h")
	s.replicas = []*rig.Replica{rig.Start(t, config), rig.Start(t, config)}
	s.alertmanager = rig.StartAlertmanager(t, rig.AlertmanagerConfig(s.replicas...)+inhibitRules)
	return s
}

func (s *stack) configWith(resolveAfter string) string {
	return s.config(fmt.Sprintf(`
store: {redis: {url: %q}}
route: {destinations: [pager, chat], escalation: %s, resolve_after: %s}
`, s.redis.URL, s.escalation, resolveAfter))
}

// send gives Alertmanager alerts, and waits until the one incident reads as
// want, such as "open warning 2", and its notifications have been delivered.
func (s *stack) send(want string, alerts ...rig.Alert) {
	s.t.Helper()
	s.alertmanager.Send(alerts...)
	s.replicas[0].WaitReady(func() error {
		var got string
		for _, i := range s.replicas[0].Incidents("") {
			got += fmt.Sprintf("%s %s %d", i.State, i.Severity, i.Firing)
		}
		if got != want {
			return fmt.Errorf("the incidents read %q, want %q", got, want)
		}
		return nil
	})
	s.replicas[0].WaitDelivered()
}

// repeat waits until Alertmanager has repeated itself to each replica.
func (s *stack) repeat() {
	s.t.Helper()
	for _, r := range s.replicas {
		r.WaitWebhooks(2) // The first may have been on its way already.
	}
	s.replicas[0].WaitDelivered()
}

// shortenRecovery lets the next recovery close the incident within a second.
func (s *stack) shortenRecovery() {
	s.t.Helper()
	for _, r := range s.replicas {
		if !r.Reload(s.configWith("1s")) {
			s.t.Fatal("the reload failed")
		}
	}
}

// stop drains the replicas, after which nothing more can arrive.
func (s *stack) stop() {
	s.t.Helper()
	for _, r := range s.replicas {
		r.Stop()
	}
}

func diskFull(severity, instance string) rig.Alert {
	return rig.Firing("DiskFull", severity, rig.Labels{"service": "db", "instance": instance})
}

func TestBehindAlertmanagerEscalatingByUpdate(t *testing.T) {
	t.Parallel()
	s := startStack(t, "update", "")

	a, b := diskFull("warning", "a"), diskFull("warning", "b")
	s.send("open warning 1", a)
	s.expect("fire", "pagerduty trigger FP warning", "slack post [WARNING] DiskFull (db) on a <!here>")

	s.repeat()
	s.expect("repeat")

	s.send("open warning 2", b)
	s.expect("a second instance", "slack edit [WARNING] DiskFull (db) on a and 1 more")

	critical := diskFull("critical", "a")
	s.send("open critical 2", critical)
	s.expect("escalate",
		"pagerduty trigger FP critical",
		"slack edit [CRITICAL] DiskFull (db) on a and 1 more",
		"slack post [CRITICAL] DiskFull (db) on a and 1 more <!here>")

	s.send("open critical 1", a.Resolved(), b.Resolved())
	s.expect("the warnings clear", "slack edit [CRITICAL] DiskFull (db) on a")

	for range 2 {
		s.send("recovering critical 0", critical.Resolved())
		s.expect("flap down", "slack edit [RECOVERING] DiskFull (db)")
		critical = diskFull("critical", "a")
		s.send("open critical 1", critical)
		s.expect("flap up", "slack edit [CRITICAL] DiskFull (db) on a")
	}

	s.shortenRecovery()
	s.repeat()
	s.expect("reload and repeat")

	s.send("closed critical 0", critical.Resolved())
	s.stop()
	s.expect("resolve", "pagerduty resolve FP", "slack edit [RESOLVED] DiskFull (db)")
	s.expectPages(1, 0)
}

func TestBehindAlertmanagerEscalatingByReopenWithInhibition(t *testing.T) {
	t.Parallel()
	s := startStack(t, "reopen", `
inhibit_rules:
  - source_matchers: ['severity="critical"']
    target_matchers: ['severity="warning"']
    equal: [alertname, instance]
`)

	warning := diskFull("warning", "a")
	s.send("open warning 1", warning)
	s.expect("fire", "pagerduty trigger FP:warning warning", "slack post [WARNING] DiskFull (db) on a <!here>")

	s.repeat()
	s.expect("repeat")

	critical := diskFull("critical", "a")
	s.send("open critical 1", critical)
	s.expect("escalate",
		"pagerduty resolve FP:warning",
		"pagerduty trigger FP:critical critical",
		"slack edit [SUPERSEDED] DiskFull (db) on a",
		"slack post [CRITICAL] DiskFull (db) on a <!here>")

	s.repeat()
	s.expect("repeat with the warning inhibited")

	s.alertmanager.Send(critical.Resolved())
	s.repeat()
	critical = diskFull("critical", "a")
	s.alertmanager.Send(critical)
	s.repeat()
	s.expect("flap between critical and warning", "slack edit [CRITICAL] DiskFull (db) on a")

	s.alertmanager.Send(critical.Resolved())
	s.repeat()
	s.expect("back to warning", "slack edit [CRITICAL] DiskFull (db) on a")

	s.shortenRecovery()
	s.repeat()
	s.send("closed critical 0", warning.Resolved())
	s.stop()
	s.expect("resolve", "pagerduty resolve FP:critical", "slack edit [RESOLVED] DiskFull (db) on a")
	s.expectPages(2, 0)
}

// Alertmanager calls a group resolved when all that still fires in it is silenced.
func TestASilencedAlertKeepsItsIncidentOpen(t *testing.T) {
	t.Parallel()
	s := startStack(t, "update", "")

	a, b := diskFull("critical", "a"), diskFull("critical", "b")
	s.send("open critical 1", a)
	s.expect("fire", "pagerduty trigger FP critical", "slack post [CRITICAL] DiskFull (db) on a <!here>")
	s.send("open critical 2", b)
	s.expect("a second instance", "slack edit [CRITICAL] DiskFull (db) on a and 1 more")

	expire := s.alertmanager.Silence(rig.Labels{"instance": "b"})
	s.shortenRecovery()
	s.repeat()
	s.send("open critical 1", a.Resolved())
	s.expect("one is silenced, the other resolves", "slack edit [CRITICAL] DiskFull (db) on b")

	expire()
	s.repeat()
	s.expect("the silence ends")

	s.send("closed critical 0", b.Resolved())
	s.stop()
	s.expect("resolve", "pagerduty resolve FP", "slack edit [RESOLVED] DiskFull (db)")
	s.expectPages(1, 0)
}
