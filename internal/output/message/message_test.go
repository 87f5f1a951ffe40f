package message

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/routing"
)

var began = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

func opening(members int) notification.Notification {
	n := notification.Notification{
		Kind: notification.Open, Destination: "chat", Fingerprint: "fp1:ab", Severity: routing.Critical, Since: began,
		Fields: []fingerprint.Value{{Name: "rule", Value: "DiskFull"}, {Name: "scope"}, {Name: "environment", Value: "eu west"}},
	}
	for i := range members {
		n.Alerts = append(n.Alerts, notification.Alert{
			Labels:      model.LabelSet{"alertname": "DiskFull", "env": "eu west", "pod": model.LabelValue(fmt.Sprint(i))},
			Annotations: model.LabelSet{"summary": "Nearly full"},
		})
	}
	return n
}

func renderer(t testing.TB, title, text string) (*Renderer, *strings.Builder) {
	t.Helper()
	log := &strings.Builder{}
	r, err := Templates{Title: title, Text: text}.NewRenderer(PlainText, "https://gate.example/", slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return r, log
}

func TestDefaultWording(t *testing.T) {
	type change func(*notification.Notification)
	for name, c := range map[string]struct {
		members int
		change  change
		want    string
	}{
		"escalation with a note": {1, func(n *notification.Notification) {
			n.Kind, n.Previous, n.Note = notification.Escalate, routing.Warning, "The pager\nis failing."
			n.Alerts[0].Annotations["description"] = "3% left.\r\nFull by\x00noon."
		}, `[CRITICAL] DiskFull (eu west) on 0: Nearly full
The pager is failing.
Escalated from warning to critical.
1 alert firing since 2026-03-01 03:00 UTC
Labels: env=eu west, pod=0
3% left.
Full by noon.`},
		"reminder puts news first": {9, func(n *notification.Notification) {
			n.Kind, n.Overflow = notification.Remind, true
			n.Alerts[7].New, n.Alerts[0].Muted, n.Alerts[8].EndsAt = true, true, began
		}, `[STILL CRITICAL] 1 new: DiskFull (eu west) on 7: Nearly full
More than 8 alerts firing (1 new, 1 muted, 1 cleared) since 2026-03-01 03:00 UTC
• pod=7 (new)
• pod=0 (muted)
• pod=1
• pod=2
• pod=3
… and 3 more
Labels: env=eu west`},
		"recovering": {
			1, func(n *notification.Notification) { n.Kind, n.Alerts[0].EndsAt = notification.Refresh, began },
			`[RECOVERING] DiskFull (eu west) on 0: Nearly full
Recovering: nothing is firing. It closes if it stays clear.
Began 2026-03-01 03:00 UTC, critical, 1 alert
Labels: env=eu west, pod=0`,
		},
		"expired with no alerts": {
			0, func(n *notification.Notification) { n.Kind, n.Ending = notification.Close, notification.Expired },
			`[EXPIRED] DiskFull (eu west)
Expired: its alerts are no longer heard of. The problem may still be there.
Began 2026-03-01 03:00 UTC, critical`,
		},
		"no name and no annotations": {1, func(n *notification.Notification) {
			n.Fields, n.Alerts[0] = nil, notification.Alert{Labels: model.LabelSet{"host": "a"}}
		}, "[CRITICAL] Alert (host=a)\n1 alert firing since 2026-03-01 03:00 UTC\nLabels: host=a"},
		"plain": {3, func(n *notification.Notification) { n.Plain = true }, "[CRITICAL] DiskFull (eu west) on 0 and 2 more: Nearly full\n"},
	} {
		t.Run(name, func(t *testing.T) {
			n := opening(c.members)
			c.change(&n)
			r, _ := renderer(t, "", "")
			m := r.Render(n)
			if diff := cmp.Diff(c.want, m.Title+"\n"+m.Text); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLinks(t *testing.T) {
	n := opening(2)
	n.Alerts[0].Annotations["runbook_url"], n.Alerts[1].Annotations["runbook_url"] = "javascript:alert(1)", "https://me:pw@wiki.example/disk?a=b|c"
	n.Alerts[0].GeneratorURL, n.Alerts[0].ExternalURL = "/graph", "http://am.example/"
	want := []Link{
		{"Runbook", "https://wiki.example/disk?a=b%7Cc"},
		{"Silence", "http://am.example/#/silences/new?filter=%7Balertname%3D%22DiskFull%22%2Cenv%3D%22eu%20west%22%7D"},
		{"Incident", "https://gate.example/incidents/fp1:ab"},
	}
	r, _ := renderer(t, "", "")
	if diff := cmp.Diff(want, r.Render(n).Links); diff != "" {
		t.Error(diff)
	}
	n.Alerts[0].SilenceURL = "https://grafana.example/alerting/silence/new"
	if got := r.Render(n).Links[1].URL; got != n.Alerts[0].SilenceURL {
		t.Errorf("got %s, want Grafana's own link", got)
	}
}

func TestFailedTemplateFallsBackAndIsLogged(t *testing.T) {
	for _, source := range []string{"{{ .Nope }}", "so far {{ index .Alerts 9 }}", " {{ .CommonLabels.absent }}\n", `{{ reReplaceAll "(" "" "" }}`} {
		r, log := renderer(t, source, "kept")
		m := r.Render(opening(1))
		if m.Title != "[CRITICAL] DiskFull (eu west) on 0: Nearly full" || m.Text != "kept" || !strings.Contains(log.String(), "template=title") {
			t.Errorf("%q gave %q, %q and logged %q", source, m.Title, m.Text, log)
		}
	}
}

func TestLongTemplateOutputIsCutNotDropped(t *testing.T) {
	r, log := renderer(t, "", "{{ range .Alerts }}{{ .Labels }}\n{{ end }}")
	if text := r.Render(opening(3000)).Text; !strings.HasPrefix(text, "alertname=") || len(text) > maxTextBytes || log.Len() > 0 {
		t.Errorf("got %d bytes, %.40q, and logged %q", len(text), text, log)
	}
}

func TestParseErrorNamesTheTemplate(t *testing.T) {
	if _, err := (Templates{Title: "fine", Text: "{{ nope }}"}).NewRenderer(PlainText, "", nil); err == nil || !strings.Contains(err.Error(), `text:1: function "nope" not defined`) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkRender(b *testing.B) {
	for _, members := range []int{1, 20_000} {
		b.Run(fmt.Sprint(members), func(b *testing.B) {
			r, _ := renderer(b, "", "")
			n := opening(members)
			for b.Loop() {
				r.Render(n)
			}
		})
	}
}

func TestPlainTextIsNotEscaped(t *testing.T) {
	n := opening(1)
	n.Alerts[0].Annotations = model.LabelSet{"a": "<!here> & co"}
	if r, _ := renderer(t, "<{{ .CommonAnnotations.a }}", ""); r.Render(n).Title != "<<!here> & co" {
		t.Errorf("plain text was escaped: %q", r.Render(n).Title)
	}
}
