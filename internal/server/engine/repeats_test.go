package engine_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/internal/state/record"
	"github.com/alertgate/alertgate/internal/testing/faulty"
	"github.com/alertgate/alertgate/receiver"
)

var repeatSeeds = flag.Int("repeat.seeds", 6, "how many histories TestShortcutsChangeNothing plays")

// TestShortcutsChangeNothing plays each history twice: as in production, and with a step and a whole write for every repeat.
func TestShortcutsChangeNothing(t *testing.T) {
	var webhooks, stepped int
	for seed := range *repeatSeeds {
		want, got := playRepeats(t, uint64(seed), true), playRepeats(t, uint64(seed), false)
		for i := range want.trace {
			if diff := cmp.Diff(want.trace[i], got.trace[i]); diff != "" {
				t.Fatalf("seed %d differs after %s (-stepped +shortcut):\n%s\n%s", seed, want.acts[i], diff, strings.Join(want.acts[max(0, i-20):i], "\n"))
			}
		}
		webhooks, stepped = webhooks+got.webhooks, stepped+got.stepped
	}
	if t.Logf("%d of %d webhooks took a step", stepped, webhooks); stepped > webhooks*9/10 {
		t.Error("too few took a shortcut for the comparison to show anything")
	}
}

// repeatHistory is groups of alerts that mostly repeat, at one or two replicas.
type repeatHistory struct {
	*cluster
	random            *rand.Rand
	alerts            []receiver.Alert
	groups            [][]int // of alerts
	fingerprints      []fingerprint.Fingerprint
	webhooks, stepped int

	acts  []string
	trace [][]string // what could be seen after each act
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func playRepeats(t *testing.T, seed uint64, alwaysStep bool) *repeatHistory {
	h := &repeatHistory{cluster: newCluster(t), random: rand.New(rand.NewPCG(seed, 0))}
	yaml := h.config()
	for range 1 + h.random.IntN(2) {
		r := h.add(yaml)
		r.Stores.Ledger.AlwaysStep = alwaysStep
		r.Watch(func(change *ledger.Change) {
			if _, webhook := change.Steps[0].Event.(incident.Alerts); webhook {
				h.stepped++
			}
		})
	}
	for i := range 7 {
		a := h.alert(fmt.Sprint(i%6), oneOf(h.random, "warning", "warning", "critical"))
		if i == 4 || i == 5 {
			a.Labels["alertname"] = model.LabelValue(fmt.Sprint("Other", i))
		}
		h.alerts = append(h.alerts, a)
	}
	h.groups = oneOf(h.random, [][]int{{0, 1, 2}}, [][]int{{0, 1}, {2}, {3}}, [][]int{{0, 1}, {1, 2}}, [][]int{{0, 1, 6}, {4}, {5}}, [][]int{{0}, {6}})
	for range 300 {
		act, reply := h.act()
		h.wait(oneOf[time.Duration](h.random, 0, 1, 3, 9, 10, 15, 15, 30, 59, 61) * time.Second)
		h.acts = append(h.acts, h.now.Format(time.TimeOnly)+" "+act)
		h.trace = append(h.trace, append(h.look(), reply))
	}
	for _, r := range h.replicas {
		stats, err := r.Noise.Stats(t.Context())
		h.must(err)
		h.acts, h.trace = append(h.acts, "the noise counts"), append(h.trace, []string{fmt.Sprintf("%+v", stats.Day.Counts)})
	}
	return h
}

func (h *repeatHistory) config() string {
	route := fmt.Sprintf("route: {destinations: [%s], stale_after: %s, remind_every: %s, cooldown: %s, wait: %s, %s",
		oneOf(h.random, "pager, chat", "pager", "chat"), oneOf(h.random, "8m", "30m", "13h"), oneOf(h.random, "0s", "7m", "4h"),
		oneOf(h.random, "2m", "10m"), oneOf(h.random, "0s", "0s", "1m"), oneOf(h.random, "", "storm: {after: 1, window: 5m, gather: 30s}, "))
	return edited("route: {destinations: [pager, chat], ", route)
}

// wait skips most idle seconds, and so also lets webhooks find timers that are overdue.
func (h *repeatHistory) wait(d time.Duration) {
	for end := h.now.Add(d); h.now.Before(end); {
		h.pass(time.Second)
		h.now = h.now.Add(min(end.Sub(h.now), time.Duration(h.random.IntN(30))*time.Second))
	}
}

func (h *repeatHistory) act() (act, reply string) {
	r, group := oneOf(h.random, h.replicas...), oneOf(h.random, h.groups...)
	a := &h.alerts[oneOf(h.random, group...)]
	switch n := h.random.IntN(120); {
	case n == 0:
		yaml := h.config()
		for _, r := range h.replicas {
			h.must(r.reload(yaml))
		}
		return "reload", ""
	case n == 1:
		h.wait(9 * time.Minute)
		return "silence", ""
	case n == 2:
		r.link.Set(faulty.Faults{Fail: 1})
		reply = h.send(r, group)
		h.wait(5 * time.Second)
		h.startStore()
		return "cut off", reply
	case n < 7 && len(h.fingerprints) > 0:
		action := incident.Action{Verb: oneOf(h.random, incident.Acknowledge, incident.Snooze, incident.Unacknowledge, incident.Close), For: 3 * time.Minute}
		outcome, err := r.Gate.Act(h.t.Context(), oneOf(h.random, h.fingerprints...), action)
		return string(action.Verb), fmt.Sprint(outcome.Result, err)
	case n == 7:
		a.Resolved, a.EndsAt = true, h.now
		act, reply = "resolve", h.send(r, group)
		a.Resolved, a.StartsAt, a.EndsAt = false, h.now, time.Time{}
		return act, reply
	case n == 8:
		act, a.StartsAt = "restarted ", h.now
	case n == 9:
		act, a.Annotations = "reworded ", model.LabelSet{"summary": model.LabelValue(h.now.String())}
	case n == 10:
		act, a.GeneratorURL = "relinked ", "http://prometheus.example/"+h.now.Format(time.TimeOnly)
	case n == 11:
		group = group[:1]
	}
	return fmt.Sprint(act, group, " at ", slices.Index(h.replicas, r)), h.send(r, group)
}

func (h *repeatHistory) send(r *replica, group []int) string {
	payload := &receiver.Payload{}
	for _, i := range group {
		payload.Alerts = append(payload.Alerts, h.alerts[i])
	}
	verdicts, err := r.Gate.Ingest(h.t.Context(), payload)
	h.must(err)
	if h.webhooks++; !slices.Contains(h.fingerprints, verdicts[0].Fingerprint) {
		h.fingerprints = append(h.fingerprints, verdicts[0].Fingerprint)
	}
	return fmt.Sprint(verdicts[0].Decision, verdicts[0].Alerts, verdicts[0].FirstSeen)
}

// look returns what has been sent since the last look, and every stored field of each incident.
func (h *repeatHistory) look() (seen []string) {
	for _, n := range slices.Concat(h.sent[h.checked:], h.edits) {
		seen = append(seen, fmt.Sprintf("%s %s %s %s %v", n.Destination, n.Kind, n.Severity, n.Key, n.Alerts))
	}
	h.checked, h.edits = len(h.sent), nil
	view := ledger.New(ledger.Options{Store: h.store})
	for _, fp := range h.fingerprints {
		inc, err := view.ReadWhole(h.t.Context(), fp)
		h.must(err)
		seen = append(seen, fmt.Sprintf("%+v", inc.Timeline()), fmt.Sprintf("%x", record.Header(inc)), fmt.Sprintf("%+v", inc.ListLoaded(time.Time{}, "severity")))
	}
	return seen
}

// repeating returns an alert that a replica has heard twice, a minute apart.
func (r *replica) repeating() receiver.Alert {
	a := r.opened()
	r.expect(time.Minute)
	r.fire(a)
	r.expect(time.Minute)
	return a
}

func TestARepeatIsOneWriteAndMakesNoOtherReplicaRead(t *testing.T) {
	c := newCluster(t)
	r, other := c.add(baseConfig), c.add(baseConfig)
	a := r.repeating()
	for range 5 {
		r.link.Traffic()
		other.link.Traffic()
		verdict := r.fire(a)
		equal(t, "traffic", r.link.Traffic(), faulty.Traffic{Calls: 1, Commits: 1})
		inc, err := other.View.Read(t.Context(), ledger.Lookup{Fingerprint: verdict.Fingerprint})
		c.must(err)
		equal(t, "last heard", inc[0].HeardAt, c.now)
		c.expect(time.Minute)
		equal(t, "members that the other replica has read", other.link.Traffic().Parts, 0)
	}
}

func TestReplicasThatTakeTurnsAtARepeatBothKeepTheirShortcut(t *testing.T) {
	c := newCluster(t)
	r, other := c.add(baseConfig), c.add(baseConfig)
	a := r.repeating()
	other.fire(a)
	c.expect(time.Minute)
	r.fire(a)
	for _, each := range c.replicas {
		each.Watch(func(*ledger.Change) { t.Error("a step ran") })
	}
	for i := range 6 {
		c.expect(time.Minute)
		equal(t, "decision", c.replicas[i%2].fire(a).Decision, incident.DecisionSuppressed)
	}
}

func TestARepeatThatTookNoStepOutlivesTheStore(t *testing.T) {
	c := newCluster(t)
	r := c.add(baseConfig)
	a := r.repeating()
	heardAt, fp := c.now, r.fire(a).Fingerprint
	c.emptyStore()
	c.expect(10 * time.Second)
	inc, err := r.View.ReadWhole(t.Context(), fp)
	c.must(err)
	equal(t, "last heard", inc.ListLoaded(time.Time{}, "severity")[0].HeardAt, heardAt)
}

func TestAReplicaDoesNotReadBackWhatItHasNoRoomToCopy(t *testing.T) {
	c := newCluster(t)
	r := c.add(pagerOnly("max_journal_bytes: 1000000", "max_journal_bytes: 100000000"))
	long := model.LabelValue(strings.Repeat("x", 3500))
	var last receiver.Alert
	for i := range 1000 {
		last = c.alert("a", "warning")
		last.Labels["alertname"], last.Annotations = model.LabelValue(fmt.Sprint("Down", i)), model.LabelSet{"a": long, "b": long, "c": long, "d": long}
		r.fire(last)
		r.claim(r.Stores.Ledger, "pager")()
	}
	c.pass(time.Minute)
	c.now = c.now.Add(200 * time.Minute) // the repeat is then listed as a change, and no reminder is due
	r.fire(last)
	r.link.Traffic()
	c.must(r.Stores.RefreshCopies(t.Context()))
	equal(t, "members read", r.link.Traffic().Parts, 0)
}
