package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/state/store"
	"github.com/alertgate/alertgate/receiver"
)

const (
	stormWindow = 2 * time.Minute
	stormGather = 10 * time.Second
	// moment is long enough for the work that waits for no timer.
	moment = 3 * time.Second

	stormConfig = `
fingerprint: {version: 1, fields: [{name: rule, from: [alertname]}, {name: scope, from: [service]}]}
route:
  destinations: [pager]
  resolve_after: 20s
  max_hold: 0s
  escalation: update
  spread: {factor: 3, min_members: 3, settle: 5s}
  storm: {after: 2, window: 2m, gather: 10s, by: [cluster]}
  routes:
    - {matchers: ['alertname="Cause"'], storm: false}
destinations:
  - name: pager
    pagerduty: {routing_key: 0123456789abcdef0123456789abcdef, url: "http://127.0.0.1:1"}
    fallback: chat
    fallback_after: 1m
  - {name: chat, slack: {token: xoxb-1, channel: "#alerts", api_url: "http://127.0.0.1:1/"}}
`
)

// zone is two replicas that take turns to receive alerts. An incident is written as its
// rule, or as rule/service, and a list of them with spaces between.
type zone struct {
	*cluster
	turn         int
	alerts       map[string]receiver.Alert
	fingerprints map[string]fingerprint.Fingerprint
	open         map[string]bool // by destination and key
	storms       []fingerprint.Fingerprint
}

func zoneOf(c *cluster) *zone {
	return &zone{cluster: c, alerts: map[string]receiver.Alert{}, fingerprints: map[string]fingerprint.Fingerprint{}, open: map[string]bool{}}
}

func newZone(t *testing.T) *zone {
	t.Parallel()
	z := zoneOf(newCluster(t))
	z.add(stormConfig)
	z.add(stormConfig)
	z.pass(time.Second)
	return z
}

// crowdedZone has had the two openings that go out as ever.
func crowdedZone(t *testing.T) *zone {
	z := newZone(t)
	z.fire("A B")
	z.told(time.Second, "open A", "open B")
	return z
}

// stormyZone also has a storm of C, D and E, which has been delivered.
func stormyZone(t *testing.T) *zone {
	z := crowdedZone(t)
	z.fire("C D E")
	z.told(stormGather+moment, "open storm1 of 3")
	return z
}

func (z *zone) next() *replica {
	z.turn++
	return z.replicas[z.turn%len(z.replicas)]
}

// fire sends criticals of one cluster, unless labels such as "severity=warning" say otherwise.
func (z *zone) fire(rules string, labels ...string) {
	z.t.Helper()
	for rule := range strings.FieldsSeq(rules) {
		a := z.alert("a", "critical")
		name, service, _ := strings.Cut(rule, "/")
		a.Labels["alertname"], a.Labels["cluster"] = model.LabelValue(name), "eu-1"
		if service != "" {
			a.Labels["service"] = model.LabelValue(service)
		}
		for _, label := range labels {
			name, value, _ := strings.Cut(label, "=")
			a.Labels[model.LabelName(name)] = model.LabelValue(value)
		}
		z.alerts[rule], z.fingerprints[rule] = a, z.next().fire(a).Fingerprint
	}
}

func (z *zone) clear(rules string) {
	z.t.Helper()
	for rule := range strings.FieldsSeq(rules) {
		z.next().resolve(z.alerts[rule])
	}
}

// told lets time pass, and compares what was sent since its last call, in any order.
func (z *zone) told(within time.Duration, want ...string) {
	z.t.Helper()
	z.pass(within)
	if got := z.news(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		z.t.Fatalf("sent %q, want %q", got, want)
	}
}

// news words what was sent since its last call. It leaves out a repeated resolve, which PagerDuty is sent for safety.
func (z *zone) news() (lines []string) {
	for _, n := range z.sent[z.checked:] {
		key, closes := n.Destination+n.Key, n.Kind == notification.Close
		if open, known := z.open[key]; !closes || open || !known {
			lines = append(lines, z.word(n))
		}
		z.open[key] = !closes
	}
	z.checked = len(z.sent)
	return lines
}

func (z *zone) word(n notification.Notification) string {
	line := n.Kind.String() + " " + n.Fields[0].Value
	if n.Fields[0].Value != incident.StormRule && len(n.Fields) > 1 && n.Fields[1].Value != "" {
		line += "/" + n.Fields[1].Value
	} else if n.Fields[0].Value == incident.StormRule {
		if !slices.Contains(z.storms, n.Fingerprint) {
			z.storms = append(z.storms, n.Fingerprint)
		}
		if line = fmt.Sprintf("%s storm%d", n.Kind, slices.Index(z.storms, n.Fingerprint)+1); n.Kind != notification.Close {
			line += fmt.Sprint(" of ", n.StormSize)
		}
	}
	if n.Kind == notification.Close {
		line += " as " + n.Ending.String()
	}
	if n.Destination != "pager" {
		line += " in " + n.Destination
	}
	return line
}

func (z *zone) last() notification.Notification { return z.sent[len(z.sent)-1] }

func (z *zone) read(fp fingerprint.Fingerprint) *incident.Incident {
	z.t.Helper()
	inc, err := z.next().View.ReadWhole(z.t.Context(), fp)
	z.must(err)
	return inc
}

func (z *zone) stormOf(rule string) fingerprint.Fingerprint {
	z.t.Helper()
	return z.read(z.fingerprints[rule]).Lane("pager").Fold.Storm
}

func (z *zone) byHand(fp fingerprint.Fingerprint, event incident.Event) {
	z.t.Helper()
	_, err := z.next().Gate.Act(z.t.Context(), fp, event)
	z.must(err)
}

// lose deletes a record.
func (z *zone) lose(fp fingerprint.Fingerprint) {
	z.t.Helper()
	records, err := z.store.Load(z.t.Context(), []store.Read{{Key: string(fp)}})
	z.must(err)
	done, err := z.store.Commit(z.t.Context(), []store.Write{{Key: string(fp), Expect: records[0].Version, Delete: true}})
	z.must(err)
	equal(z.t, "deleted", done[0], true)
}

// passWithPagerDown is pass, with every request to PagerDuty failing.
func (z *zone) passWithPagerDown(d time.Duration) {
	ctx := z.t.Context()
	for end := z.now.Add(d); z.now.Before(end); z.now = z.now.Add(time.Second) {
		r := z.next()
		_, err := r.RunOnce(ctx)
		z.must(err)
		l := r.Stores.Ledger
		due, _, err := l.DueLanes(ctx, "pager", 100, func(fingerprint.Fingerprint) bool { return false })
		z.must(err)
		for _, lane := range due {
			claimed, err := l.ApplyOne(ctx, lane.Fingerprint, incident.Claim{Destination: "pager", Owner: 1})
			if z.must(err); claimed.Job != nil {
				_, err = l.ApplyOne(ctx, lane.Fingerprint, incident.Failed{Job: claimed.Job, Started: z.now, Error: "down", RetryIn: time.Second})
				z.must(err)
			}
		}
		for finish := r.claim(l, "chat"); finish != nil; finish = r.claim(l, "chat") {
			finish()
		}
	}
}
