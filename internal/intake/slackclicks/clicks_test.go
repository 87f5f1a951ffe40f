package slackclicks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/testing/fake"
	"github.com/alertgate/alertgate/routing"
)

const key = "fp1:f62eae7d6bcea0575003f439"

var openedAt = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

// bench is a Receiver before a store that does what the test says.
type bench struct {
	*Receiver
	slack   *fake.Slack
	cfg     *config.Config
	message fake.Message // chat's opening
	actions chan incident.Action
	results chan incident.Result // zero is an error
	stored  incident.Incident
	log     bytes.Buffer
}

func newBench(t *testing.T, chatKeys, otherKeys string) *bench {
	t.Parallel()
	b := &bench{slack: fake.NewSlack(t), actions: make(chan incident.Action, 10), results: make(chan incident.Result, 10)}
	b.Receiver = New(Options{
		Registerer: prometheus.NewRegistry(), Logger: slog.New(slog.NewTextHandler(&b.log, nil)),
		Read: func(context.Context, ...ledger.Lookup) ([]*incident.Incident, error) {
			return []*incident.Incident{&b.stored}, nil
		},
		Act: func(ctx context.Context, fp fingerprint.Fingerprint, e incident.Event) (incident.Outcome, error) {
			b.actions <- e.(incident.Action)
			select {
			case result := <-b.results:
				if result != 0 && fp == key {
					return incident.Outcome{Result: result}, nil
				}
			case <-ctx.Done():
			}
			return incident.Outcome{}, errors.New("the store is away")
		},
	})
	b.timing = timing{watch: 5 * time.Millisecond, silence: time.Minute, minBackoff: time.Millisecond, maxBackoff: 50 * time.Millisecond}
	b.configure(t, chatKeys, otherKeys)
	sender, err := b.cfg.Destinations[0].NewSender("", b.opts.Logger)
	must(t, err)
	defer sender.Disconnect()
	_, err = sender.Send(t.Context(), notification.Notification{
		Kind: notification.Open, Destination: "chat", Fingerprint: key, Severity: routing.Critical, OpenedAt: openedAt,
	})
	must(t, err)
	b.message = b.slack.State().Posts[0]
	t.Cleanup(func() {
		b.Stop(t.Context())
		for _, secret := range []string{fake.SlackAppToken, fake.SlackTicket, fake.SlackSigningSecret, fake.SlackToken} {
			if strings.Contains(b.log.String(), secret) {
				t.Errorf("the log holds %s:\n%s", secret, &b.log)
			}
		}
	})
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bench) configure(t *testing.T, chatKeys, otherKeys string) {
	bot := fmt.Sprintf("api_url: %q, token: %s", b.slack.APIURL, fake.SlackToken)
	var err error
	b.cfg, err = config.Parse(fmt.Appendf(nil, `{route: {destinations: [chat, other]}, destinations: [
  {name: chat, slack: {%s, channel: a, %s}}, {name: other, slack: {%[1]s, channel: b, %[3]s}}]}`, bot, chatKeys, otherKeys), "test.yml", "")
	must(t, err)
	plan, err := NewPlan(b.cfg.Destinations)
	must(t, err)
	b.Configure(plan)
}

func (b *bench) post(t *testing.T, c fake.Click, secret string, age time.Duration) int {
	reply := httptest.NewRecorder()
	b.ServeHTTP(reply, c.Signed(t, "/slack/actions", secret, time.Now().Add(-age)))
	return reply.Code
}

func (b *bench) run(t *testing.T) {
	done := make(chan struct{})
	go func() { defer close(done); b.Run(t.Context()) }()
	t.Cleanup(func() { <-done })
}

func (b *bench) awaitSockets(t *testing.T, hellos, open int) {
	t.Helper()
	b.slack.Wait(t, fmt.Sprintf("%d hellos and %d sockets", hellos, open), func(s fake.SlackState) bool { return s.Hellos == hellos && s.Sockets == open })
}

// deliver sees the click's receipt come before the store has answered.
func (b *bench) deliver(t *testing.T) {
	t.Helper()
	before := b.slack.State().Receipts
	b.slack.Deliver(t, b.slack.Click(t, b.message, "ann", "Acknowledge"))
	b.slack.Wait(t, "a receipt", func(s fake.SlackState) bool { return s.Receipts == before+1 })
	<-b.actions
	b.results <- incident.Applied
}

const (
	signs    = "signing_secret: " + fake.SlackSigningSecret
	connects = "app_token: " + fake.SlackAppToken
)

func TestEachControlBecomesItsActionAndIsAnsweredBeforeTheStore(t *testing.T) {
	b := newBench(t, signs, "")
	for label, want := range map[string]incident.Action{
		"Acknowledge": {Verb: incident.Acknowledge}, "4 hours": {Verb: incident.Snooze, For: 4 * time.Hour}, "Close": {Verb: incident.Close},
	} {
		click := b.slack.Click(t, b.message, "ann", label)
		codes := []int{b.post(t, click, fake.SlackSigningSecret, 0), b.post(t, click, fake.SlackSigningSecret, time.Minute)}
		got, again := <-b.actions, <-b.actions
		if !slices.Equal(codes, []int{200, 200}) || got != again || got.ID == "" || got.Verb != want.Verb || got.For != want.For ||
			got.By != "ann" || got.From != "chat" || got.Severity != routing.Critical || got.Via != notification.ViaSlack || !got.OpenedAt.Equal(openedAt) || time.Since(got.At).Abs() > time.Minute {
			t.Errorf("%s: got %v, %+v and %+v", label, codes, got, again)
		}
		b.results <- incident.Applied
		b.results <- incident.Repeated
	}
	b.work.Wait()
	if told, n := b.slack.State().Ephemeral, testutil.ToFloat64(b.clicks.WithLabelValues("applied")); len(told) > 0 || n != 3 {
		t.Errorf("told %v, and counted %v", told, n)
	}
}

func TestOnlyAFreshClickWithTheDestinationsSecretActs(t *testing.T) {
	b := newBench(t, signs, "signing_secret: other")
	click := b.slack.Click(t, b.message, "ann", "Close")
	got := []int{
		b.post(t, click, "wrong", 0), b.post(t, click, "", 0),
		b.post(t, click, fake.SlackSigningSecret, 6*time.Minute), b.post(t, click, fake.SlackSigningSecret, -6*time.Minute),
		b.post(t, fake.Click("{"), fake.SlackSigningSecret, 0), b.post(t, make(fake.Click, maxPayloadBytes), fake.SlackSigningSecret, 0),
		b.post(t, click, "other", 0),
	}
	b.slack.Wait(t, "a reply", func(s fake.SlackState) bool { return len(s.Ephemeral) == 1 })
	if want := []int{403, 403, 403, 403, 400, 413, 200}; !slices.Equal(got, want) || len(b.actions) > 0 {
		t.Errorf("got %v and %d actions, want %v and none", got, len(b.actions), want)
	}
}

func TestWhoeverClickedIsToldWhenNothingChanged(t *testing.T) {
	b := newBench(t, signs, "")
	b.stored.Lanes = []*incident.Lane{{Destination: "chat"}}
	b.stored.Lanes[0].Acknowledged.Acknowledgement = notification.Acknowledgement{At: openedAt, By: "<!here>"}
	for i, says := range map[incident.Result]string{
		0: "Try again", incident.Outdated: "earlier episode", incident.NothingToDo: "no longer open", incident.Worse: "more severe",
		incident.Applied: "&lt;!here&gt; has already",
	} {
		b.results <- i
		b.post(t, b.slack.Click(t, b.message, "ann", "Acknowledge"), fake.SlackSigningSecret, 0)
		b.work.Wait()
		if told := b.slack.State().Ephemeral; len(told) == 0 || !strings.Contains(told[len(told)-1].Text, says) {
			t.Errorf("told %v, want %q", told, says)
		}
	}
}

func TestAResponseURLOnAnotherHostIsNotUsed(t *testing.T) {
	b, elsewhere := newBench(t, signs, ""), fake.NewSlack(t)
	b.results <- incident.Outdated
	b.post(t, elsewhere.Click(t, b.message, "ann", "Acknowledge"), fake.SlackSigningSecret, 0)
	b.work.Wait()
	if told := b.slack.State().Ephemeral; len(told) != 1 || elsewhere.Requests() > 0 {
		t.Errorf("told %v, with %d requests elsewhere", told, elsewhere.Requests())
	}
}

func TestAClickThatStoppingCutsShortIsAnswered(t *testing.T) {
	b := newBench(t, signs, "")
	b.post(t, b.slack.Click(t, b.message, "ann", "Acknowledge"), fake.SlackSigningSecret, 0)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	b.Stop(ctx)
	if told := b.slack.State().Ephemeral; len(told) != 1 {
		t.Errorf("told %v", told)
	}
}

func TestOneSocketOutlastsReloadsRefreshesAndDrops(t *testing.T) {
	b := newBench(t, connects, connects)
	b.run(t)
	b.awaitSockets(t, 1, 1)
	b.configure(t, connects, "")
	b.deliver(t)

	b.slack.Disconnect("warning")
	b.awaitSockets(t, 2, 2)
	b.deliver(t) // over the old one

	b.slack.LimitSockets(0)
	b.slack.DropSockets()
	b.slack.Wait(t, "retries", func(s fake.SlackState) bool { return s.SocketsRefused >= 3 })
	b.slack.LimitSockets(10)
	b.awaitSockets(t, 3, 1)
	b.deliver(t)

	b.configure(t, "", "")
	b.awaitSockets(t, 3, 0)
}

func TestASilentSocketIsReplaced(t *testing.T) {
	b := newBench(t, connects, "")
	b.timing.silence = 300 * time.Millisecond
	b.run(t)
	first := b.slack.Wait(t, "a socket", func(s fake.SlackState) bool { return s.Sockets > 0 })
	b.slack.FreezeSockets()
	b.slack.Wait(t, "another", func(s fake.SlackState) bool { return s.Hellos > first.Hellos })
}

func TestASocketFollowsItsTokenFileAndRetriesWithoutLoggingItsAddress(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	b := newBench(t, fmt.Sprintf("app_token_file: %q", file), "")
	gone := httptest.NewServer(http.NotFoundHandler())
	gone.Close()
	body := fmt.Sprintf(`{"ok": true, "url": "ws://%s/?ticket=%s"}`, gone.Listener.Addr(), fake.SlackTicket)
	b.slack.SetFault(func(fake.Request) *fake.Fault { return &fake.Fault{Status: http.StatusOK, Body: body} })
	b.run(t)
	must(t, os.WriteFile(file+".new", []byte(fake.SlackAppToken+"\r\n"), 0o600))
	must(t, os.Rename(file+".new", file))
	b.slack.Wait(t, "retries", func(fake.SlackState) bool { return b.slack.Requests() > 3 })
	b.slack.SetFault(nil)
	b.awaitSockets(t, 1, 1)
}

func TestAClickComesOverAnyConnectionOfTheApp(t *testing.T) {
	for name, chatKeys := range map[string]string{"another app token": connects + "-second", "the same bot": signs} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, signs, connects)
			b.run(t)
			b.awaitSockets(t, 1, 1)
			if b.configure(t, chatKeys, connects); chatKeys != signs {
				plan := slices.Clone(*b.plan.Load())
				plan[0].Token = plan[0].AppToken // so that only the app's id is shared
				b.Configure(plan)
				b.awaitSockets(t, 2, 2)
				for testutil.ToFloat64(b.connected.WithLabelValues("chat")) == 0 {
					runtime.Gosched()
				}
			}
			b.deliver(t) // over the oldest, which is the other destination's
		})
	}
}
