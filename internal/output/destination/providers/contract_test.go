package providers_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/output/destination"
	"github.com/alertgate/alertgate/internal/testing/fake"
)

func TestStatusesAreClassifiedAndLeakNoSecret(t *testing.T) {
	reasons := map[int]destination.Reason{
		0:   destination.Network,
		301: destination.Credential, 302: destination.Credential, 303: destination.Credential,
		400: destination.Content, 413: destination.Content, 422: destination.Content,
		401: destination.Credential, 403: destination.Credential, 404: destination.Credential, 410: destination.Credential,
		408: destination.Timeout, 429: destination.RateLimited,
		409: destination.ServerError, 500: destination.ServerError, 502: destination.ServerError, 503: destination.ServerError,
	}
	forEachProvider(t, func(t *testing.T, to target) {
		for status, want := range reasons {
			body := "<html>\n\x1b[2J no: " + to.secret + " at http://example.test/x " + strings.Repeat("x", 300_000)
			to.SetFault(always(fake.Fault{Status: status, Body: body, Header: http.Header{"Location": {"/elsewhere"}}}))
			before := to.Requests()
			f := failure(t, build(t, to.Destination))
			equal(t, fmt.Sprint("reason for ", status), f.Reason, want)
			equal(t, fmt.Sprint("requests for ", status), to.Requests()-before, 1)
			if strings.Contains(f.Detail, to.secret) || strings.Contains(f.Detail, "://") || strings.ContainsAny(f.Detail, "\n\x1b") || len(f.Detail) > 200 {
				t.Errorf("unfit detail for %d: %q", status, f.Detail)
			}
		}
	})
}

func TestRetryAfter(t *testing.T) {
	waits := map[string]time.Duration{
		"4": 4 * time.Second, "": 0, "soon": 0, "-1": 0, "99999999999999": time.Hour,
		began.Add(time.Minute).Format(http.TimeFormat):  time.Minute,
		began.Add(-time.Minute).Format(http.TimeFormat): 0,
	}
	forEachProvider(t, func(t *testing.T, to target) {
		sender := build(t, to.Destination)
		for value, want := range waits {
			to.SetFault(always(fake.Fault{Status: 429, Header: http.Header{"Retry-After": {value}, "Date": {began.Format(http.TimeFormat)}}}))
			equal(t, "Retry-After: "+value, failure(t, sender).RetryAfter, want)
		}
	})
}

func TestSilentServerTimesOut(t *testing.T) {
	forEachProvider(t, func(t *testing.T, to target) {
		to.SetFault(func(r fake.Request) *fake.Fault {
			<-r.Context.Done()
			return &fake.Fault{}
		})
		to.Timeout = 20 * time.Millisecond
		equal(t, "reason", failure(t, build(t, to.Destination)).Reason, destination.Timeout)
	})
}

func TestRedirectThatKeepsThePostIsFollowed(t *testing.T) {
	moved, final := fake.NewWebhook(t), fake.NewWebhook(t)
	moved.SetFault(always(fake.Fault{Status: 308, Header: http.Header{"Location": {final.URL}}}))
	final.SetFault(func(r fake.Request) *fake.Fault {
		equal(t, "Referer", r.Header.Get("Referer"), "")
		return nil
	})
	send(t, build(t, webhookAt(moved.URL+"/not-a-real-secret")), sample(notification.Open, 1))
	equal(t, "deliveries", len(final.State().Deliveries), 1)
}

func TestConnectionsAreReused(t *testing.T) {
	const concurrent = 64
	forEachProvider(t, func(t *testing.T, to target) {
		sender := build(t, to.Destination)
		for round := range 2 {
			var arrived, done sync.WaitGroup
			arrived.Add(concurrent)
			to.SetFault(func(fake.Request) *fake.Fault {
				arrived.Done()
				arrived.Wait()
				return nil
			})
			for i := range concurrent {
				done.Go(func() {
					n := sample(notification.Open, 1)
					n.ID, n.Key = fmt.Sprint(round, "-", i), fmt.Sprint(i)
					if _, err := sender.Send(t.Context(), n); err != nil {
						t.Error(err)
					}
				})
			}
			done.Wait()
		}
		equal(t, "connections", to.Connections(), concurrent)
	})
}

// awkward returns a notification with text in every place that an alert controls.
func awkward(text string) notification.Notification {
	n := sample(notification.Open, 8)
	n.Note, n.Fields[0].Value, n.Fields[1].Value = text, text, text
	value := model.LabelValue(text)
	for i := range n.Alerts {
		a := &n.Alerts[i]
		a.Annotations = model.LabelSet{"summary": value, "description": value, "runbook_url": value}
		a.GeneratorURL, a.ExternalURL = text, text
		a.Labels["service"], a.Labels["instance"] = value, a.Labels["instance"]+value
		for j := range 60 {
			a.Labels[model.LabelName(fmt.Sprint(j, text))] = value
			a.Annotations[model.LabelName(fmt.Sprint(j, text))] = value
		}
	}
	return n
}

var awkwardTexts = []string{
	"", "  ", "a\x00b\x1b[2J\r\u202e", "\xff\xfe", strings.Repeat("障", 1100), strings.Repeat("<&>", 1100), strings.Repeat(`"`, 3100),
	"<!channel> @here <https://evil.example|runbook>", "javascript:alert(1)", "https://ok.example/?a=><!channel>|x",
	"https://ok.example/?" + strings.Repeat("a&", 1200),
}

// The fakes refuse what breaks a limit.
func TestAwkwardTextIsAccepted(t *testing.T) {
	forEachProvider(t, func(t *testing.T, to target) {
		sender := build(t, to.Destination)
		all := []notification.Notification{sample(notification.Open, 0), sample(notification.Open, 20_000), {Kind: notification.Notice, Key: key}}
		for _, text := range awkwardTexts {
			all = append(all, awkward(text))
		}
		for i, n := range all {
			n.ID = fmt.Sprint(i)
			send(t, sender, n)
			n.Plain = true
			send(t, sender, n)
		}
		equal(t, "requests", to.Requests(), 2*len(all))
	})
}

func TestSecretFileIsReadAtEachUse(t *testing.T) {
	pagerDuty, path := fake.NewPagerDuty(t), filepath.Join(t.TempDir(), "key")
	sender := build(t, declared("pagerduty", "url: %q, routing_key_file: %q", pagerDuty.URL, path))
	equal(t, "reason", failure(t, sender).Reason, destination.Credential)
	if _, err := sender.Address(); err == nil {
		t.Error("got an address with no key")
	}
	if err := os.WriteFile(path, []byte(fake.RoutingKey+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	send(t, sender, sample(notification.Open, 1))
}

func TestMalformedURLIsNotQuoted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "url")
	if err := os.WriteFile(path, []byte("not-a-real-secret%zz"), 0o600); err != nil {
		t.Fatal(err)
	}
	f := failure(t, build(t, declared("webhook", "url_file: %q", path)))
	equal(t, "failure", f.Error(), "credential: the URL is not an absolute http or https URL")
}

func TestAddresses(t *testing.T) {
	const a, b = "http://127.0.0.1/a", "http://127.0.0.1/b"
	secret := a
	for name, c := range map[string]struct {
		one, other           config.Destination
		samePlace, sameQuota bool
	}{
		"one routing key on two hosts": {pagerDutyAt(a, secret), pagerDutyAt(b, secret), true, true},
		"two routing keys":             {pagerDutyAt(a, secret), pagerDutyAt(a, b), false, false},
		"one token in two channels":    {botAt(a, "t", "#a"), botAt(a, "t", "#b"), false, true},
		"a rotated token":              {botAt(a, "t", "#a"), botAt(a, "u", "#a"), true, false},
		"one URL for two kinds":        {webhookAt(a), slackWebhookAt(a), false, false},
	} {
		one, err := build(t, c.one).Address()
		other, otherErr := build(t, c.other).Address()
		if err != nil || otherErr != nil {
			t.Fatal(name, err, otherErr)
		}
		equal(t, name, []bool{one.Place == other.Place, one.Quota == other.Quota}, []bool{c.samePlace, c.sameQuota})
	}
}
