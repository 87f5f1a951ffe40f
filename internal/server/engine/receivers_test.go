package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/notification"
	"github.com/alertgate/alertgate/internal/intake/strays"
	"github.com/alertgate/alertgate/internal/state/ledger"
	"github.com/alertgate/alertgate/receiver"
)

const (
	oldTeam = `{receivers: [old], destinations: [pager]}`
	newTeam = oldTeam + `, {receivers: [new], destinations: [theirs]}`
)

func byReceiver(root, routes string) string {
	return edited("destinations: [pager, chat]", "destinations: ["+root+"], routes: ["+routes+"]",
		"heartbeats:", `  - {name: theirs, pagerduty: {routing_key: 1123456789abcdef0123456789abcdef, url: "http://127.0.0.1:1"}}`+"\nheartbeats:")
}

func (r *replica) through(name, severity string) {
	r.t.Helper()
	_, err := r.Gate.Ingest(r.t.Context(), &receiver.Payload{Receiver: name, Alerts: []receiver.Alert{r.alert("a", severity)}})
	r.must(err)
}

func TestAnUnknownReceiverPagesUntilItIsNamed(t *testing.T) {
	for name, mend := range map[string]func(*replica, string){
		"reload":  func(r *replica, yaml string) { r.must(r.reload(yaml)) },
		"restart": (*replica).restart,
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			a, b := c.add(byReceiver("chat", oldTeam)), c.add(byReceiver("chat", oldTeam))
			a.through("new", "critical")
			b.through("new", "critical")
			c.expect(5*time.Second, "pager open critical", "chat open critical", "chat open critical")
			if got := c.sent[0].Alerts[0].Labels; got["alertname"] != notification.UnknownReceiver || got["receiver"] != "new" {
				t.Errorf("the page is about %v", got)
			}
			mend(b, byReceiver("chat", newTeam))
			c.expect(5*time.Second, "theirs open critical")
			c.expectClosedAt("chat", "pager")

			a.restart(byReceiver("chat", oldTeam)) // it has yet to be replaced
			c.expect(12 * time.Minute)
		})
	}
}

func TestAnUnknownReceiverPagesInAnOutage(t *testing.T) {
	c := newCluster(t)
	r := c.add(byReceiver("chat", oldTeam))
	c.pass(time.Second)
	c.stopStore()
	r.through("new", "critical")
	c.expect(2*time.Second, "pager open critical", "chat open critical", "chat open critical")
	r.must(r.reload(byReceiver("chat", newTeam)))
	c.expect(2*time.Second, "theirs open critical")
	c.startStore()
	c.expectClosedAt("chat", "pager")
}

// expectClosedAt lets closings, and their repeats, go out. Nothing may open meanwhile.
func (c *cluster) expectClosedAt(want ...string) {
	c.t.Helper()
	c.pass(2 * time.Minute)
	var got []string
	for _, n := range c.sent[c.checked:] {
		if got = append(got, n.Destination); n.Kind != notification.Close {
			c.t.Errorf("%s was sent %s", n.Destination, n.Kind)
		}
	}
	c.checked = len(c.sent)
	if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
		c.t.Errorf("closed at %v, want %v", got, want)
	}
}

func TestAReloadRoutesWhatWasDiscarded(t *testing.T) {
	c := newCluster(t)
	r := c.add(byReceiver("chat", `{receivers: [new], destinations: []}`))
	r.through("new", "critical")
	c.expect(time.Second)
	r.must(r.reload(byReceiver("chat", newTeam)))
	c.expect(time.Second, "theirs open critical")
}

func TestNoAlarmUnlessACriticalPagesNobody(t *testing.T) {
	for _, tt := range []struct{ root, routes, receiver, severity, want string }{
		{"chat", oldTeam, "new", "warning", "chat open warning"},
		{"chat", oldTeam, "", "critical", "chat open critical"},
		{"theirs", oldTeam, "new", "critical", "theirs open critical"},
		{"chat", oldTeam + `, {receivers: [new]}`, "new", "critical", "chat open critical"},
		{"chat", oldTeam + `, {matchers: ['instance="a"']}`, "new", "critical", "chat open critical"},
	} {
		c := newCluster(t)
		c.add(byReceiver(tt.root, tt.routes)).through(tt.receiver, tt.severity)
		c.expect(2*time.Second, tt.want)
	}
}

func TestUnknownReceiversAreBounded(t *testing.T) {
	c := newCluster(t)
	r := c.add(byReceiver("chat", oldTeam))
	for i := range 3 * strays.MaxIncidents {
		r.through(fmt.Sprint("team", i), "critical")
	}
	counts, err := c.store.Count(t.Context(), ledger.ActiveIndexes([]int{1}))
	if c.must(err); counts[0] != strays.MaxIncidents+2 { // with the shared one, and the alert's own
		t.Errorf("%d incidents", counts[0])
	}
}

func TestAReloadDoesNotCloseAPageOnAGuess(t *testing.T) {
	for name, configs := range map[string][2]string{
		"its receiver was not recorded": {byReceiver("theirs", ""), byReceiver("chat", newTeam)},
		"its route was removed":         {byReceiver("chat", newTeam), byReceiver("chat", oldTeam)},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			r := c.add(configs[0])
			r.through("new", "critical")
			c.expect(time.Second, "theirs open critical")
			r.must(r.reload(configs[1]))
			c.expect(2 * resolveAfter)
		})
	}
}

func TestMembersAreReadOnlyIfTheRoutesChanged(t *testing.T) {
	c := newCluster(t)
	yaml := byReceiver("chat", newTeam)
	r := c.add(yaml)
	r.through("new", "critical")
	c.expect(time.Second, "theirs open critical")
	c.pass(2 * time.Minute)
	var steps, writes int
	r.Watch(func(change *ledger.Change) {
		if steps += len(change.Steps); change.Write != nil {
			writes++
		}
	})
	r.must(r.reload(yaml + "# a comment"))
	if c.expect(2 * time.Second); steps != 1 {
		t.Errorf("%d steps for the same routes, want only the header's", steps)
	}
	r.must(r.reload(strings.Replace(yaml, "[old]", "[older]", 1)))
	if c.expect(2 * time.Second); steps == 2 || writes != 0 {
		t.Errorf("%d steps and %d writes for a change to another team's route", steps, writes)
	}
}
