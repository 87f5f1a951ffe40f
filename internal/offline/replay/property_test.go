package replay_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/fingerprint"
	"github.com/alertgate/alertgate/internal/config"
	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/receiver"
)

const (
	quietConfig = `
fingerprint: {version: 1, fields: [{name: rule, from: [alertname]}]}
route:
  destinations: [pager]
  cooldown: 10m
  max_hold: 0s
  resolve_after: 2m
  max_resolve_after: 10m
  news_after: 2m
  spread: {factor: 2, min_members: 3, settle: 1m}
  storm: {after: 2, window: 3m, gather: 30s}
heartbeats: [{name: prometheus, matchers: ['alertname="Watchdog"'], missing_for: 8m, destinations: [pager], severity: critical}]`

	openWithin  = 3 * time.Minute             // the window
	namedWithin = 10*time.Minute + openWithin // the cooldown
)

// told is what the pager knows of an incident or a storm.
type told struct {
	open  bool
	storm fingerprint.Fingerprint // that it is folded into
	// named has an incident's members, or a storm's incidents.
	named map[string]bool
}

type member struct {
	receiver.Alert
	incident fingerprint.Fingerprint
	shownAt  time.Time // when it last was named and open, or did not fire
	openAt   time.Time // the same, named or not
}

// randomRun is one random history, and what came of it.
type randomRun struct {
	t       *testing.T
	machine *replay.Machine
	members []*member
	told    map[fingerprint.Fingerprint]*told
	// cutOff has the incidents that fired when Prometheus died, until it is back.
	cutOff map[fingerprint.Fingerprint]bool
	folded int
}

func (h *randomRun) of(fp fingerprint.Fingerprint) *told {
	if h.told[fp] == nil {
		h.told[fp] = &told{named: map[string]bool{}}
	}
	return h.told[fp]
}

func (h *randomRun) watch(_ time.Time, change *ledger.Change) {
	fp, lane := change.Incident.Fingerprint, change.Incident.Lane("pager")
	known := h.of(fp)
	if known.storm = ""; lane != nil {
		known.storm = lane.Fold.Storm
	}
	for i := range change.Steps {
		// A lane that spreads into a storm closes its own key, which Queued does not list.
		closes := len(change.Steps[i].Folded) > 0
		h.folded += len(change.Steps[i].Folded)
		for _, q := range change.Steps[i].Queued {
			switch q.Kind {
			case notification.Open, notification.Escalate, notification.Remind:
				known.open, closes = true, false
				h.name(fp)
			case notification.Close:
				closes = true
			default:
			}
		}
		if closes {
			known.open = false
			clear(known.named)
		}
	}
}

func (h *randomRun) name(by fingerprint.Fingerprint) {
	for _, m := range h.members {
		if m.incident == by && !m.Resolved {
			h.of(by).named[m.Labels.String()] = true
		} else if h.of(m.incident).storm == by {
			h.of(by).named[string(m.incident)] = true
		}
	}
}

func (h *randomRun) check(now time.Time) {
	for _, m := range h.members {
		own := h.of(m.incident)
		storm := h.of(own.storm)
		if m.Resolved || own.open || storm.open {
			m.openAt = now
		}
		if m.Resolved || own.named[m.Labels.String()] || storm.named[string(m.incident)] {
			m.shownAt = now
		}
		switch {
		case now.Sub(m.openAt) > openWithin:
			h.t.Fatalf("at %s, %s has been open nowhere since %s", now, m.Labels, m.openAt)
		case now.Sub(m.shownAt) > namedWithin:
			h.t.Fatalf("at %s, %s has been unnamed since %s", now, m.Labels, m.shownAt)
		case h.cutOff[m.incident] && !own.open && own.storm == "":
			h.t.Fatalf("at %s, %s is closed though its heartbeat is missing", now, m.Labels)
		}
	}
}

func (h *randomRun) feed(now time.Time, alerts ...receiver.Alert) {
	var err error
	if len(alerts) == 0 {
		err = h.machine.Advance(h.t.Context(), now)
	} else {
		_, err = h.machine.Feed(h.t.Context(), now, &receiver.Payload{Alerts: alerts})
	}
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *randomRun) set(m *member, firing bool, now time.Time) {
	switch {
	case firing != m.Resolved:
		return
	case firing:
		m.Resolved, m.StartsAt, m.EndsAt, m.openAt, m.shownAt = false, now, time.Time{}, now, now
	default:
		m.Resolved, m.EndsAt = true, now
	}
	h.feed(now, m.Alert)
}

// play has members come and go, alone and in bursts, and Prometheus die once.
func (h *randomRun) play(cfg *config.Config, random *rand.Rand) {
	for rule := range 8 {
		for host := range 1 + random.IntN(4) {
			labels := model.LabelSet{
				"alertname": model.LabelValue(fmt.Sprint("R", rule)), "instance": model.LabelValue(fmt.Sprint(host)), "severity": "critical",
			}
			h.members = append(h.members, &member{Alert: receiver.Alert{Labels: labels, Resolved: true}, incident: cfg.Scheme.Of(labels)})
		}
	}
	const steps, step = 360, 15 * time.Second
	now, dies := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), 1+random.IntN(steps/2)
	returns := dies + 1 + random.IntN(steps/4)
	for i := range steps {
		now = now.Add(step)
		h.feed(now)
		dead := i >= dies && i < returns
		if i == dies || i == returns || !dead && i%20 == 0 {
			clear(h.cutOff)
			h.feed(now, receiver.Alert{Labels: model.LabelSet{"alertname": "Watchdog"}, Resolved: dead, StartsAt: now})
		}
		burst, firing := random.IntN(40) == 0, random.IntN(2) == 0
		for _, m := range h.members {
			switch {
			case dead || i == steps-1:
				h.cutOff[m.incident] = h.cutOff[m.incident] || dead && !m.Resolved
				h.set(m, false, now)
			case burst && random.IntN(5) > 0:
				h.set(m, firing, now)
			case random.IntN(200) == 0:
				h.set(m, m.Resolved, now)
			}
		}
		h.check(now)
	}
}

func TestQuietSettingsHideNothing(t *testing.T) {
	cfg, folded := parse(t, quietConfig), 0
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &randomRun{t: t, told: map[fingerprint.Fingerprint]*told{}, cutOff: map[fingerprint.Fingerprint]bool{}}
			h.machine = replay.NewMachine(cfg, h.watch)
			h.play(cfg, rand.New(rand.NewPCG(seed, 0)))
			if err := h.machine.Finish(t.Context()); err != nil {
				t.Fatal(err)
			}
			for fp, known := range h.told {
				if known.open {
					t.Errorf("%s is left open", fp)
				}
			}
			folded += h.folded
		})
	}
	if folded == 0 {
		t.Error("no history had a storm")
	}
}
