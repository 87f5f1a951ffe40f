package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/alertgate/alertgate/internal/core/hygiene"
	"github.com/alertgate/alertgate/receiver"
)

const (
	canaryRule  = "canary: {min_suppressed: 10, destinations: [chat]}\n"
	tooFineRule = "fingerprint: {too_fine_above: 50}\n"
)

// flood repeats an alert, on each replica in turn.
func (c *cluster) flood(a receiver.Alert, times int) {
	for i := range times {
		c.replicas[i%len(c.replicas)].fire(a)
	}
}

func TestTheCanaryTripsAboveItsRatioOverAllReplicasAndClosesAfterTheFlood(t *testing.T) {
	r := hygienic(t, canaryRule)
	r.add(hygieneBase + canaryRule)
	loud := r.named("Loud")
	r.fire(r.named("Quiet"))
	r.flood(loud, 11)
	r.expect(2*time.Second, "pager open warning", "pager open warning")
	flood := r.stats().Flood
	equal(t, "passed and suppressed", [2]int{flood.Passed, flood.Suppressed}, [2]int{2, 10})

	r.flood(loud, 1)
	r.expect(2*time.Second, "chat open warning")
	equal(t, "gauge", r.metric("alertgate_canary_tripped"), 1)
	if text := r.sent[2].Alerts[0].Annotations["description"]; !strings.Contains(string(text), "Loud (11)") {
		t.Errorf("%q does not name the noisiest rule", text)
	}
	r.expect(9 * time.Minute)
	r.expect(3*time.Minute, "chat close resolved")
	equal(t, "gauge", r.metric("alertgate_canary_tripped"), 0)
}

func TestTheCanaryTripsAtItsMinimumWhenNothingPassed(t *testing.T) {
	r := hygienic(t, canaryRule)
	a := r.named("Loud")
	r.fire(a)
	r.expect(time.Second, "pager open warning")
	r.skip(11 * time.Minute)
	r.flood(a, 10) // the first is an ordinary repeat
	r.expect(time.Second)
	r.flood(a, 1)
	r.expect(time.Second, "chat open warning")
	equal(t, "passed", r.stats().Flood.Passed, 0)
}

func TestADayOfOrdinaryRepeatsDoesNotTripTheCanary(t *testing.T) {
	r := hygienic(t, canaryRule)
	var payload receiver.Payload
	for i := range 500 {
		payload.Alerts = append(payload.Alerts, r.named(word(i)))
	}
	const repeatInterval = 15 * time.Minute
	for range day / repeatInterval {
		_, err := r.Gate.Ingest(t.Context(), &payload)
		r.must(err)
		r.must(r.Noise.RunOnce(t.Context()))
		equal(t, "tripped", r.metric("alertgate_canary_tripped"), 0)
		r.now = r.now.Add(repeatInterval)
	}
	equal(t, "suppressed", r.stats().Day.Decisions["suppressed"] > 40_000, true)
}

func TestALongOutageIsNeitherAFloodNorTooFineAKey(t *testing.T) {
	r := hygienic(t, canaryRule+tooFineRule)
	a := r.named("Loud")
	r.stopStore()
	for range 100 {
		r.flood(a, 5)
		r.skip(10 * time.Minute)
	}
	r.startStore()
	r.pass(2 * time.Second)
	equal(t, "tripped", r.stats().Flood.Tripped, false)
	equal(t, "minted", r.stats().Day.NewFingerprints, 0)
}

func TestTooFineAKeyNamesWhatVaries(t *testing.T) {
	for name, c := range map[string]struct {
		rule, label string
		want        hygiene.TooFine
	}{
		"a field":                             {"Slow", "job", hygiene.TooFine{Rule: "Slow", Fingerprints: 51, Field: "job"}},
		"a label, if a required field is not": {"", "trace", hygiene.TooFine{Rule: "(no rule)", Fingerprints: 51, Field: "trace"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := hygienic(t, tooFineRule)
			var log strings.Builder
			r.log.Writer = &log
			for i := range 40 * 4 { // other rules, each ahead of it at first
				r.fire(r.named(word(i/4), "job", word(i)))
			}
			for i := range 51 {
				equal(t, "gauge", r.metric("alertgate_too_fine_rules"), 0)
				r.fire(r.named(c.rule, c.label, word(i), "env", word(i%3)))
				r.pass(time.Second)
			}
			r.pass(3 * time.Second)
			equal(t, "gauge", r.metric("alertgate_too_fine_rules"), 1)
			equal(t, "finding", r.stats().TooFine[0], c.want)
			equal(t, "log lines", strings.Count(log.String(), "varying_field="+c.want.Field), 1)
			r.skip(time.Hour)
			equal(t, "gauge an hour later", r.metric("alertgate_too_fine_rules"), 0)
		})
	}
}
