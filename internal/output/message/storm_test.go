package message

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

func stormOf(size int) notification.Notification {
	n := opening(0)
	n.StormSize, n.Fields = size, []fingerprint.Value{{Name: "rule", Value: "AlertStorm"}, {Name: "cluster", Value: "eu-1"}}
	for i := range size {
		rule := []string{"HostDown", "HostDown", "Slow"}[i%3]
		n.Alerts = append(n.Alerts, notification.Alert{
			Labels:      model.LabelSet{"alertname": model.LabelValue(rule), "cluster": "eu-1", "zone": "b", "severity": "critical"},
			Annotations: model.LabelSet{"summary": "Down", "runbook_url": model.LabelValue("https://wiki.example/" + rule)},
			ExternalURL: "https://am.example",
			Folded:      notification.Folded{Fingerprint: fingerprint.Fingerprint(fmt.Sprint("fp1:", i)), Rule: rule, Scope: fmt.Sprint("app", i/2)},
		})
	}
	return n
}

func TestStormWording(t *testing.T) {
	const groups = "\nBy rule: HostDown ×3; Slow ×1\nBy scope: app0 ×2; app1 ×2"
	const heading = "Storm of 4 criticals in cluster=eu-1, zone=b"
	const since = ". Began 2026-03-01 03:00 UTC"
	for name, c := range map[string]struct {
		change         func(*notification.Notification)
		template, want string
	}{
		"opening":  {want: "[CRITICAL] " + heading + ": HostDown (app0) and 3 more\n4 firing" + since + groups},
		"template": {template: "{{ .Incident.Storm.Firing }} down", want: "[CRITICAL] " + heading + ": 4 down\n4 firing" + since + groups},
		"reminder": {change: func(n *notification.Notification) {
			n.Kind, n.Alerts[0].Folded.Recovering, n.Alerts[0].New, n.Alerts[2].New, n.Alerts[3].EndsAt = notification.Remind, true, true, true, began
		}, want: "[STILL CRITICAL] " + heading + ": 1 new: Slow (app1)\n2 firing, 1 recovering or muted, 1 closed" + since + "\n• Slow (app1) (new)" + groups},
		"outage": {
			change: func(n *notification.Notification) { n.Alerts = n.Alerts[:1] },
			want: "[CRITICAL] Storm of 4 criticals in cluster=eu-1: HostDown (app0)\n1 firing, 3 unknown during an outage of the store" + since +
				"\nBy rule: HostDown ×1\nBy scope: app0 ×1",
		},
		"dispersed": {change: func(n *notification.Notification) {
			n.Kind, n.Ending, n.Alerts[0].Folded.Left = notification.Close, notification.Dispersed, true
			for i := range n.Alerts {
				n.Alerts[i].EndsAt = began
			}
		}, want: "[DISPERSED] " + heading + "\n" + endings[notification.Dispersed].sentence + "\n3 closed, 1 left to be announced separately" + since + groups},
	} {
		n := stormOf(4)
		if c.change != nil {
			c.change(&n)
		}
		r, _ := renderer(t, c.template, "")
		m := r.Render(n)
		if diff := cmp.Diff(c.want, m.Title+"\n"+m.Text); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if diff := cmp.Diff([]Link{{"Incident", "https://gate.example/incidents/fp1:ab"}}, m.Links); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAStormHasTheRunbookThatAllShare(t *testing.T) {
	r, _ := renderer(t, "", "")
	if links := r.Render(stormOf(2)).Links; len(links) != 2 || links[0] != (Link{"Runbook", "https://wiki.example/HostDown"}) {
		t.Errorf("got %v, want the runbook and the storm's page", links)
	}
}

func TestAStormOfOneReadsAsThatIncident(t *testing.T) {
	r, _ := renderer(t, "", "")
	m := r.Render(stormOf(1))
	if m.Title != "[CRITICAL] HostDown (app0): Down" || len(m.Links) != 3 || !strings.HasSuffix(m.Links[2].URL, "/fp1:0") {
		t.Errorf("got %q with %v", m.Title, m.Links)
	}
}

func TestSpreadFlappingAndHeartbeatsAreSaid(t *testing.T) {
	spread := func(n *notification.Notification) {
		n.Kind, n.Previous, n.SpreadFrom = notification.Escalate, routing.Critical, 1
	}
	const grown = "It has spread from 1 to 50 alerts since it last paged.\n50 alerts"
	for name, c := range map[string]struct {
		change                func(*notification.Notification)
		template, title, text string
	}{
		"spread":           {spread, "", "[CRITICAL] Spread from 1 to 50: DiskFull (eu west) on 0 and 49 more: Nearly full", grown},
		"templated spread": {spread, "Disk{{ .Incident.PreviousSeverity }}", "[CRITICAL] Spread from 1 to 50: Disk", grown},
		"flapping": {
			func(n *notification.Notification) { n.FlapWait = 30 * time.Minute }, "",
			"[CRITICAL] Flapping: DiskFull (eu west) on 0 and 49 more: Nearly full", "It is flapping, so it must stay clear for 30m before it closes.",
		},
		"heartbeat": {
			func(n *notification.Notification) {
				n.Kind, n.MissingHeartbeat, n.Alerts = notification.Refresh, "prometheus", nil
			}, "",
			"[UNCONFIRMED] DiskFull (eu west)", "Not closing: the heartbeat prometheus is missing,",
		},
	} {
		n := opening(50)
		c.change(&n)
		r, _ := renderer(t, c.template, "")
		if m := r.Render(n); m.Title != c.title || !strings.HasPrefix(m.Text, c.text) {
			t.Errorf("%s: got %q and %q, want %q and %q…", name, m.Title, m.Text, c.title, c.text)
		}
	}
}

func TestAReminderNamesTwentyNewMembers(t *testing.T) {
	n := opening(30)
	n.Kind = notification.Remind
	for i := 5; i < 30; i++ {
		n.Alerts[i].New = true
	}
	r, _ := renderer(t, "", "")
	m := r.Render(n)
	if m.Title != "[STILL CRITICAL] 25 new: DiskFull (eu west) on 5 and 24 more: Nearly full" || strings.Count(m.Text, "(new)") != 20 {
		t.Errorf("got %s\n%s", m.Title, m.Text)
	}
}
