package providers_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/alertgate/alertgate/internal/core/notification"
)

// requestFor returns the body that a destination sends for n, or "" if it makes
// no request. keys has one %q, for the URL.
func requestFor(t *testing.T, provider, keys string, n notification.Notification) string {
	t.Helper()
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		w.WriteHeader(http.StatusAccepted)
	}))
	defer server.Close()
	skipped := send(t, build(t, declared(provider, keys, server.URL)), n).Skipped
	equal(t, "skipped", skipped, len(bodies) == 0)
	if len(bodies) == 0 {
		return ""
	}
	return string(<-bodies)
}

func contains(t *testing.T, body string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("%s is not in %s", part, body)
		}
	}
}

func TestPagerDutyTakesItsFieldsAndLinksFromTemplates(t *testing.T) {
	body := requestFor(t, "pagerduty", `url: %q, routing_key: k, source: "{{ .CommonLabels.absent }}", class: c, component: "{{ .Status }}", group: g,
  details: {firing: "{{ len .Alerts }} of them", broken: "{{ .Nope }}"},
  links: [{text: Incident, url: "https://own.example/{{ .CommonLabels.instance }}"}, {text: None, url: "{{ .CommonLabels.absent }}"}]`, sample(notification.Open, 1))
	contains(t, body, `"source":"db-0"`, `"class":"c"`, `"component":"firing"`, `"group":"g"`, `"custom_details":{"annotations"`,
		`"firing":"1 of them"`, `"links":[{"href":"https://own.example/db-0","text":"Incident"}]`)
	equal(t, "has the failed detail", strings.Contains(body, "broken"), false)
}

func TestIncomingWebhookTakesAChannelAndAPlainMention(t *testing.T) {
	n := sample(notification.Open, 1)
	n.Alerts[0].Annotations["x"] = "a> <!channel>"
	contains(t, requestFor(t, "slack", `webhook_url: %q, channel: "#db", mention: "@Here <!here|@here>",
  links: [{text: "{{ .CommonAnnotations.x }}", url: "https://a.example/?a=1&b=2"}]`, n),
		`"channel":"#db"`, ` <!here> <!here|@here>\n`, `<https://a.example/?a=1&amp;b=2|a&gt; &lt;!channel&gt;>`)
}

func TestWithoutSendResolvedAClosingMakesNoRequest(t *testing.T) {
	const keys = "webhook_url: %q, send_resolved: false"
	contains(t, requestFor(t, "slack", keys, sample(notification.Open, 1)), "DiskFull")
	equal(t, "closing", requestFor(t, "slack", keys, sample(notification.Close, 1)), "")
}

func TestAlertmanagerFormatResolvesOnlyWhatHasEnded(t *testing.T) {
	const keys = "url: %q, format: alertmanager"
	for kind, status := range map[notification.Kind]string{notification.Open: "firing", notification.Close: "resolved"} {
		var got struct {
			Version, Status, GroupKey string
			Alerts                    []struct{ Status string }
		}
		if err := json.Unmarshal([]byte(requestFor(t, "webhook", keys, sample(kind, 2))), &got); err != nil {
			t.Fatal(err)
		}
		equal(t, "body", []string{got.Version, got.Status, got.Alerts[1].Status, got.GroupKey}, []string{"4", status, status, `{}:{incident="` + key + `"}`})
	}
	superseded := sample(notification.Close, 1)
	superseded.Ending = notification.Escalated
	equal(t, "superseded", requestFor(t, "webhook", keys, superseded), "")
}
