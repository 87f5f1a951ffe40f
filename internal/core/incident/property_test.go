package incident_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/receiver"
	"github.com/alertgate/alertgate/routing"
)

var seeds = flag.Int("seeds", 60, "how many random histories TestRandomHistories plays")

const historyConfig = `
route:
  destinations: [chat]
  cooldown: %s
  max_hold: %s
  resolve_after: %s
  escalation: %s
  remind_every: 30m
  stale_after: 2h
  routes: [{min_severity: error, destinations: [%s]}]
store: {retention: 1d}
destinations:
  - {name: pager, pagerduty: {routing_key: "11111111111111111111111111111111", url: "http://127.0.0.1:1"}}
  - {name: chat, slack: {token: xoxb-1, channel: "#alerts", api_url: "http://127.0.0.1:1/"}}
  - {name: backup, log: {}}
`

// TestRandomHistories names each subtest after its seed, so that
// -run 'TestRandomHistories/seed=7$' plays one again.
func TestRandomHistories(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, uint64(seed))
			for range 60 {
				h.act()
			}
			h.end()
		})
	}
}

// history plays random events, and checks them against what an observer at the
// two ends would know.
type history struct {
	*world
	random  *rand.Rand
	maxHold time.Duration
	trace   []string

	firing  map[historyAlert]*firingSpell
	decided map[string]bool             // destination: was last sent an opening
	shown   map[string]routing.Severity // destination and key: how it is open there
	queued  int
}

type historyAlert struct {
	instance string
	level    routing.Severity
}

type firingSpell struct {
	since, heardAt time.Time
	// A higher severity may have ended over it, or certainly has.
	doubted, uncovered bool
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func newHistory(t *testing.T, seed uint64) *history {
	r := rand.New(rand.NewPCG(seed, 0))
	h := &history{
		world: newWorld(t), random: r, maxHold: pick(r, 0, time.Minute, 10*time.Minute),
		firing: map[historyAlert]*firingSpell{}, decided: map[string]bool{}, shown: map[string]routing.Severity{},
	}
	yaml := fmt.Sprintf(historyConfig, pick(r, "0s", "10m", "1h"), model.Duration(h.maxHold), pick(r, "0s", "30s", "6m"),
		pick(r, "update", "reopen"), pick(r, "pager", "pager, chat"))
	h.configure(yaml)
	h.setFallback("pager", pick(r, "", "chat", "backup"), 2*time.Minute)
	h.env.MaxMembers = pick(r, 2, 100, 100)
	h.onStep, h.onAttempt = h.checkStep, h.checkAttempt
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d, with at most %d members:%s%s", seed, h.env.MaxMembers, yaml, strings.Join(h.trace, "\n"))
		}
	})
	return h
}

func (h *history) note(format string, args ...any) {
	h.trace = append(h.trace, sinceStart(h.now)+" "+fmt.Sprintf(format, args...))
}

func (h *history) require(ok bool, format string, args ...any) {
	h.t.Helper()
	if !ok {
		h.must(fmt.Errorf(format, args...))
	}
}

func (h *history) act() {
	if h.random.IntN(8) == 0 {
		name, state := pick(h.random, "pager", "chat"), pick(h.random, healthy, healthy, down, paused, picky)
		h.note("%s is %q", name, state)
		h.conditions[name] = state
	} else {
		alerts := h.payload()
		h.post(alerts)
		h.note("again")
		before := h.queued
		h.post(alerts)
		h.require(h.queued == before, "a payload applied twice notified again")
	}
	h.runUntil(h.now.Add(pick(h.random, 0, time.Second, 20*time.Second, time.Minute, 3*time.Minute, 7*time.Minute, 25*time.Minute)))
	h.checkHolds()
}

// payload is all firing or all resolved for each instance, since the end of a
// higher severity is meant to cast doubt on a lower one.
func (h *history) payload() []receiver.Alert {
	var alerts []receiver.Alert
	for _, i := range h.random.Perm(3)[:1+h.random.IntN(2)] {
		id := historyAlert{string(rune('a' + i)), pick(h.random, routing.Warning, routing.Error, routing.Critical)}
		a := receiver.Alert{
			Resolved: h.random.IntN(5) < 3,
			Labels:   model.LabelSet{"instance": model.LabelValue(id.instance), "severity": model.LabelValue(id.level.String())},
		}
		if a.Resolved {
			a.EndsAt = h.now
			h.resolve(id)
		} else {
			if spell := h.firing[id]; spell == nil || !h.certain(spell) {
				h.firing[id] = &firingSpell{since: h.now}
			}
			a.StartsAt, h.firing[id].heardAt = h.firing[id].since, h.now
		}
		h.note("%v resolved=%t", id, a.Resolved)
		alerts = append(alerts, a)
	}
	return alerts
}

func (h *history) resolve(id historyAlert) {
	ended := h.firing[id]
	delete(h.firing, id)
	for other, spell := range h.firing {
		if ended != nil && other.instance == id.instance && other.level < id.level {
			spell.doubted = true
			spell.uncovered = spell.uncovered || h.certain(ended) && h.env.MaxMembers > 2
		}
	}
}

// certain reports whether an alert must count as firing.
func (h *history) certain(spell *firingSpell) bool {
	return !spell.doubted && h.now.Sub(spell.heardAt) <= time.Hour
}

// checkHolds: nothing that keeps firing is held past max_hold.
func (h *history) checkHolds() {
	inc := h.head()
	for id, spell := range h.firing {
		if !h.certain(spell) || h.now.Sub(spell.since) < h.maxHold || h.overshadowed(id) {
			continue
		}
		for _, target := range h.env.Router.RouteVia(routing.Via{}, nil, id.level) {
			h.require(inc.Lane(target.Destination).Severity >= id.level,
				"%v has fired since %s, and %s has not been told", id, sinceStart(spell.since), target.Destination)
		}
	}
}

// overshadowed reports whether the member may be counting at a higher severity.
func (h *history) overshadowed(id historyAlert) bool {
	for other, spell := range h.firing {
		if other.instance == id.instance && other.level > id.level && !spell.uncovered {
			return true
		}
	}
	return false
}

func (h *history) checkStep(_ incident.Event, out incident.Outcome) {
	h.must(h.whole().CheckCounts())
	for _, q := range out.Queued {
		h.note("queued %s: %s %s", q.Destination, q.Kind, q.Severity)
		// An opening that a worse page has pushed out is owed again.
		owedAgain := q.Kind == notification.Open && h.whole().Lane(q.Destination).Desk.Current() == nil
		h.require(owedAgain || h.decided[q.Destination] == (q.Kind != notification.Open), "%s at %s is out of turn", q.Kind, q.Destination)
		h.decided[q.Destination] = q.Kind != notification.Close
		h.queued++
	}
	h.require(len(out.Losses) == 0, "lost: %v", out.Losses)
}

func (h *history) checkAttempt(_ *incident.Job, n notification.Notification, problem string) {
	if problem != "" {
		return
	}
	at := n.Destination + " " + n.Key
	h.note("delivered %s: %s %s", at, n.Kind, n.Severity)
	switch {
	case n.Kind == notification.Close:
		delete(h.shown, at)
	case slices.Contains([]notification.Kind{notification.Open, notification.Escalate, notification.Remind}, n.Kind):
		h.require((h.shown[at] == 0) == (n.Kind == notification.Open), "%s at %s is delivered out of turn", n.Kind, at)
		h.shown[at] = n.Severity
	}
}

// end mends the destinations and lets all that fires expire.
func (h *history) end() {
	clear(h.conditions)
	h.runUntil(h.now.Add(time.Minute))
	inc := h.head()
	for _, l := range inc.Lanes {
		shown := h.shown[l.Destination+" "+l.Key(worldFingerprint)]
		h.require(shown >= l.Severity, "%s is open at %s, and was never told", l.Destination, l.Severity)
	}
	h.runUntil(h.now.Add(3 * time.Hour))
	h.require(len(h.shown) == 0, "opened and never closed: %v", h.shown)
	h.runUntil(h.now.Add(h.env.Retention))
	h.require(h.header == nil, "the record outlives the retention")
}
