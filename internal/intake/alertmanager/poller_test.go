package alertmanager

import (
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/alertgate/alertgate/internal/intake/heartbeat"
)

func TestAnAlertIsMutedUnmutedAndClearsUnderASilence(t *testing.T) {
	for _, externalURL := range []string{"", "http://a", "https://public.example"} {
		run(t, onlyA, func(w *world) {
			w.fire(externalURL, "a")
			w.list("a", "critical", "suppressed")
			w.after(1, "open muted")
			w.list("a", "critical", "active")
			w.after(1, "open")
			w.list("a", "critical", "suppressed")
			w.after(1, "open muted")
			w.list("a", "critical", "")
			w.after(1, "open muted")
			w.after(1, "recovering")
			w.after(7, "closed")
			if got, want := w.events(), "opened muted unmuted muted cleared recovering resolved"; got != want {
				w.Errorf("timeline: got %s, want %s", got, want)
			}
		})
	}
}

func TestASteadyAlertOutlivesStaleAfterWithFewWrites(t *testing.T) {
	run(t, onlyA+"route: {stale_after: 2h}", func(w *world) {
		w.fire("http://a", "a")
		w.after(1, "open") // records who listed it
		w.writes.Store(0)
		w.after(28, "open")
		if n := w.writes.Load(); n != 0 {
			w.Errorf("%d writes before a quarter of stale_after", n)
		}
		w.after(330, "open")
		if n := w.writes.Load(); n > 15 {
			w.Errorf("%d writes in 360 polls", n)
		}
	})
}

func TestDoubtClosesNothing(t *testing.T) {
	for name, doubt := range map[string]func(*fake){
		"unreachable":    func(f *fake) { f.down = true },
		"restarted":      func(f *fake) { f.started = time.Now() },
		"null":           func(f *fake) { f.body = "null" },
		"a login page":   func(f *fake) { f.body = "<html>" },
		"cut short":      func(f *fake) { f.body = `[{"labels": {"a": "b"}}` },
		"another shape":  func(f *fake) { f.body = `[{"alerts": []}]` },
		"still lists it": func(f *fake) { f.states["critical"] = "unprocessed" },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, "alertmanagers: [{urls: ['http://a', 'http://b']}]", func(w *world) {
				w.vanish()
				w.change("b", doubt)
				w.after(5, "open")
				w.change("b", func(f *fake) { *f = fake{started: time.Now().Add(-time.Hour)} })
				w.after(1, "open")
				w.after(1, "recovering")
			})
		})
	}
}

func TestARestartIsDoubtEvenWithNoMinUptime(t *testing.T) {
	restart := func(f *fake) { f.started = time.Now() }
	run(t, "alertmanagers: [{urls: ['http://a'], min_uptime: 0s}]", func(w *world) {
		w.vanish()
		w.after(1, "open")
		w.change("a", restart) // between two snapshots
		w.after(1, "open")

		w.change("a", func(f *fake) { f.delay = 10 * time.Second })
		time.Sleep(35 * time.Second)
		w.change("a", restart) // between the list and the status
		w.after(2, "open")
		w.after(1, "recovering")
	})
}

func TestAWebhookBeatsASnapshotThatBeganBeforeIt(t *testing.T) {
	for state, before := range map[string]int{"": 1, "suppressed": 0} {
		run(t, onlyA, func(w *world) {
			w.vanish()
			w.list("a", "critical", state)
			w.after(before, "open")
			w.change("a", func(f *fake) { f.delay = 10 * time.Second })
			time.Sleep(35 * time.Second)
			w.fire("http://a", "a")
			time.Sleep(10 * time.Second)
			w.after(0, "open")
		})
	}
}

func TestARepeatThatWasNotWrittenBeatsItToo(t *testing.T) {
	run(t, "alertmanagers: [{urls: ['http://a'], interval: 4s}]", func(w *world) {
		w.change("a", func(f *fake) { f.delay = time.Second })
		w.fire("http://a")
		w.list("a", "critical", "suppressed")
		time.Sleep(2500 * time.Millisecond)
		w.fire("http://a")
		time.Sleep(time.Second)
		w.after(0, "open")
		time.Sleep(5 * time.Second)
		w.after(0, "open muted")
	})
}

func TestOnlyAnEntryThatListedAnAlertEndsIt(t *testing.T) {
	for _, externalURL := range []string{"", "http://a", "https://public.example"} {
		run(t, onlyA, func(w *world) {
			w.list("a", "warning", "active") // another alert with the same externalURL
			w.webhook(externalURL, "warning", false)
			w.after(1, "open")
			w.fire(externalURL)
			w.list("a", "warning", "")
			w.after(10, "open")

			w.list("a", "critical", "active")
			w.after(1, "open")
			w.list("a", "critical", "")
			w.start(onlyA)
			w.after(2, "recovering")

			w.fire(externalURL) // from elsewhere this time
			w.after(10, "open")
		})
	}
}

func TestTenantsAtOneURLEndOnlyTheirOwnAlerts(t *testing.T) {
	const (
		a = "- {urls: ['http://mimir'], http_config: {http_headers: {X-Scope-OrgID: {values: [a]}}}}\n"
		b = "- {urls: ['http://mimir'], http_config: {http_headers: {X-Scope-OrgID: {values: [b]}}}}\n"
	)
	run(t, "alertmanagers:\n"+a+b, func(w *world) {
		w.fire("http://mimir", "a")
		w.after(1, "open")
		w.start("alertmanagers:\n" + b)
		w.after(5, "open")

		w.change("a", func(f *fake) { *f = fake{down: true, started: f.started} })
		w.start("alertmanagers:\n" + b + a)
		w.after(5, "open")
		for name, want := range map[string]bool{"http://mimir#0": true, "http://mimir#1": false} {
			if got := testutil.ToFloat64(w.poller.metrics.lastSuccess.WithLabelValues(name)) > 0; got != want {
				w.Errorf("%s has answered: %t", name, got)
			}
		}
		w.change("a", func(f *fake) { f.down = false })
		w.after(2, "recovering")
	})
}

func TestAnEntryThatFailsKeepsItsSay(t *testing.T) {
	const both = "alertmanagers: [{urls: ['http://a']}, {urls: ['http://b']}]"
	for failing, other := range map[string]string{"a": "b", "b": "a"} {
		run(t, both, func(w *world) {
			w.fire("", "a")
			w.after(1, "open")
			w.list("b", "critical", "active")
			w.after(1, "open")
			w.change(failing, func(f *fake) { f.down = true })
			w.after(3, "open")
			w.list(other, "critical", "")
			w.after(10, "open")
		})
	}
}

func TestAnAlertThatMovesToAnotherEntryIsFollowed(t *testing.T) {
	const both = "alertmanagers: [{urls: ['http://a']}, {urls: ['http://b']}]"
	run(t, both, func(w *world) {
		w.vanish()
		w.list("b", "critical", "active")
		w.after(3, "open")
		w.change("b", func(f *fake) { *f = fake{down: true, started: f.started} })
		w.start(both)
		w.after(5, "open")
		w.change("b", func(f *fake) { f.down = false })
		w.after(2, "recovering")
	})
}

func TestEveryClusterThatListedAnAlertMustAgree(t *testing.T) {
	for _, externalURL := range []string{"", "http://a"} {
		run(t, "alertmanagers: [{urls: ['http://a']}, {urls: ['http://b']}, {urls: ['http://c']}]", func(w *world) {
			w.change("c", func(f *fake) { f.down = true })
			w.fire(externalURL, "a", "b")
			w.list("a", "critical", "suppressed")
			w.after(2, "open")
			w.list("a", "critical", "")
			w.after(3, "open")
			w.change("b", func(f *fake) { *f = fake{down: true, started: f.started} })
			w.after(5, "open")
			w.change("b", func(f *fake) { f.down = false })
			w.after(2, "recovering")
		})
	}
}

func TestAMutedAlertReleasesNoHold(t *testing.T) {
	run(t, onlyA+"route: {max_hold: 10m}", func(w *world) {
		w.vanish()
		w.deliver()
		w.after(9, "closed")
		w.fire("http://a", "a")
		w.after(1, "held")
		w.list("a", "critical", "suppressed")
		w.after(70, "closed muted")
		w.list("a", "critical", "active")
		w.after(1, "open")
	})
}

func TestAnUncoveredWarningIsConfirmedOrEnded(t *testing.T) {
	for state, want := range map[string]string{"active": "unmuted", "": "cleared"} {
		run(t, onlyA, func(w *world) {
			w.webhook("http://a", "warning", false)
			w.list("a", "warning", "active")
			w.after(1, "open")
			w.fire("http://a")
			w.webhook("http://a", "critical", true)
			w.list("a", "warning", state)
			time.Sleep(2 * time.Minute)
			if !strings.Contains(w.events(), want) {
				w.Errorf("listed as %q: the timeline %q lacks %s", state, w.events(), want)
			}
		})
	}
}

func TestAWebhookUnmutesWhatIsNoLongerPolled(t *testing.T) {
	run(t, onlyA, func(w *world) {
		w.fire("http://a")
		w.list("a", "critical", "suppressed")
		w.after(1, "open muted")
		w.poller.Configure(&Plan{})
		w.fire("http://a")
		w.after(3, "open")
		if n := testutil.CollectAndCount(w.registry); n != 0 {
			w.Errorf("%d series are left", n)
		}
	})
}

func TestANewSeverityLabelEndsNothing(t *testing.T) {
	run(t, onlyA, func(w *world) {
		w.fire("http://a", "a")
		w.after(1, "open")
		w.start(onlyA + "severity: {label: priority}")
		w.after(5, "open")
	})
}

func TestAListedStrangerOpensNothing(t *testing.T) {
	run(t, onlyA, func(w *world) {
		w.list("a", "critical", "active")
		time.Sleep(3 * time.Minute)
		if polls := testutil.ToFloat64(w.poller.metrics.polls.WithLabelValues("http://a", "ok")); polls != 4 || w.writes.Load() != 0 {
			w.Errorf("%v polls made %d writes", polls, w.writes.Load())
		}
	})
}

func TestNothingIsPolledIntoTheJournal(t *testing.T) {
	run(t, onlyA, func(w *world) {
		w.vanish()
		w.storeDown.Store(true)
		w.after(5, "open")
		if w.engine.Stores.StoreUp() || len(w.journal.Keys()) != 0 {
			w.Errorf("store up: %v; journaled: %d", w.engine.Stores.StoreUp(), len(w.journal.Keys()))
		}
		w.storeDown.Store(false)
		w.engine.Stores.RunOnce(w.Context())
		w.after(2, "recovering")
	})
}

func TestASilencedBeatCountsAsHeard(t *testing.T) {
	run(t, onlyA+`heartbeats: [{name: disks, matchers: ['alertname="DiskFull"'], missing_for: 5m}]`, func(w *world) {
		stateAfter := func(minutes int) heartbeat.State {
			for range minutes * 60 {
				time.Sleep(heartbeat.Interval)
				w.must(w.engine.Heartbeats.RunOnce(w.Context()))
			}
			list, err := w.engine.Heartbeats.List(w.Context())
			w.must(err)
			return list.Sources[0].State
		}
		w.webhook("http://a", "critical", false)
		w.list("a", "critical", "suppressed")
		if got := stateAfter(10); got != heartbeat.Beating {
			w.Errorf("while it is listed, it is %s", got)
		}
		w.change("a", func(f *fake) { clear(f.states) })
		if got := stateAfter(6); got != heartbeat.Missing {
			w.Errorf("once it is not, it is %s", got)
		}
	})
}
