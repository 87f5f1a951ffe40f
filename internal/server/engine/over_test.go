package engine_test

import (
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/incident"
	"github.com/alertgate/alertgate/internal/core/notification"
)

func TestAnOpeningIsCalledOverOnlyIfItIsKnownToBe(t *testing.T) {
	for name, test := range map[string]struct {
		meanwhile func(*cluster, *replica)
		want      notification.Ending
	}{
		"it fires": {meanwhile: func(*cluster, *replica) {}},
		"it cleared": {want: notification.Resolved, meanwhile: func(c *cluster, r *replica) {
			r.resolve(c.alert("a", "critical"))
		}},
		"it cleared and closed": {want: notification.Resolved, meanwhile: func(c *cluster, r *replica) {
			r.resolve(c.alert("a", "critical"))
			c.now = c.now.Add(2 * resolveAfter)
		}},
		"it was closed by hand": {want: notification.ClosedByHand, meanwhile: func(c *cluster, r *replica) {
			_, err := r.Gate.Act(c.t.Context(), r.fire(c.alert("a", "critical")).Fingerprint, incident.Action{Verb: incident.Close})
			c.must(err)
		}},
		"another member fires": {meanwhile: func(c *cluster, r *replica) {
			r.resolve(c.alert("a", "critical"))
			r.fire(c.alert("b", "critical"))
		}},
		"the store is away": {meanwhile: func(c *cluster, r *replica) {
			r.resolve(c.alert("a", "critical"))
			c.stopStore()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			r := c.add(edited("[pager, chat]", "[pager]"))
			r.fire(c.alert("a", "critical"))
			test.meanwhile(c, r)
			c.pass(2 * time.Second)
			equal(t, "kind", c.sent[0].Kind, notification.Open)
			equal(t, "over", c.sent[0].Over, test.want)
		})
	}
}
