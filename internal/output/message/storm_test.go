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
	const (
		place    = " in cluster=eu-1, zone=b"
		since    = ". Began 2026-03-01 03:00 UTC"
		hostDown = ": Down\n  Runbook: https://wiki.example/HostDown"
		slow     = "\n• Slow (app1): Down\n  Runbook: https://wiki.example/Slow"
		scopes   = "\nBy scope: app0 ×2; app1 ×2"
		rules    = "\nRules:\n• HostDown ×3" + hostDown + slow + scopes
	)
	cause := notification.Cause{Fingerprint: "fp1:z", Rule: "ZoneDown", Destinations: []string{"network", "chat"}}
	for name, c := range map[string]struct {
		change         func(*notification.Notification)
		template, want string
	}{
		"opening": {want: "[CRITICAL] Storm of 4 criticals: HostDown ×3, Slow" + place + "\n4 firing" + since + rules},
		"template": {
			template: "{{ .Incident.Storm.Firing }} down",
			want:     "[CRITICAL] Storm of 4 criticals: HostDown ×3, Slow" + place + " | 4 down\n4 firing" + since + rules + "\n4 down",
		},
		"cause": {
			change: func(n *notification.Notification) { n.Cause, n.Width = cause, "9 incidents at 3 destinations" },
			want: "[CRITICAL] Probably ZoneDown, 4 criticals: HostDown ×3, Slow" + place +
				"\nThe probable cause, ZoneDown, is with network, chat.\nThe whole storm: 9 incidents at 3 destinations.\n4 firing" + since + rules,
		},
		"one symptom of a cause that nobody has": {
			change: func(n *notification.Notification) {
				n.Cause, n.StormSize, n.Alerts = notification.Cause{Fingerprint: "fp1:z", Rule: "ZoneDown"}, 1, n.Alerts[:1]
			},
			want: "[CRITICAL] Probably ZoneDown, 1 critical: HostDown (app0)" + place +
				"\nNobody has been told of the probable cause, ZoneDown.\n1 firing" + since + "\nRules:\n• HostDown (app0)" + hostDown,
		},
		"reminder": {change: func(n *notification.Notification) {
			n.Kind, n.Alerts[0].Folded.Recovering, n.Alerts[0].New, n.Alerts[2].New, n.Alerts[3].EndsAt = notification.Remind, true, true, true, began
			n.Alerts[2].Joined = []model.LabelSet{{"instance": "pay"}, {"disk": "a", "instance": "db"}}
		}, want: "[STILL CRITICAL] Storm of 4 criticals, 1 new: Slow (app1) on pay, disk=a instance=db. Firing: HostDown, Slow" + place +
			"\n2 firing, 1 recovering or muted, 1 closed" + since + "\n• Slow (app1) on pay, disk=a instance=db (new)\nRules:\n• HostDown ×3, 1 firing" + hostDown + slow + scopes},
		"outage": {
			change: func(n *notification.Notification) { n.Alerts = n.Alerts[:1] },
			want: "[CRITICAL] Storm of 4 criticals: HostDown and 3 unknown in cluster=eu-1\n1 firing, 3 unknown during an outage of the store" + since +
				"\nRules:\n• HostDown (app0)" + hostDown,
		},
		"dispersed": {change: func(n *notification.Notification) {
			n.Kind, n.Ending, n.Alerts[0].Folded.Left = notification.Close, notification.Dispersed, true
			for i := range n.Alerts {
				n.Alerts[i].EndsAt = began
			}
		}, want: "[DISPERSED] Storm of 4 criticals: HostDown ×3, Slow" + place + "\n" + endings[notification.Dispersed].sentence +
			"\n3 closed, 1 left to be announced separately" + since + "\nLeft the storm: HostDown (app0)\nRules:\n• HostDown ×3: Down\n• Slow (app1): Down" + scopes},
	} {
		n := stormOf(4)
		if c.change != nil {
			c.change(&n)
		}
		r, _ := renderer(t, c.template, c.template)
		m := r.Render(n)
		if diff := cmp.Diff(c.want, m.Title+"\n"+m.Text); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAStormLinksToItsRunbooksAndItsCause(t *testing.T) {
	n := stormOf(4)
	n.Cause = notification.Cause{Fingerprint: "fp1:z", Rule: "ZoneDown"}
	r, _ := renderer(t, "", "")
	if diff := cmp.Diff([]Link{
		{"Runbook: HostDown", "https://wiki.example/HostDown"},
		{"Runbook: Slow", "https://wiki.example/Slow"},
		{"Cause", "https://gate.example/incidents/fp1:z"},
		{"Incident", "https://gate.example/incidents/fp1:ab"},
	}, r.Render(n).Links); diff != "" {
		t.Error(diff)
	}
}

func TestAStormNamesTheRulesOfIncidentsThatAnOutageHides(t *testing.T) {
	n := stormOf(2)
	n.StormSize, n.UnreadRules = 3, []string{"DataLoss"}
	s := summarize(n)
	if title, rules := s.stormTitle(200), s.stormRules(PlainText); !strings.HasSuffix(title, "HostDown ×2, DataLoss") || !strings.HasSuffix(rules, "• DataLoss") {
		t.Errorf("got %q and %q", title, rules)
	}
}

func TestAStormOfOneNamesTheAlertThatJoined(t *testing.T) {
	n := stormOf(1)
	n.Kind, n.Alerts[0].New, n.Alerts[0].Joined = notification.Remind, true, []model.LabelSet{{"instance": "pay"}}
	r, _ := renderer(t, "", "")
	if m := r.Render(n); m.Title != "[STILL CRITICAL] 1 new: HostDown (app0) on pay: Down" || !strings.Contains(m.Text, "instance=pay (new)") {
		t.Errorf("got %s\n%s", m.Title, m.Text)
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
		"templated flapping": {func(n *notification.Notification) { n.FlapWait = time.Hour }, "Disk", "[CRITICAL] Flapping: Disk", "It is flapping"},
		"templated news": {
			func(n *notification.Notification) { n.Kind, n.Alerts[3].New = notification.Remind, true }, "Disk", "[STILL CRITICAL] 1 new: Disk", "50 alerts",
		},
		"templated heartbeat": {
			func(n *notification.Notification) {
				n.Kind, n.MissingHeartbeat, n.Alerts = notification.Refresh, "prometheus", nil
			}, "Disk", "[UNCONFIRMED] Disk", "Not closing",
		},
		"in a storm": {func(n *notification.Notification) { n.Width = "9 incidents" }, "Disk", "Disk", "The whole storm: 9 incidents."},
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
