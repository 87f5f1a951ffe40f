package message

import (
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/receiver"
)

func TestURLsAreLinkedAsABrowserReadsThem(t *testing.T) {
	for _, raw := range []string{"https://wiki.example/disks#over-90%-full", "https://wiki.example/#a%26b", "http://[::1]:80/90%/x@y?q={a}", "https://wiki.example/障害"} {
		if got := webURL(raw); got != raw {
			t.Errorf("%q became %q", raw, got)
		}
	}
	for raw, want := range map[string]string{
		"HTTPS://me:p@w@wiki.example/a b>": "https://wiki.example/a%20b%3E",
		"https:///a":                       "", "https://a b/": "", "https://a/\nb": "", "https://me:pw@/a": "", "ftp://a/": "", "https://a/cut…": "",
	} {
		if got := webURL(raw); got != want {
			t.Errorf("%q became %q, want %q", raw, got, want)
		}
	}
}

func TestDashboardLinks(t *testing.T) {
	payload, err := receiver.Decode([]byte(`{"alerts": [{"labels": {"a": "b"}, "dashboardURL": "https://g.example/d", "panelURL": "https://g.example/p"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, annotations := range []model.LabelSet{
		payload.Alerts[0].AnnotationsWithLinks(),
		{"dashboard": "a name", "grafana_url": "https://g.example/d", "panelURL": "https://g.example/p"},
	} {
		n := opening(1)
		n.Alerts[0].Annotations = annotations
		if diff := cmp.Diff([]Link{{"Dashboard", "https://g.example/d"}, {"Panel", "https://g.example/p"}}, summarize(n).links("", "")); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSilenceLeavesOutDottedLabelsUnlessItGetsTooWide(t *testing.T) {
	for _, c := range []struct {
		labels model.LabelSet
		want   string
	}{
		{model.LabelSet{"env": "eu west", "sdk.name": "go"}, `{alertname="DiskFull",env="eu west"}`},
		{model.LabelSet{"env": "eu west", "env.name": "eu west"}, `{alertname="DiskFull",env="eu west"}`},
		{model.LabelSet{"team": "db", "env.name": "eu west"}, ""},
		{model.LabelSet{"severity": "critical", "host.name": "a"}, ""},
	} {
		n := opening(1)
		n.Alerts[0].Labels, n.Alerts[0].ExternalURL = c.labels.Merge(model.LabelSet{"alertname": "DiskFull"}), "http://am.example"
		got, _ := url.QueryUnescape(strings.TrimPrefix(summarize(n).silenceURL(), "http://am.example/#/silences/new?filter="))
		if got != c.want {
			t.Errorf("%s gave %q, want %q", c.labels, got, c.want)
		}
	}
}
