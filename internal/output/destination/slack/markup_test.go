package slack

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/message"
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

func renderer(t testing.TB, title, text string) (*message.Renderer, *strings.Builder) {
	t.Helper()
	log := &strings.Builder{}
	r, err := message.Templates{Title: title, Text: text}.NewRenderer(mrkdwn, "https://gate.example/", slog.New(slog.NewTextHandler(log, nil)))
	if err != nil {
		t.Fatal(err)
	}
	return r, log
}

func TestSlackTemplatesKeepTheirMarkupAndNotTheAlerts(t *testing.T) {
	n := opening(1)
	n.Alerts[0].Annotations = model.LabelSet{"a": "<!here> & co", "url": "!channel", "encoded": "%3C!here%3E"}
	for source, want := range map[string]string{
		`<!here> {{ .CommonAnnotations.a | toUpper }}`:                 "<!here> &lt;!HERE&gt; &amp; CO",
		`{{ printf "<%s|%.2s>" .Incident.URL .CommonAnnotations.a }}`:  "<https://gate.example/incidents/fp1:ab|&lt;!>",
		`<{{ .Incident.URL }}|page> <{{ .CommonAnnotations.url }}|it>`: "<https://gate.example/incidents/fp1:ab|page> &lt;!channel|it>",
		`{{ .CommonAnnotations.a | urlquery }}`:                        "%3C%21here%3E+%26+co",
		`{{ .CommonAnnotations.encoded | urlUnescape }}`:               "&lt;!here&gt;",
		`{{ .CommonAnnotations.a | base64encode | base64decode }}`:     "&lt;!here&gt; &amp; co",
		`{{ match "^<" .CommonAnnotations.a }}`:                        "true",
		`{{ template "slack.default.title" . }}`:                       "[FIRING:1] DiskFull eu west (0)",
		`{{ .Incident.Severity }} {{ .Incident.Fields.rule }}`:         "critical DiskFull",
	} {
		r, log := renderer(t, "", source)
		if got := r.Render(n).Text; got != want {
			t.Errorf("%s gave %q, want %q %s", source, got, want, log)
		}
	}
}

func TestCutLeavesWholePieces(t *testing.T) {
	pieces := []string{"a", "障", "&amp;", "&lt;", "<!here>", "<https://a.example|a&amp;b>"}
	whole := regexp.MustCompile(`^(` + strings.Join(pieces[:5], "|") + `|` + regexp.QuoteMeta(pieces[5]) + `)*(…( <!here>)?)?$`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var markup strings.Builder
		for range 10 {
			markup.WriteString(pieces[random.IntN(len(pieces))])
		}
		limit := 3 + random.IntN(80)
		if got := cut(markup.String(), limit); len(got) > limit || !utf8.ValidString(got) || !whole.MatchString(got) {
			t.Fatalf("cut(%q, %d) = %q", &markup, limit, got)
		}
	}
}
