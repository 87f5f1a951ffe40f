package configtest

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/alertgate/alertgate/receiver"
)

// maxAlerts bounds a case, repeats included.
const maxAlerts = 100_000

// epoch is when every case starts, so that times in messages are the same on each run.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func (o offset) time() time.Time { return epoch.Add(time.Duration(o)) }

// webhook holds all the alerts of one instant.
type webhook struct {
	at      offset
	payload receiver.Payload
}

// schedule returns what Alertmanager would send, in order.
func (c *testCase) schedule() []webhook {
	var webhooks []webhook
	firing := map[model.Fingerprint]receiver.Alert{}
	for _, a := range c.withRepeats() {
		alert := receiver.Alert{Labels: a.Fire, Annotations: a.Annotations, StartsAt: a.At.time()}
		if len(a.Resolve) > 0 {
			alert.Labels, alert.Resolved, alert.EndsAt = a.Resolve, true, a.At.time()
		}
		id := alert.Labels.Fingerprint()
		if earlier, ok := firing[id]; ok {
			if alert.StartsAt = earlier.StartsAt; alert.Annotations == nil {
				alert.Annotations = earlier.Annotations
			}
		}
		if firing[id] = alert; alert.Resolved {
			delete(firing, id)
		}
		if len(webhooks) == 0 || webhooks[len(webhooks)-1].at != *a.At {
			webhooks = append(webhooks, webhook{at: *a.At})
		}
		payload := &webhooks[len(webhooks)-1].payload
		payload.Alerts = append(payload.Alerts, alert)
	}
	return webhooks
}

// withRepeats returns the alerts in order of time, or reports a mistake and returns nil.
func (c *testCase) withRepeats() []timedAlert {
	var alerts []timedAlert
	for _, a := range c.Alerts {
		if c.Until != nil && *a.At > *c.Until {
			a.source.Errorf("this alert comes after the test's until (%s)", c.Until)
			return nil
		}
		if alerts = append(alerts, a); a.RepeatEvery == nil {
			continue
		}
		last, ends := c.lastFiring(a)
		if !ends {
			a.source.Errorf("this alert repeats for ever; resolve the same labels later, or give the test an until")
			return nil
		}
		repeats := (last - *a.At) / *a.RepeatEvery
		if int64(repeats) > int64(maxAlerts-len(alerts)) {
			a.source.Errorf("the test has over %d alerts with these repeats; repeat less often", maxAlerts)
			return nil
		}
		for i := range repeats {
			alerts = append(alerts, timedAlert{At: new(*a.At + (i+1)**a.RepeatEvery), Fire: a.Fire})
		}
	}
	slices.SortStableFunc(alerts, func(a, b timedAlert) int { return cmp.Compare(*a.At, *b.At) })
	return alerts
}

// lastFiring is the instant before an alert's next resolve, or else the end of the case.
func (c *testCase) lastFiring(a timedAlert) (last offset, ends bool) {
	var candidates []offset
	if c.Until != nil {
		candidates = append(candidates, *c.Until)
	}
	for _, other := range c.Alerts {
		if *other.At > *a.At && maps.Equal(other.Resolve, a.Fire) {
			candidates = append(candidates, *other.At-1)
		}
	}
	if len(candidates) == 0 {
		return 0, false
	}
	return slices.Min(candidates), true
}
