package ammodel_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/offline/amconfig"
	"github.com/alertgate/alertgate/internal/offline/ammodel"
	"github.com/alertgate/alertgate/internal/testing/rig"
	"github.com/alertgate/alertgate/receiver"
)

// Alerts come on whole ticks and flushes fall halfway between, which leaves the
// real program half a tick to be late by.
const (
	tick  = 800 * time.Millisecond
	ticks = 11
)

const scaled = `
time_intervals:
  - {name: never, time_intervals: [{years: ['2001']}]}
  - {name: always, time_intervals: [{weekdays: ['sunday:saturday']}]}
inhibit_rules:
  - {source_matchers: [severity=critical], target_matchers: ['severity=~"critical|warning"'], equal: [seed, team]}
route:
  receiver: chat
  group_by: [seed, team]
  group_wait: 400ms
  group_interval: 800ms
  repeat_interval: 2s
  routes:
    - {match: {team: a}, receiver: chat, active_time_intervals: [never], continue: true}
    - {match: {host: '1'}, receiver: team.pager, mute_time_intervals: [always], continue: true}
    - {match_re: {team: a|b}, receiver: team.pager, group_wait: 1200ms, group_interval: 1600ms, continue: true}
    - {matchers: [team=b], group_by: ['...'], active_time_intervals: [always]}
receivers:
  - {name: chat, webhook_configs: [{url: 'URL/true'}, {url: 'URL/false', send_resolved: false}]}
  - {name: team.pager, webhook_configs: [{url: 'URL/true'}]}
`

func parse(t *testing.T, text string) *amconfig.Config {
	t.Helper()
	cfg, err := amconfig.Parse([]byte(text), "am.yml", ".")
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func advance(t *testing.T, m *ammodel.Model, to time.Time) {
	t.Helper()
	if err := m.Advance(t.Context(), to); err != nil {
		t.Fatal(err)
	}
}

// seeded returns the alerts that begin or end at each tick. The seed is a
// label, so that several histories can be played at once.
func seeded(start time.Time) (steps [ticks][]receiver.Alert) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		for i := range 12 {
			a := receiver.Alert{Resolved: true, Labels: model.LabelSet{
				"seed": model.LabelValue(fmt.Sprint(seed)), "team": model.LabelValue("abc"[i%3 : i%3+1]),
				"host": model.LabelValue(fmt.Sprint(i / 6)), "severity": []model.LabelValue{"warning", "critical"}[i/3%2],
			}}
			for n := range steps {
				if random.IntN(5) > 0 {
					continue
				}
				if now := start.Add(time.Duration(n) * tick); a.Resolved {
					a.StartsAt, a.EndsAt = now, time.Time{}
				} else {
					a.EndsAt = now
				}
				a.Resolved = !a.Resolved
				steps[n] = append(steps[n], a)
			}
		}
	}
	return steps
}

func describe(since time.Duration, sendResolved string, p *receiver.Payload) string {
	var alerts []string
	for _, a := range p.Alerts {
		alerts = append(alerts, fmt.Sprint(a.Labels, a.Resolved))
	}
	slices.Sort(alerts)
	return fmt.Sprintf("%02d %s %s %v %v", since/tick, p.Receiver, sendResolved, p.GroupLabels, alerts)
}

// playToProgram also returns how late the program was at worst.
func playToProgram(t *testing.T) (sent []string, late time.Duration) {
	t.Helper()
	var (
		mu    sync.Mutex
		start time.Time
	)
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		payload, err := receiver.Decode(body)
		mu.Lock()
		defer mu.Unlock()
		if since := time.Since(start); err == nil && since < ticks*tick {
			sent, late = append(sent, describe(since, r.URL.Path[1:], &payload)), max(late, (since+tick/2)%tick)
		}
	}))
	defer sink.Close()
	program := rig.StartAlertmanager(t, strings.ReplaceAll(scaled, "URL", sink.URL))
	defer program.Kill()
	mu.Lock()
	start = time.Now()
	mu.Unlock()
	clock := time.NewTicker(tick)
	defer clock.Stop()
	firing := map[model.Fingerprint]rig.Alert{}
	for _, step := range seeded(start) {
		resolved := []rig.Alert{}
		for _, a := range step {
			alert := rig.Alert{Labels: rig.Labels{}, StartsAt: a.StartsAt, EndsAt: a.EndsAt}
			for name, value := range a.Labels {
				alert.Labels[string(name)] = string(value)
			}
			if id := a.Labels.Fingerprint(); a.Resolved {
				delete(firing, id)
				resolved = append(resolved, alert)
			} else {
				firing[id] = alert
			}
		}
		// Prometheus resends what fires. Until then, once one source of an
		// inhibition has resolved, Alertmanager 0.31 overlooks the others.
		program.Send(slices.AppendSeq(resolved, maps.Values(firing))...)
		<-clock.C
	}
	mu.Lock()
	defer mu.Unlock()
	return slices.Sorted(slices.Values(sent)), late
}

func TestSendsWhatAlertmanagerSends(t *testing.T) {
	t.Parallel()
	var modelled []string
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	m := ammodel.New(parse(t, scaled), func(n *ammodel.Notification) {
		modelled = append(modelled, describe(n.At.Sub(start), fmt.Sprint(n.Integration.SendResolved), &n.Payload))
	})
	advance(t, m, start)
	for n, step := range seeded(start) {
		for _, a := range step {
			m.Receive(a)
		}
		advance(t, m, start.Add(time.Duration(n+1)*tick))
	}
	if slices.Sort(modelled); len(modelled) < 100 {
		t.Fatalf("only %d notifications to compare", len(modelled))
	}

	sent, late := playToProgram(t)
	if !slices.Equal(sent, modelled) && late > tick/4 {
		t.Logf("Alertmanager ran %s late; playing again", late)
		sent, late = playToProgram(t)
	}
	if diff := cmp.Diff(sent, modelled); diff != "" {
		t.Errorf("-Alertmanager, up to %s late, +model:\n%s", late, diff)
	}
	t.Logf("%d notifications, up to %s late", len(sent), late)
}

func TestAPageWaitsForOfficeHours(t *testing.T) {
	t.Parallel()
	var got []string
	m := ammodel.New(parse(t, `
time_intervals: [{name: office, time_intervals: [{times: [{start_time: '09:00', end_time: '17:00'}]}]}]
route: {receiver: pager, routes: [{active_time_intervals: [office]}]}
receivers: [{name: pager, pagerduty_configs: [{}]}]`), func(n *ammodel.Notification) {
		got = append(got, fmt.Sprint(n.At.Format(time.TimeOnly), " ", n.First))
	})
	night := time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC)
	advance(t, m, night)
	m.Receive(receiver.Alert{Labels: model.LabelSet{"alertname": "A"}})
	advance(t, m, night.Add(15*time.Hour))
	m.Receive(receiver.Alert{Labels: model.LabelSet{"alertname": "A"}, Resolved: true})
	advance(t, m, night.Add(48*time.Hour))
	if want := []string{"09:00:30 true", "13:05:30 false"}; !slices.Equal(got, want) || !m.Next().IsZero() {
		t.Errorf("got %v, want %v and no resolve; next flush %v", got, want, m.Next())
	}
}

const oneReceiver = "route: {receiver: pager}\nreceivers: [{name: pager, pagerduty_configs: [{}]}]"

func TestAnAlertEndsTwoWeeksAfterItWasLastSent(t *testing.T) {
	t.Parallel()
	var last receiver.Alert
	m := ammodel.New(parse(t, oneReceiver), func(n *ammodel.Notification) { last = n.Payload.Alerts[0] })
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, day := range []int{0, 10} {
		advance(t, m, start.AddDate(0, 0, day))
		m.Receive(receiver.Alert{Labels: model.LabelSet{"alertname": "A"}})
	}
	advance(t, m, start.AddDate(50, 0, 0))
	if !last.Resolved || !last.StartsAt.Equal(start) || !last.EndsAt.Equal(start.AddDate(0, 0, 24)) || !m.Next().IsZero() {
		t.Errorf("last sent %+v; next flush %v", last, m.Next())
	}
}

func TestAdvanceStopsWhenTheContextEnds(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	sent := 0
	m := ammodel.New(parse(t, oneReceiver), func(*ammodel.Notification) {
		sent++
		cancel()
	})
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	advance(t, m, start)
	m.Receive(receiver.Alert{Labels: model.LabelSet{"alertname": "A"}})
	if err := m.Advance(ctx, start.AddDate(0, 0, 1)); !errors.Is(err, context.Canceled) || sent != 1 {
		t.Errorf("got %v after %d notifications", err, sent)
	}
}
