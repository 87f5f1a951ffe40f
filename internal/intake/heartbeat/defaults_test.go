package heartbeat_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/offline/replay"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/receiver"
)

const teams = `
destinations: [{name: chat, log: {}}, {name: eu, log: {}}, {name: us, log: {}}]
route:
  destinations: [chat]
  remind_every: 0s
  routes:
    - {min_severity: critical, matchers: ['cluster=~"eu.*"'], destinations: [eu]}
    - {min_severity: critical, destinations: [us]}
`

// night plays alerts on a virtual clock, with the default timers.
type night struct {
	*testing.T
	machine *replay.Machine
	sent    []string
}

func newNight(t *testing.T, config string) *night {
	n := &night{T: t}
	n.machine = replay.NewMachine(parse(config), func(at time.Time, change *ledger.Change) {
		for _, step := range change.Steps {
			for _, q := range step.Queued {
				if q.Kind == notification.Open || q.Kind == notification.Close {
					n.sent = append(n.sent, fmt.Sprint(model.Duration(at.Sub(epoch)), " ", q.Destination, " ", q.Kind, " ", change.Incident.Fields()[0].Value))
				}
			}
		}
	})
	return n
}

func minute(n int) time.Time { return epoch.Add(time.Duration(n) * time.Minute) }

func (n *night) post(at int, alerts ...receiver.Alert) { n.postVia("", at, alerts...) }

func (n *night) postVia(through string, at int, alerts ...receiver.Alert) {
	must(n.machine.Feed(n.Context(), minute(at), &receiver.Payload{Receiver: through, Alerts: alerts}))
}

func (n *night) expect(until int, want ...string) {
	n.Helper()
	must(0, n.machine.Advance(n.Context(), minute(until)))
	if !slices.Equal(slices.Sorted(slices.Values(n.sent)), slices.Sorted(slices.Values(want))) {
		n.Errorf("sent %q, want %q", n.sent, want)
	}
	n.sent = nil
}

func TestOnlyAResolveSetsOffTheBuiltInHeartbeat(t *testing.T) {
	n := newNight(t, teams)
	n.post(0, firing("Watchdog", "eu-1"), firing("DeadMansSwitch", "us-1"), firing("InfoInhibitor", "eu-1"))
	n.expect(3000)
	n.post(3000, resolved("DeadMansSwitch", "us-1"))
	n.expect(3060, "2d2h6m us open HeartbeatMissing")
}

func TestAnEmptyListTurnsTheBuiltInHeartbeatOff(t *testing.T) {
	n := newNight(t, teams+"heartbeats: []")
	n.post(0, firing("Watchdog", "eu-1"), firing("InfoInhibitor", "us-1"))
	n.expect(1, "0s eu open Watchdog", "0s us open InfoInhibitor")
}

func TestARouteThatNamesABeatGetsItToo(t *testing.T) {
	n := newNight(t, strings.Replace(teams, "  routes:\n", "  routes:\n    - {matchers: ['alertname=\"Watchdog\"']}\n", 1))
	n.post(0, firing("Watchdog", "eu-1"))
	n.post(10, resolved("Watchdog", "eu-1"))
	n.expect(60, "0s chat open Watchdog", "16m eu open HeartbeatMissing")
}

func TestNoWaitHoldsAMissingHeartbeat(t *testing.T) {
	n := newNight(t, strings.Replace(teams, "  routes:", "  wait: 1h\n  routes:", 1)+`heartbeats: [{name: p, matchers: ['alertname="Watchdog"'], by: [cluster], missing_for: 8h}]`)
	n.post(0, firing("Watchdog", "eu-1"))
	n.post(10, resolved("Watchdog", "eu-1"))
	n.expect(60, "16m eu open HeartbeatMissing")
}

func TestAPrometheusThatComesAndGoesPagesOnce(t *testing.T) {
	for name, c := range map[string]struct {
		down, period int
		want         []string
	}{
		"8 minutes in 10": {8, 10, []string{"16m eu open HeartbeatMissing", "2h14m eu close Disk", "2h14m eu close HeartbeatMissing"}},
		"1 minute in 6":   {1, 6, []string{"28m eu open HeartbeatMissing", "2h11m eu close Disk", "2h11m eu close HeartbeatMissing"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNight(t, teams)
			n.post(0, firing("Watchdog", "eu-1"), firing("Disk", "eu-1"))
			n.expect(1, "0s eu open Disk")
			n.post(10, resolved("Disk", "eu-1"))
			for at := 10; at < 130; at += c.period {
				n.post(at, resolved("Watchdog", "eu-1"))
				n.post(at+c.down, firing("Watchdog", "eu-1"))
			}
			n.expect(300, c.want...)
		})
	}
}

func TestOneRestartPagesNobody(t *testing.T) {
	n := newNight(t, teams)
	for at := 0; at < 300; at += 60 {
		n.post(at, resolved("Watchdog", "eu-1"))
		n.post(at+3, firing("Watchdog", "eu-1"))
	}
	n.expect(400)
}

func TestASourceBeatsWhileOneOfAnHAPairDoes(t *testing.T) {
	from := func(a receiver.Alert, replica model.LabelValue) receiver.Alert {
		a.Labels["prometheus_replica"] = replica
		return a
	}
	n := newNight(t, teams)
	n.post(0, from(firing("Watchdog", "eu-1"), "0"), from(firing("Watchdog", "eu-1"), "1"))
	n.post(60, from(resolved("Watchdog", "eu-1"), "0"))
	n.post(120, from(resolved("Watchdog", "eu-1"), "1"))
	n.expect(180, "2h6m eu open HeartbeatMissing")
}

func TestTheLateResolveOfAnEarlierBeatIsIgnored(t *testing.T) {
	n := newNight(t, teams)
	beat, late := firing("Watchdog", "eu-1"), resolved("Watchdog", "eu-1")
	beat.StartsAt, late.EndsAt = minute(2), minute(1)
	n.post(2, beat)
	n.post(3, late)
	n.expect(60)
}

func TestSourcesThatStopTogetherAreAFewPagesForEachTeam(t *testing.T) {
	n := newNight(t, teams+`heartbeats: [{name: p, matchers: ['alertname="Watchdog"'], by: [cluster]}]`)
	n.post(0, append(manyBeats(100), firing("Watchdog", "eu-1"))...)
	n.post(11, firing("Disk", "us-1"))
	n.expect(60, "10m eu open HeartbeatMissing", "10m us open HeartbeatMissing", "10m us open HeartbeatMissing", "10m30s us open AlertStorm", "11m us open Disk")
}

func TestReceiversLimitAHeartbeat(t *testing.T) {
	n := newNight(t, teams+`heartbeats: [{name: p, matchers: ['alertname="Watchdog"'], by: [cluster], receivers: [dead.man]}]`)
	n.postVia(`dead\.man`, 0, firing("Watchdog", "eu-1"))
	n.postVia("drill", 1, firing("Watchdog", "us-1"))
	n.expect(60, "1m us open Watchdog", "10m eu open HeartbeatMissing")
}

func TestASourceThatStaysMissingIsGivenUp(t *testing.T) {
	n := newNight(t, teams)
	n.post(0, resolved("Watchdog", "eu-1"))
	n.expect(100*365*24*60, "6m eu open HeartbeatMissing", "30d13h7m10s eu close HeartbeatMissing")
}

func TestABeatEndsTheIncidentThatItWasBefore(t *testing.T) {
	w := newWorld(t, plain+"heartbeats: []", 1)
	w.post(0, firing("Watchdog", "eu-1"))
	w.expect(time.Second, "open other")
	w.config = parse(plain)
	w.replicas[0] = w.start()
	w.post(0, firing("Watchdog", "eu-1"))
	w.expect(11*time.Second, "close other")
}

func TestAnotherPrometheusDoesNotStandInForOneThatDied(t *testing.T) {
	other := firing("Watchdog", "eu-1")
	other.Labels["prometheus"] = "other"
	n := newNight(t, teams)
	n.post(0, firing("Watchdog", "eu-1"), other)
	n.post(10, resolved("Watchdog", "eu-1"))
	n.expect(60, "16m eu open HeartbeatMissing")
}

func TestAMissingHeartbeatThatTheRoutesDiscardGoesToTheRoot(t *testing.T) {
	n := newNight(t, strings.Replace(teams, "destinations: [us]", "destinations: []", 1))
	n.post(0, resolved("Watchdog", "us-1"))
	n.expect(60, "6m chat open HeartbeatMissing")
}

func TestALateCopyOfABeatDoesNotUndoItsResolve(t *testing.T) {
	n := newNight(t, teams)
	beat, end := firing("Watchdog", "eu-1"), resolved("Watchdog", "eu-1")
	beat.StartsAt, end.StartsAt, end.EndsAt = minute(0), minute(0), minute(2)
	n.post(1, beat)
	n.post(2, end)
	must(n.machine.Feed(n.Context(), minute(2).Add(time.Second), &receiver.Payload{Alerts: []receiver.Alert{beat}}))
	n.expect(60, "8m eu open HeartbeatMissing")
}
