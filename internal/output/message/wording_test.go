package message

import (
	"strings"
	"testing"

	"github.com/prometheus/common/model"
)

func TestTitleTellsHowFarTheProblemReaches(t *testing.T) {
	type member struct{ instance, pod, summary model.LabelValue }
	for name, c := range map[string]struct {
		members  []member
		overflow bool
		want     string
	}{
		"pod before instance": {members: []member{{"db-1:9100", "p", "Full"}}, want: " on p: Full"},
		"shared pod":          {members: []member{{"a", "web-1", "Full"}, {"b", "web-1", "Full"}}, want: " on web-1: Full"},
		"instance named":      {members: []member{{"db-1:9100", "", "Full on DB-1:9100."}}, want: ": Full on DB-1:9100."},
		"pod named":           {members: []member{{"a", "web-1", "shop/web-1 is full"}}, want: ": shop/web-1 is full"},
		"a longer name":       {members: []member{{"db-1", "", "Lags db-10"}}, want: " on db-1: Lags db-10"},
		"untracked members":   {members: []member{{"db-1", "", "Full"}}, overflow: true, want: " on db-1 and more: Full"},
		"different headlines": {members: []member{{"a", "", "a down"}, {"b", "", "b down"}, {"c", "", "c down"}}, want: ": a down (+2 more)"},
		"repeats and blanks":  {members: []member{{"a", "", "Full"}, {"b", "", "Slow"}, {"c", "", "Slow"}, {"d", "", ""}}, want: " on a and 3 more: Full (+1 more)"},
	} {
		n := opening(len(c.members))
		n.Overflow = c.overflow
		for i, m := range c.members {
			n.Alerts[i].Labels = model.LabelSet{"instance": m.instance, "pod": m.pod}
			n.Alerts[i].Annotations["summary"] = m.summary
		}
		r, _ := renderer(t, "", "")
		if got, want := r.Render(n).Title, "[CRITICAL] DiskFull (eu west)"+c.want; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestBodyAddsWhatTheTitleLacks(t *testing.T) {
	type set = model.LabelSet
	long := model.LabelValue(strings.Repeat("word ", 60) + "end")
	for name, c := range map[string]struct {
		title               string
		labels, annotations set
		want                string
	}{
		"repeated labels":  {labels: set{"alertname": "DiskFull", "severity": "Critical"}},
		"other words":      {labels: set{"alertname": "Disk", "severity": "page"}, want: "Labels: alertname=Disk, severity=page"},
		"templated title":  {title: "Look", labels: set{"alertname": "DiskFull", "severity": "critical"}, want: "Labels: alertname=DiskFull, severity=critical"},
		"whole summary":    {annotations: set{"summary": "Full", "value": "1"}},
		"cut summary":      {annotations: set{"summary": long, "description": "More."}, want: string(long) + "\nMore."},
		"cut description":  {annotations: set{"description": long}, want: string(long)},
		"no headline":      {annotations: set{"value": "<1>", "blank": " ", "__id__": "1", "runbook_url": "https://wiki.example"}, want: "value: <1>"},
		"many annotations": {annotations: set{"a": "1", "b": "2", "c": "3", "d": "4", "e": "5", "f": "6"}, want: "a: 1\nb: 2\nc: 3\nd: 4\ne: 5"},
	} {
		n := opening(1)
		n.Alerts[0].Labels, n.Alerts[0].Annotations = c.labels, c.annotations
		r, _ := renderer(t, c.title, "")
		if _, got, _ := strings.Cut(r.Render(n).Text, "\n"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLinksWithoutHostNameAreLeftOut(t *testing.T) {
	n := opening(1)
	a := &n.Alerts[0]
	a.ExternalURL, a.GeneratorURL, a.Annotations["runbook_url"] = "http://:9093", "http://:9090/graph", "https://me@:443/disk"
	r, _ := renderer(t, "", "")
	if links := r.Render(n).Links; len(links) != 1 || links[0].Label != "Incident" {
		t.Errorf("got %v, want the incident's page alone", links)
	}
}

func TestSilenceKeepsToOneSeverity(t *testing.T) {
	n := opening(1)
	n.Alerts[0].ExternalURL, n.Alerts[0].Labels["severity"] = "http://am.example", "critical"
	if link := summarize(n).silenceURL(); !strings.Contains(link, "severity%3D%22critical%22") {
		t.Errorf("no severity in %s", link)
	}
}
